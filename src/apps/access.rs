//! What someone whom an app has let in may do with its data.

use std::sync::Arc;

use super::data::{DataError, DataStorage, OpenCollection, Requester};
use crate::files::{Files, UpkeepError};
use crate::protocol::data::{Collection, DataSet, DocumentScope, Rules};
use crate::protocol::sites::{AppKind, Visitor};
use crate::store::Store;

/// The rules of a data.json, or what is wrong with the file.
pub type ParsedRules = Result<Arc<Rules>, String>;

/// What one visitor may do with an app's data, at one moment.
pub struct DataPermissions {
    pub storage: Arc<dyn DataStorage>,
    pub set: DataSet,
    /// The visitor, or `None` for a stranger.
    pub visitor: Option<Visitor>,
    rules: Arc<Rules>,
}

impl DataPermissions {
    /// Applies `rules` to a visitor whom the app has let in. Rules with a mistake close the data,
    /// since the default ones might open more than their author meant to.
    pub fn new(
        storage: Arc<dyn DataStorage>,
        set: DataSet,
        visitor: Option<Visitor>,
        rules: ParsedRules,
    ) -> Result<Self, DataError> {
        Ok(Self {
            storage,
            set,
            visitor,
            rules: rules.map_err(DataError::InvalidRules)?,
        })
    }

    /// Returns a collection, with the rights that the visitor has in it.
    pub fn open(&self, collection: Collection) -> OpenCollection<'_> {
        let visitor = self.visitor.as_ref();
        OpenCollection {
            storage: &*self.storage,
            set: self.set.clone(),
            rights: self.rules.rights(&collection, visitor),
            collection,
            requester: visitor.map_or(Requester::Stranger, Requester::of),
        }
    }

    /// Returns whether there is any collection that the visitor may read.
    pub fn may_read_anything(&self) -> bool {
        let visitor = self.visitor.as_ref();
        let may_read = |name| self.rules.rights(name, visitor).read != DocumentScope::None;

        // A collection that has no rule is for members.
        visitor.is_some_and(|visitor| visitor.member) || self.rules.0.keys().any(may_read)
    }

    /// Returns whether the visitor has a member's limits, and not a stranger's.
    pub fn is_trusted(&self) -> bool {
        self.visitor
            .as_ref()
            .is_some_and(|visitor| visitor.is_trusted)
    }
}

/// Returns the rules in force for a data set, or what is wrong with the shown version's data.json.
///
/// A preview's rules are those of the version that it shows now, so an old version's address
/// reopens nothing. A site's are those that its data set remembers.
pub async fn rules_in_force(
    store: &Store,
    files: &Files,
    set: &DataSet,
) -> Result<ParsedRules, UpkeepError> {
    let shown_rules = match store.shown_tree(set).await? {
        Some(digest) => files.rules(&*files.tree(&digest).await?).await?,
        None => Ok(Arc::default()),
    };
    if set.app == AppKind::Preview || shown_rules.is_err() {
        return Ok(shown_rules);
    }

    let remembered = files.site_rules(store, &set.project).await?;
    Ok(Ok(Arc::new(remembered)))
}
