//! Describes an app's stored documents for the model: their fields and counts, and no values.
//!
//! Where a collection declares no fields, its visitors choose their names, and they can choose a
//! collection's name too. So of the site's names, only those that the project has are given.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use super::Conversation;
use crate::agent::RunError;
use crate::agent::prompt::skills;
use crate::agent::turn::Record;
use crate::apps::{DataError, FieldProfile, OpenCollection};
use crate::pipeline::PipelineError;
use crate::protocol::data::Collection;
use crate::protocol::sites::AppKind;
use crate::protocol::text::{single_line, to_json};

const MAX_COLLECTIONS: usize = 20;
const MAX_FIELDS: usize = 30;
const MAX_NAME_CHARS: usize = 64;

/// The names of fields, by collection.
type KnownNames = BTreeMap<Collection, BTreeSet<String>>;

impl Conversation<'_> {
    /// Stores the description as a turn, if the model needs it and has not been asked yet.
    pub async fn record_stored_data(&mut self) -> Result<(), RunError> {
        let has_begun = self.stored_data().is_some() || !self.exchanges().is_empty();
        if has_begun || self.is_new_project() || !skills::needs_data_skill(self).await? {
            return Ok(());
        }

        let mut known = KnownNames::new();
        let preview = self.describe_data(AppKind::Preview, &mut known).await?;
        let site = self.describe_data(AppKind::Site, &mut known).await?;
        if preview.is_empty() && site.is_empty() {
            return Ok(());
        }

        let text =
            format!("The app has stored these, which must keep working:\n\n{preview}{site}\n");
        self.store(Record::StoredData { text }, None).await
    }

    /// Returns the description that was stored when the run began.
    pub fn stored_data(&self) -> Option<&str> {
        self.turns.iter().find_map(|turn| match &turn.record {
            Record::StoredData { text } => Some(text.as_str()),
            _ => None,
        })
    }

    /// Returns a line for each collection of one data set. The preview's names, and those of
    /// data.json, are added to `known`. No others are shown.
    async fn describe_data(
        &self,
        app: AppKind,
        known: &mut KnownNames,
    ) -> Result<String, PipelineError> {
        let Some(data) = self.draft.open_data(app).await? else {
            return Ok(String::new());
        };
        for name in data.policy.access.0.keys() {
            let declared = data.policy.shown.schema_for(name).declared();
            let fields = known.entry(name.clone()).or_default();
            fields.extend(declared.map(|(field, _)| field.clone()));
        }

        let is_preview = app == AppKind::Preview;
        let mut rows = self.context.store.collections(&data.set).await?;
        rows.retain(|row| row.documents > 0 && (is_preview || known.contains_key(&row.name)));

        let mut text = String::new();
        for row in rows.into_iter().take(MAX_COLLECTIONS) {
            let fields = profile_unless_busy(data.open(row.name.clone())).await?;
            let names = known.entry(row.name.clone()).or_default();
            if is_preview {
                names.extend(fields.keys().cloned());
            }

            let place = if is_preview {
                "in the preview"
            } else {
                "on the site"
            };
            let noun = if row.documents == 1 {
                "document"
            } else {
                "documents"
            };
            let fields = describe_fields(&fields, names);
            let _ = writeln!(
                text,
                "- {}, {place}: {} {noun}{fields}",
                row.name, row.documents
            );
        }

        Ok(text)
    }
}

/// Returns a collection's stored fields. A run does not fail because its site is busy.
async fn profile_unless_busy(
    collection: OpenCollection,
) -> Result<BTreeMap<String, FieldProfile>, DataError> {
    match collection.profile().await {
        Err(DataError::Busy) => Ok(BTreeMap::new()),
        result => result,
    }
}

/// Lists the fields whose names are in `known`, to follow a count of documents.
fn describe_fields(fields: &BTreeMap<String, FieldProfile>, known: &BTreeSet<String>) -> String {
    let shown = fields.iter().filter(|(name, _)| known.contains(*name));
    let mut parts = Vec::new();
    for (name, profile) in shown.take(MAX_FIELDS) {
        let name = to_json(&single_line(name, MAX_NAME_CHARS));
        let types = Vec::from_iter(profile.types.iter().copied()).join(" or ");
        parts.push(format!("{name} ({types} in {})", profile.documents));
    }

    if parts.is_empty() {
        return String::new();
    }
    let others = if parts.len() < fields.len() {
        " and other fields"
    } else {
        ""
    };
    format!(", with {}{others}", parts.join(", "))
}
