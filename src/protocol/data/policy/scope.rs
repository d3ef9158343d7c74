//! The one evaluator of access words: which documents a rule gives to whom.
//!
//! `src/store/data/selection.rs` writes a scope as SQL, and a property test holds the two together.

use serde_json::Value;

use super::Names;
use super::lookup::first_value;
use crate::limits;
use crate::protocol::data::{ExactJson, Fields, Who, Word};
use crate::protocol::ids::UserId;
use crate::protocol::sites::Visitor;

/// Who reads or writes.
#[derive(Clone, Debug, PartialEq)]
pub struct Requester {
    /// The member or guest, or `None` for a stranger.
    pub visitor: Option<Visitor>,
    /// False for the owner's own routes, which no access rule binds. Types and `unique` still do.
    pub is_bound_by_rules: bool,
}

/// Which of a collection's documents a right applies to.
#[derive(Clone, Debug, PartialEq)]
pub enum DocumentScope {
    None,
    Personal(PersonalScope),
    All,
}

/// The documents that one person made, or that name them.
#[derive(Clone, Debug, PartialEq)]
pub struct PersonalScope {
    /// Their id, if the documents that they made count.
    pub creator: Option<UserId>,
    /// The fields that may name them, each with all of its names.
    pub fields: Vec<Vec<String>>,
    /// What names them: their id, and their address if it is verified.
    pub identities: Vec<String>,
}

impl Requester {
    pub fn id(&self) -> Option<&UserId> {
        self.visitor.as_ref().map(|visitor| &visitor.id)
    }

    pub fn is_member(&self) -> bool {
        self.visitor.as_ref().is_some_and(|visitor| visitor.member)
    }

    /// Returns whether they are a member or an invited guest. Others may fill only half of each
    /// limit, so that they cannot shut those out.
    pub fn is_trusted(&self) -> bool {
        self.visitor
            .as_ref()
            .is_some_and(|visitor| visitor.is_trusted)
    }

    /// Returns the documents for which `who` admits them.
    pub fn scope(&self, who: &Who, names: &Names) -> DocumentScope {
        if !self.is_bound_by_rules || who.0.contains(&Word::Anyone) {
            return DocumentScope::All;
        }
        let Some(visitor) = &self.visitor else {
            return DocumentScope::None;
        };

        let admits_to_all = |word: &Word| match word {
            Word::Anyone | Word::Users => true,
            Word::Members => visitor.member,
            Word::Role(role) => visitor.roles.contains(role),
            Word::Owner => visitor.is_owner,
            Word::Creator | Word::Field(_) => false,
        };
        if who.0.iter().any(admits_to_all) {
            return DocumentScope::All;
        }

        let mut scope = PersonalScope {
            creator: who.0.contains(&Word::Creator).then(|| visitor.id.clone()),
            fields: who.fields().map(|field| names.all(field)).collect(),
            identities: vec![visitor.id.to_string()],
        };
        if scope.creator.is_none() && scope.fields.is_empty() {
            return DocumentScope::None;
        }
        if visitor.is_verified {
            scope.identities.extend(identity(&visitor.email));
        }
        DocumentScope::Personal(scope)
    }
}

impl DocumentScope {
    /// Returns whether this includes a document that has this creator and these stored fields.
    pub fn covers(&self, creator: Option<&UserId>, fields: &Fields) -> bool {
        let scope = match self {
            Self::None => return false,
            Self::All => return true,
            Self::Personal(scope) => scope,
        };
        if creator.is_some() && creator == scope.creator.as_ref() {
            return true;
        }

        scope
            .fields
            .iter()
            .filter_map(|names| first_value(fields, names))
            .flat_map(people_in)
            .any(|person| scope.identities.contains(&person))
    }
}

/// Returns the ids and addresses that a value holds, alone or in a list.
///
/// The index of documents stores the result, so it must never change for any value.
pub fn people_in(value: &ExactJson) -> Vec<String> {
    if !value.as_str().contains('@') && !value.as_str().contains("usr_") {
        return Vec::new();
    }

    let mut people: Vec<_> = match value.value() {
        Value::String(text) => identity(&text).into_iter().collect(),
        Value::Array(items) => items
            .iter()
            .filter_map(|item| identity(item.as_str()?))
            .collect(),
        _ => Vec::new(),
    };
    people.sort();
    people.dedup();
    people
}

/// Returns the form in which an id or an address is compared, or `None` if `text` is neither.
fn identity(text: &str) -> Option<String> {
    let text = text.trim();
    if text.len() > limits::IDENTITY_BYTES || text.contains(char::is_whitespace) {
        None
    } else if text.contains('@') {
        // Only ASCII is folded, or the Kelvin sign in one address would match the k of another.
        Some(text.to_ascii_lowercase())
    } else {
        text.starts_with("usr_").then(|| text.to_owned())
    }
}
