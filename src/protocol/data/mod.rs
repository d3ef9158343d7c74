//! An app's data: documents, queries and access rules.

mod document;
mod exact;
mod query;
mod rules;
mod site_rules;

pub use self::document::{
    Collection, CollectionOverview, DataEvent, DataFormat, DataNews, DataOverview, DataRefusal,
    DataSet, Document, DocumentChange, Fields, OWN_FIELDS, document_body,
};
pub use self::exact::ExactJson;
pub use self::query::{Condition, DataQuery, ListParams, Place};
pub use self::rules::{RULES_FILE, Reach, Rights, Rule, Rules, Who};
pub use self::site_rules::{OPENS_DATA, Opening, SiteAccess};
