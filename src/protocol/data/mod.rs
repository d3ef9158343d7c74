//! An app's data: documents, queries and access rules.

mod batch;
mod collection;
mod document;
mod event;
mod exact;
mod file;
mod import;
mod overview;
mod policy;
mod query;
mod rules;
mod schema;

pub use self::batch::{Batch, BatchResult, BatchWrite, WriteKind};
pub use self::collection::{Collection, DataFormat, DataSet};
pub use self::document::{
    Document, DocumentError, Fields, ID_TIME_CHARS, SYSTEM_FIELDS, document_body,
};
pub use self::event::{DataEvent, DataStreamEvent, DocumentChange, reader_mark};
pub use self::exact::ExactJson;
pub use self::file::{DownloadParams, FileInfo, UploadParams};
pub use self::import::{
    ColumnChoice, DateOrder, DecimalMark, ImportColumn, ImportOptions, ImportReport, ImportRow,
};
pub use self::overview::{
    ChangeKind, CollectionOverview, DataOverview, FieldKind, FieldOverview, Misfit, UndoableChange,
};
pub use self::policy::{
    CollectionPolicy, DocumentScope, Lookup, Names, PersonalScope, Policy, Renames, Requester,
    UpdateMode, people_in,
};
pub use self::query::{
    Condition, DataQuery, DataSummary, Filter, ListParams, SortPosition, SummaryGroup,
    SummaryParams, SummaryQuery, fold, searchable_text,
};
pub use self::rules::{
    AccessRules, Circumstances, CollectionAccess, DATA_MISFIT, OPENS_DATA, Opening, RULES_FILE,
    Rule, Rules, SiteAccess, Who, Word,
};
pub use self::schema::{FieldSpec, FieldType, Schema, parse_moment};
