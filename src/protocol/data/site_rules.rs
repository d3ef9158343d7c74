//! How the rules for a site's data change when the site moves. They narrow at once, and never widen
//! unasked.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Collection, Rule, Rules, Who};
use crate::protocol::sites::Audience;

/// The code of the error, and the reason of the failed run, for a publication that needs the
/// owner's confirmation.
pub const OPENS_DATA: &str = "opens_data";

/// Who may open a site, and what they may do with its data.
pub struct SiteAccess<'a> {
    pub audience: Audience,
    pub rules: &'a Rules,
}

/// What a collection holds.
#[derive(Clone, Copy)]
pub struct Contents {
    pub documents: i64,
    /// Whether a guest made any of them.
    pub by_guests: bool,
}

/// Stored documents that a publication would open to more people.
#[derive(Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Opening {
    #[schema(value_type = String)]
    pub collection: Collection,
    /// How many documents the collection holds.
    pub documents: i64,
    pub operation: DataOperation,
    /// Who could perform the operation after the publication.
    pub to: Who,
}

/// Something that a visitor can do to stored documents.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum DataOperation {
    Read,
    /// Updating and deleting.
    Change,
}

impl Who {
    /// Ranks the values by how many people they admit. Each admits everyone whom the lower ones do,
    /// except that `members` keeps a guest from the documents that they made, and `creator` does
    /// not.
    fn breadth(self) -> u8 {
        match self {
            Self::Creator => 0,
            Self::Members => 1,
            Self::Users => 2,
            Self::Anyone => 3,
        }
    }

    fn narrower(self, other: Self) -> Self {
        if self.breadth() <= other.breadth() {
            self
        } else {
            other
        }
    }
}

impl Rule {
    fn narrower(self, other: Self) -> Self {
        Self {
            read: self.read.narrower(other.read),
            write: self.write.narrower(other.write),
        }
    }

    /// Returns who may perform `operation`. Changing a stored document takes the rights both to
    /// read and to write it.
    fn who_may(self, operation: DataOperation) -> Who {
        match operation {
            DataOperation::Read => self.read,
            DataOperation::Change => self.read.narrower(self.write),
        }
    }

    /// Returns whether a guest may perform `operation` on a document that they made.
    fn lets_guest_creator(self, operation: DataOperation) -> bool {
        self.read != Who::Members
            && (operation == DataOperation::Read || self.write != Who::Members)
    }
}

impl Rules {
    /// Puts back the rule `members` wherever `creator` has replaced it in a collection. That is for
    /// a rollback of a collection in which guests made documents, which they would otherwise gain.
    pub fn keep_guests_out(&mut self, in_force: &Self, collection: &Collection) {
        let before = in_force.rule_for(collection);
        let Some(rule) = self.0.get_mut(collection) else {
            return;
        };

        if before.read == Who::Members {
            rule.read = Who::Members;
        } else if before.write == Who::Members {
            rule.write = Who::Members;
        }
    }

    /// Returns the rules in force after a rollback to a version whose rules are `older`. Nobody new
    /// is admitted.
    pub fn after_rollback(&self, older: &Self) -> Self {
        let collections: BTreeSet<_> = self.0.keys().chain(older.0.keys()).collect();
        let narrowed = collections.into_iter().map(|name| {
            (
                name.clone(),
                self.rule_for(name).narrower(older.rule_for(name)),
            )
        });
        Self(narrowed.collect())
    }

    /// Returns the rules in force after publishing a version whose rules are `published`. A
    /// collection that the version does not name can only become narrower.
    pub fn after_publishing(&self, published: &Self) -> Self {
        let mut rules = self.after_rollback(published);
        rules.0.extend(published.0.clone());
        rules
    }
}

impl SiteAccess<'_> {
    /// Returns what a change from this access to `after` would open in a collection.
    pub fn openings(
        &self,
        after: &Self,
        collection: &Collection,
        contents: Contents,
    ) -> Vec<Opening> {
        let Contents {
            documents,
            by_guests,
        } = contents;
        let old_rule = self.rules.rule_for(collection);
        let new_rule = after.rules.rule_for(collection);

        let mut openings = Vec::new();
        for operation in [DataOperation::Read, DataOperation::Change] {
            let from = old_rule.who_may(operation);
            let to = new_rule.who_may(operation);

            // A wider rule counts even behind a narrow audience, since the audience can be changed
            // at any time.
            let admits_guests = by_guests
                && new_rule.lets_guest_creator(operation)
                && !old_rule.lets_guest_creator(operation);
            let wider_rule = to.breadth() > from.breadth() || admits_guests;
            let wider_audience = match to {
                Who::Creator => false,
                Who::Members => {
                    self.audience < Audience::Members && after.audience != self.audience
                }
                Who::Users | Who::Anyone => !self.audience.includes(after.audience),
            };

            if documents > 0 && (wider_rule || wider_audience) {
                openings.push(Opening {
                    collection: collection.clone(),
                    documents,
                    operation,
                    to,
                });
            }
        }

        openings
    }
}

