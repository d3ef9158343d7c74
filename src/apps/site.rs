//! What publishing and rolling back make of the rules for a site's data. They narrow at once, and
//! never widen unasked.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

use super::access::rules_of;
use super::{DataError, DataPermissions, DataStorage, owner_permissions, policy_in_force};
use crate::files::Files;
use crate::protocol::data::{
    Circumstances, Collection, Condition, DataQuery, DataSet, DocumentScope, Filter, Lookup,
    Policy, SiteAccess,
};
use crate::protocol::ids::Digest;
use crate::protocol::sites::{AppKind, Audience, PublishPlan, StartingData};
use crate::store::{CollectionRow, ProjectRow, RoleHolders, Selection};

/// What publishing a version would do.
pub struct SiteMove {
    pub plan: PublishPlan,
    /// The owner's permissions for the site's data, under the rules that would then be in force.
    pub site: DataPermissions,
    /// The same for the preview's data, from which a new site may be filled.
    pub preview: DataPermissions,
}

/// A site's data as it is before a move.
struct SiteData {
    permissions: DataPermissions,
    /// The collections that have documents, counting those that an undo can bring back.
    collections: Vec<CollectionRow>,
    holders: RoleHolders,
    takes_registrations: bool,
}

/// Works out what publishing a version, given as its number and its files, would do to the site's
/// data. `audience` is given if the publication also changes who may open the site.
pub async fn plan_publication(
    storage: &Arc<DataStorage>,
    files: &Files,
    project: &ProjectRow,
    (version, tree): (i64, &Digest),
    audience: Option<Audience>,
    data: StartingData,
) -> Result<SiteMove, DataError> {
    let before = SiteData::load(storage, files, project).await?;
    let [preview_set, _] = DataSet::both(&project.id);
    let preview_renames = storage.store.data_set(&preview_set).await?.renames;

    let mut in_force = Policy::clone(&before.permissions.policy);
    if data == StartingData::Preview {
        in_force.renames.add_all(&preview_renames);
    }
    let mut after = before.policy_after_move(&in_force, files, tree).await?;
    after.access.0.extend(after.shown.access.0.clone());

    let old_audience = storage
        .config
        .effective_audience(AppKind::Site, project.site_audience);
    let mut openings = Vec::new();
    for stored in &before.collections {
        let new = after.collection(&stored.name);
        let old_access = SiteAccess {
            audience: old_audience,
            rule: in_force.access.rule_for(&stored.name).renamed(&new.names),
        };
        let new_access = SiteAccess {
            audience: audience.unwrap_or(old_audience),
            rule: new.rule,
        };

        let mut circumstances = before.circumstances(&stored.name);
        circumstances.redefined_fields = before.redefined_fields(&stored.name, &after).await?;
        openings.extend(old_access.openings(
            &new_access,
            &stored.name,
            stored.documents,
            &circumstances,
        ));
    }

    let site = before.permissions.under(after.clone());
    let mut preview = site.under(Policy::new(after.shown.clone(), preview_renames));
    preview.set = preview_set;

    let mut misfits = site.new_misfits(&before.permissions).await?;
    if data == StartingData::Preview {
        misfits.extend(
            preview
                .new_misfits(&preview.under(Policy::default()))
                .await?,
        );
    }

    let preview_collections = storage.store.collections(&preview.set).await?;
    let plan = PublishPlan {
        version,
        access: after.describe_change(&in_force.access),
        unheld_roles: after
            .access
            .roles()
            .difference(&before.holders.held)
            .cloned()
            .collect(),
        openings,
        misfits,
        preview_documents: preview_collections.iter().map(|row| row.documents).sum(),
        is_first: storage.store.published_trees(&project.id).await?.is_empty(),
    };
    Ok(SiteMove {
        plan,
        site,
        preview,
    })
}

