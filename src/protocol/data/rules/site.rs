//! What a publication would open of a site's stored documents. That takes the owner's confirmation.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::describe::list_in_words;
use super::widening::Widening;
use super::{Circumstances, DataOperation, Rule, Who, Word};
use crate::protocol::data::Collection;
use crate::protocol::sites::Audience;

/// The code of the error, and the reason of the failed run, for a publication that opens stored
/// documents without the owner's confirmation.
pub const OPENS_DATA: &str = "opens_data";
/// The same for a publication whose types stored documents do not fit.
pub const DATA_MISFIT: &str = "data_misfit";

/// Who may open a site, and what they may do in one of its collections.
pub struct SiteAccess {
    pub audience: Audience,
    pub rule: Rule,
}

/// Stored documents that a publication would open to more people.
#[derive(Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Opening {
    #[schema(value_type = String)]
    pub collection: Collection,
    /// How many documents the collection holds.
    pub documents: i64,
    pub operation: DataOperation,
    /// The protected field, if it is only this that more people could change.
    pub field: Option<String>,
    /// Who could perform the operation after the publication.
    pub to: Who,
    /// The same in words, as a part of a sentence.
    pub message: String,
}

impl SiteAccess {
    /// Returns what a change from this access to `after` would open in a collection that holds
    /// `documents`.
    pub fn openings(
        &self,
        after: &Self,
        collection: &Collection,
        documents: i64,
        circumstances: &Circumstances,
    ) -> Vec<Opening> {
        // A wider rule counts even behind a narrow audience, since the audience can be changed at
        // any time.
        let mut widenings = circumstances.widenings(&self.rule, &after.rule);

        let operations = after.rule.distinct_operations(&self.rule);
        for &operation in &operations {
            let needs = after.rule.needs(operation);
            let gains_people = |who: &&Who| {
                who.0
                    .iter()
                    .any(|word| self.gains(word, after, circumstances))
            };
            let is_listed = widenings
                .iter()
                .any(|found| found.operation == operation && found.field.is_none());

            if needs.iter().all(gains_people) && !is_listed {
                let to = circumstances.narrowest(&needs);
                widenings.push(Widening {
                    operation,
                    field: None,
                    to,
                });
            }
        }

        let is_deleting_apart = operations.contains(&DataOperation::Delete);
        let openings = widenings.into_iter().map(|widening| Opening {
            message: format!(
                "{} could {} the {documents} {} in {collection}",
                people(&widening.to),
                verb(&widening, is_deleting_apart),
                if documents == 1 {
                    "document"
                } else {
                    "documents"
                },
            ),
            collection: collection.clone(),
            documents,
            operation: widening.operation,
            field: widening.field,
            to: widening.to,
        });
        openings.collect()
    }

    /// Returns whether a word stands for more people under the audience of `after`.
    fn gains(&self, word: &Word, after: &Self, circumstances: &Circumstances) -> bool {
        let admits_guests = after.audience.admits_guests() && !self.audience.admits_guests();
        let is_wider = !self.audience.includes(after.audience);
        match word {
            Word::Owner => false,
            Word::Creator => admits_guests && circumstances.has_guest_documents,
            Word::Role(name) if admits_guests && circumstances.guest_roles.contains(name) => true,
            Word::Role(_) => self.audience == Audience::Project && is_wider,
            Word::Members => self.audience < Audience::Members && after.audience != self.audience,
            Word::Anyone | Word::Users | Word::Field(_) => is_wider,
        }
    }
}

impl Opening {
    /// Says in a sentence what publishing a version would open, and to whom.
    pub fn describe_all(version: i64, openings: &[Self]) -> String {
        let parts: Vec<_> = openings
            .iter()
            .map(|opening| opening.message.as_str())
            .collect();
        format!(
            "Publishing version {version} would open stored documents to more people: {}.",
            parts.join("; ")
        )
    }
}

fn people(who: &Who) -> String {
    let parts = who.0.iter().map(|word| match word {
        Word::Anyone => "anyone who may open the site".to_owned(),
        Word::Users => "all members and guests who may open the site".to_owned(),
        Word::Members => "all members who may open the site".to_owned(),
        Word::Creator => "their creators".to_owned(),
        Word::Field(name) => format!("the people named in {name}"),
        Word::Role(name) => format!("the {name} role"),
        Word::Owner => "the owner".to_owned(),
    });
    list_in_words(parts.collect())
}

fn verb(widening: &Widening, is_deleting_apart: bool) -> String {
    match (&widening.field, widening.operation) {
        (Some(field), _) => format!("change {field} in"),
        (None, DataOperation::Read) => "read".to_owned(),
        (None, DataOperation::Change) if is_deleting_apart => "change".to_owned(),
        (None, DataOperation::Change) => "change and delete".to_owned(),
        (None, DataOperation::Delete) => "delete".to_owned(),
    }
}