impl Opening {
    /// Says in a sentence what publishing a version would open, and to whom.
    pub fn describe_all(version: i64, openings: &[Self]) -> String {
        let parts: Vec<_> = openings.iter().map(ToString::to_string).collect();
        format!(
            "Publishing version {version} would open stored documents to more people: {}.",
            parts.join("; ")
        )
    }
}

impl fmt::Display for Opening {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let who = match self.to {
            Who::Anyone => "anyone who may open the site",
            Who::Users => "all members and guests who may open the site",
            Who::Members => "all members who may open the site",
            Who::Creator => "their creators",
        };

        let verb = match self.operation {
            DataOperation::Read => "read",
            DataOperation::Change => "change and delete",
        };

        let noun = if self.documents == 1 {
            "document"
        } else {
            "documents"
        };

        write!(
            f,
            "{who} could {verb} the {} {noun} in {}",
            self.documents, self.collection
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::data::DocumentScope;
    use crate::protocol::ids::UserId;
    use crate::protocol::sites::Visitor;

    const WORDS: [Who; 4] = [Who::Users, Who::Creator, Who::Members, Who::Anyone];

    fn notes() -> Collection {
        Collection::try_from("notes".to_owned()).unwrap()
    }

    /// Every rule that `notes` can have, and none.
    fn every_rule() -> Vec<Rules> {
        let rules = WORDS
            .into_iter()
            .flat_map(|read| WORDS.map(|write| Rules([(notes(), Rule { read, write })].into())));
        rules.chain([Rules::default()]).collect()
    }

    /// Returns whether a stranger, the creator, another member and a guest may read and change a
    /// document, as the data routes decide it.
    fn granted(rules: &Rules, by_guests: bool) -> Vec<bool> {
        let [creator, other, guest] = [!by_guests, true, false].map(|member| Visitor {
            id: UserId::generate(),
            email: String::new(),
            name: String::new(),
            member,
            roles: Vec::new(),
            is_trusted: true,
        });
        let may = |visitor| {
            let rights = rules.rights(&notes(), visitor);
            let covers = |reach: &DocumentScope| reach.covers(Some(&creator.id));
            [
                covers(&rights.read),
                covers(&rights.read) && covers(&rights.write),
            ]
        };

        [None, Some(&creator), Some(&other), Some(&guest)]
            .into_iter()
            .flat_map(may)
            .collect()
    }

    fn admits_someone_new(before: &Rules, after: &Rules, by_guests: bool) -> bool {
        granted(before, by_guests)
            .into_iter()
            .zip(granted(after, by_guests))
            .any(|(could, can)| can && !could)
    }

    #[test]
    fn a_rollback_admits_nobody_whom_either_version_keeps_out() {
        for in_force in every_rule() {
            for older in every_rule() {
                let mut after = in_force.after_rollback(&older);
                assert!(
                    !admits_someone_new(&in_force, &after, false),
                    "{in_force:?} to {older:?}"
                );
                assert!(
                    !admits_someone_new(&older, &after, false),
                    "{in_force:?} to {older:?}"
                );

                after.keep_guests_out(&in_force, &notes());
                for by_guests in [false, true] {
                    assert!(
                        !admits_someone_new(&in_force, &after, by_guests),
                        "{in_force:?} to {older:?}"
                    );
                }
            }
        }
    }

    #[test]
    fn a_publication_has_openings_exactly_when_it_admits_someone_new_to_stored_documents() {
        for in_force in every_rule() {
            for published in every_rule() {
                let rules = in_force.after_publishing(&published);
                let before = SiteAccess {
                    audience: Audience::Public,
                    rules: &in_force,
                };

                let after = SiteAccess {
                    audience: Audience::Public,
                    rules: &rules,
                };

                for by_guests in [false, true] {
                    let opens = |documents| {
                        !before
                            .openings(
                                &after,
                                &notes(),
                                Contents {
                                    documents,
                                    by_guests,
                                },
                            )
                            .is_empty()
                    };
                    // A collection that guests wrote to may hold members' documents too.
                    let admits = [false, by_guests]
                        .into_iter()
                        .any(|by_guests| admits_someone_new(&in_force, &rules, by_guests));
                    assert_eq!(opens(1), admits, "{in_force:?} to {published:?}");
                    assert!(
                        !opens(1) || !published.0.is_empty(),
                        "a version that names no rule opens {in_force:?}"
                    );
                    assert!(!opens(0));
                }
            }
        }
    }
}