/// Returns the policy that would be in force after a rollback to a version with these files.
pub async fn policy_after_rollback(
    storage: &Arc<DataStorage>,
    files: &Files,
    project: &ProjectRow,
    tree: &Digest,
) -> Result<Policy, DataError> {
    let before = SiteData::load(storage, files, project).await?;
    let after = before
        .policy_after_move(&before.permissions.policy, files, tree)
        .await?;

    // Keeping the rule in force would not help here, since it is the same word.
    for stored in &before.collections {
        if let Some(field) = before
            .redefined_fields(&stored.name, &after)
            .await?
            .pop_first()
        {
            let collection = stored.name.clone();
            return Err(DataError::RollbackOpens { collection, field });
        }
    }
    Ok(after)
}

impl SiteData {
    async fn load(
        storage: &Arc<DataStorage>,
        files: &Files,
        project: &ProjectRow,
    ) -> Result<Self, DataError> {
        let [_, set] = DataSet::both(&project.id);
        let in_force = policy_in_force(&storage.store, files, &set).await?.policy;
        let permissions = owner_permissions(storage.clone(), &set, Arc::default(), None).await?;

        let mut collections = storage.store.collections(&set).await?;
        for emptied in storage.store.emptied_collections(&set).await? {
            match collections.iter_mut().find(|row| row.name == emptied.name) {
                Some(row) => {
                    row.documents += emptied.documents;
                    row.has_guest_documents |= emptied.has_guest_documents;
                }
                None => collections.push(emptied),
            }
        }

        Ok(Self {
            permissions: permissions.under(in_force),
            collections,
            holders: storage.store.role_holders(&project.id).await?,
            takes_registrations: project.sign_up,
        })
    }

    /// Returns the policy with the types of the version `tree`, and with those of its rules that
    /// admit nobody new.
    ///
    /// A data.json with a mistake closes the data while its version is shown, and changes no rule.
    async fn policy_after_move(
        &self,
        in_force: &Policy,
        files: &Files,
        tree: &Digest,
    ) -> Result<Policy, DataError> {
        let Ok(rules) = rules_of(files, tree).await? else {
            return Ok(Policy {
                shown: Arc::default(),
                ..in_force.clone()
            });
        };

        let mut after = Policy::new(rules, in_force.renames.clone());
        let names: BTreeSet<_> = in_force
            .access
            .0
            .keys()
            .chain(after.access.0.keys())
            .cloned()
            .collect();
        for name in names {
            let wanted = after.collection(&name);
            let old_rule = in_force.access.rule_for(&name).renamed(&wanted.names);
            let rule = self
                .circumstances(&name)
                .rule_after_rollback(&old_rule, &wanted.rule);
            after.access.0.insert(name, rule);
        }
        Ok(after)
    }

    fn circumstances(&self, collection: &Collection) -> Circumstances {
        let stored = self.collections.iter().find(|row| row.name == *collection);
        Circumstances {
            has_guest_documents: stored.is_some_and(|row| row.has_guest_documents),
            has_guests: self.holders.has_guests || self.takes_registrations,
            guest_roles: self.holders.held_by_guests.clone(),
            redefined_fields: BTreeSet::new(),
        }
    }

    /// Returns the fields that name people, and to which a `was` of `after` brings stored values
    /// that named nobody before.
    async fn redefined_fields(
        &self,
        collection: &Collection,
        after: &Policy,
    ) -> Result<BTreeSet<String>, DataError> {
        let old = self.permissions.policy.collection(collection);
        let new = after.collection(collection);
        let selection = Selection::new(&self.permissions.set, collection, DocumentScope::All);

        let mut redefined = BTreeSet::new();
        for field in old.rule.naming_fields() {
            let mut names = new.names.all(field);
            names.retain(|name| !old.names.all(field).contains(name));
            if names.is_empty() {
                continue;
            }

            let lookup = Lookup {
                names,
                fallback: None,
                as_moment: false,
            };
            let has_value = Condition::NoneOf(vec![Value::Null.into()]);
            let filter = Filter {
                conditions: vec![(lookup, has_value)],
                words: Vec::new(),
            };
            let query = DataQuery::oldest_first(filter, 1);

            let found = self
                .permissions
                .storage
                .store
                .documents(&selection, &query)
                .await?;
            if !found.items.is_empty() {
                redefined.insert(new.names.current(field).to_owned());
            }
        }
        Ok(redefined)
    }
}
