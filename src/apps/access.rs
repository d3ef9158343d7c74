//! Who may open an app, and what they may do with its data.

use std::sync::Arc;

use super::data::{DataError, DataStorage, OpenCollection};
use crate::config::Config;
use crate::files::{Files, UpkeepError};
use crate::protocol::data::{Collection, DataSet, Rules, Who};
use crate::protocol::sites::{AppKind, Audience, Visitor};
use crate::store::{AppRow, Store};

/// The rules of a data.json, or what is wrong with the file.
pub type ParsedRules = Result<Arc<Rules>, String>;

/// What one visitor may do with an app's data, at one moment.
pub struct DataPermissions {
    pub storage: Arc<dyn DataStorage>,
    pub set: DataSet,
    /// The visitor, or `None` for a stranger.
    pub member: Option<Visitor>,
    rules: Arc<Rules>,
}

impl DataPermissions {
    /// Applies `rules` to a visitor whom the app has let in. Rules with a mistake close the data,
    /// since the default ones might open more than their author meant to.
    pub fn new(
        storage: Arc<dyn DataStorage>,
        set: DataSet,
        member: Option<Visitor>,
        rules: ParsedRules,
    ) -> Result<Self, DataError> {
        Ok(Self {
            storage,
            set,
            member,
            rules: rules.map_err(DataError::InvalidRules)?,
        })
    }

    /// Returns a collection, with the rights that the visitor has in it.
    pub fn open(&self, collection: Collection) -> OpenCollection<'_> {
        let member_id = self.member.as_ref().map(|member| &member.id);
        OpenCollection {
            storage: &*self.storage,
            set: self.set.clone(),
            rights: self.rules.rights(&collection, member_id),
            collection,
            by_member: self.member.is_some(),
        }
    }

    /// Returns whether there is any collection that the visitor may read.
    pub fn may_read_anything(&self) -> bool {
        self.member.is_some() || self.rules.0.values().any(|rule| rule.read == Who::Anyone)
    }
}

/// Returns the audience that holds for an app now. The server's policy can narrow its owner's.
pub fn audience(config: &Config, app: &AppRow) -> Audience {
    config.effective_audience(app.set.app, app.audience)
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
