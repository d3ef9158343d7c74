//! An app's data: documents, queries and access rules.

mod collection;
mod document;
mod event;
mod exact;
mod import;
mod query;
mod rules;
mod schema;
mod site_rules;

pub use self::collection::{Collection, CollectionOverview, DataFormat, DataOverview, DataSet};
pub use self::document::{Document, DocumentError, Fields, SYSTEM_FIELDS, document_body};
pub use self::event::{DataEvent, DataStreamEvent, DocumentChange};
pub use self::exact::ExactJson;
pub use self::import::ImportRow;
pub use self::query::{Condition, DataQuery, ListParams, SortPosition};
pub use self::rules::{CollectionRights, DocumentScope, RULES_FILE, Rule, Rules, Who};
pub use self::schema::{FieldSpec, FieldType, Schema, parse_moment};
pub use self::site_rules::{Contents, OPENS_DATA, Opening, SiteAccess};
