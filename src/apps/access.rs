//! What someone whom an app has let in may do with its data.

use std::sync::Arc;

use super::data::{DataError, DataStorage, OpenCollection};
use crate::files::{Files, UpkeepError};
use crate::protocol::data::{
    AccessRules, Collection, DataSet, DocumentScope, Policy, Requester, Rules,
};
use crate::protocol::ids::{Digest, ProjectId};
use crate::protocol::sites::{AppKind, Visitor};
use crate::store::{Actor, Store, User};

/// The rules in force for a data set.
pub struct ParsedPolicy {
    /// It has no types if the shown version's data.json has a mistake.
    pub policy: Policy,
    /// That mistake. It closes the data to visitors, since the default rules might open more than
    /// their author meant to.
    pub mistake: Option<String>,
}

/// What one requester may do with an app's data, at one moment.
#[derive(Clone)]
pub struct DataPermissions {
    pub storage: Arc<DataStorage>,
    pub set: DataSet,
    pub policy: Arc<Policy>,
    pub requester: Requester,
    /// Who the audit trail says made the changes. Visitors' changes are not recorded.
    pub(super) actor: Option<Actor>,
}

impl DataPermissions {
    /// Applies the rules to a visitor whom the app has let in, who is `None` if they are a stranger.
    pub fn for_visitor(
        storage: Arc<DataStorage>,
        set: DataSet,
        visitor: Option<Visitor>,
        parsed: ParsedPolicy,
    ) -> Result<Self, DataError> {
        if let Some(mistake) = parsed.mistake {
            return Err(DataError::InvalidRules(mistake));
        }

        Ok(Self {
            storage,
            set,
            policy: Arc::new(parsed.policy),
            requester: Requester {
                visitor,
                is_bound_by_rules: true,
            },
            actor: None,
        })
    }

    /// Gives the project's owner every right. If `actor` is given, the audit trail records their
    /// changes.
    pub fn for_owner(
        storage: Arc<DataStorage>,
        set: DataSet,
        owner: &User,
        actor: Option<Actor>,
        policy: Policy,
    ) -> Self {
        let owner = Visitor {
            id: owner.id.clone(),
            email: owner.email.clone(),
            name: owner.name.clone().unwrap_or_else(|| owner.email.clone()),
            member: true,
            roles: Vec::new(),
            is_trusted: true,
            is_owner: true,
            is_verified: true,
        };

        Self {
            storage,
            set,
            policy: Arc::new(policy),
            requester: Requester {
                visitor: Some(owner),
                is_bound_by_rules: false,
            },
            actor,
        }
    }

    /// Returns the same permissions under another policy.
    pub fn under(&self, policy: Policy) -> Self {
        Self {
            policy: Arc::new(policy),
            ..self.clone()
        }
    }

    /// Returns a collection, with the rights that the requester has in it.
    pub fn open(&self, collection: Collection) -> OpenCollection {
        OpenCollection {
            policy: self.policy.collection(&collection),
            permissions: self.clone(),
        }
    }

    /// Returns whether there is any collection that the requester may read.
    pub fn may_read_anything(&self) -> bool {
        let may_read =
            |name: &Collection| self.open(name.clone()).read_scope() != DocumentScope::None;

        // A collection that has no rule is for members.
        self.requester.is_member() || self.policy.access.0.keys().any(may_read)
    }

    /// Returns whether both give the same documents, with the same fields.
    pub fn shows_the_same_as(&self, other: &Self) -> bool {
        self.policy == other.policy && self.requester == other.requester
    }
}

/// Returns the owner's permissions for a data set under `rules`, which need not be in force yet.
pub async fn owner_permissions(
    storage: Arc<DataStorage>,
    set: &DataSet,
    rules: Arc<Rules>,
    actor: Option<Actor>,
) -> Result<DataPermissions, DataError> {
    let project = storage.store.project(&set.project).await?;
    let owner = storage
        .store
        .user(&project.ok_or(DataError::ProjectDeleted)?.owner)
        .await?;
    let (owner, _) = owner.ok_or(DataError::ProjectDeleted)?;
    let policy = Policy::new(rules, storage.store.data_set(set).await?.renames);

    Ok(DataPermissions::for_owner(
        storage,
        set.clone(),
        &owner,
        actor,
        policy,
    ))
}

/// Returns the rules in force for a data set.
///
/// A preview's are those of the version that it shows now, so an old version's address reopens
/// nothing. A site has that version's types, and the access rules that its data set remembers.
pub async fn policy_in_force(
    store: &Store,
    files: &Files,
    set: &DataSet,
) -> Result<ParsedPolicy, UpkeepError> {
    let row = store.data_set(set).await?;
    let shown = match &row.shown_tree {
        Some(digest) => rules_of(files, digest).await?,
        None => Ok(Arc::default()),
    };

    let mut policy = Policy::new(shown.clone().unwrap_or_default(), row.renames);
    if set.app == AppKind::Site {
        policy.access = match row.site_rules {
            Some(remembered) => remembered,
            None => last_published_rules(store, files, &set.project).await?,
        };
    }
    Ok(ParsedPolicy {
        policy,
        mistake: shown.err(),
    })
}

/// Returns a version's rules, or what is wrong with its data.json.
pub(super) async fn rules_of(
    files: &Files,
    tree: &Digest,
) -> Result<Result<Arc<Rules>, String>, UpkeepError> {
    Ok(files.rules(&*files.tree(tree).await?).await?)
}

/// Returns the rules of a site that remembers none, because it has not moved since schema 12.
async fn last_published_rules(
    store: &Store,
    files: &Files,
    project: &ProjectId,
) -> Result<AccessRules, UpkeepError> {
    for tree in store.published_trees(project).await? {
        if let Ok(rules) = rules_of(files, &tree).await? {
            return Ok(rules.access.clone());
        }
    }
    Ok(AccessRules::default())
}
