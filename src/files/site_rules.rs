//! The rules in force for a site's data, and what publishing a version would make of them.

use super::{Files, UpkeepError};
use crate::config::Config;
use crate::protocol::data::{Contents, DataSet, Opening, Rules, SiteAccess};
use crate::protocol::ids::{Digest, ProjectId};
use crate::protocol::sites::{AppKind, Audience};
use crate::store::{ProjectRow, Store};

/// What publishing a version would do to the site's data.
pub struct RuleChange {
    /// The rules that would then be in force.
    pub rules: Rules,
    /// What it would open to more people, which takes the owner's confirmation.
    pub openings: Vec<Opening>,
}

impl Files {
    /// Returns the rules in force for a site's data, whether or not the site is live.
    pub async fn site_rules(
        &self,
        store: &Store,
        project: &ProjectId,
    ) -> Result<Rules, UpkeepError> {
        if let Some(rules) = store.remembered_site_rules(project).await? {
            return Ok(rules);
        }

        for tree in store.published_trees(project).await? {
            if let Some(rules) = self.valid_rules(&tree).await? {
                return Ok(rules);
            }
        }

        Ok(Rules::default())
    }

    /// Returns the rules that would be in force after a rollback to a version with these files.
    pub async fn rules_after_rollback(
        &self,
        store: &Store,
        project: &ProjectId,
        tree: &Digest,
    ) -> Result<Rules, UpkeepError> {
        let in_force = self.site_rules(store, project).await?;
        let Some(older) = self.valid_rules(tree).await? else {
            return Ok(in_force);
        };

        let mut rules = in_force.after_rollback(&older);
        for stored in store.collections(&site_data(project)).await? {
            if stored.has_guest_documents {
                rules.keep_guests_out(&in_force, &stored.name);
            }
        }
        Ok(rules)
    }

    /// Returns what publishing a version with these files would do to the site's data. `audience`
    /// is given if the publication also changes who may open the site.
    pub async fn rules_after_publishing(
        &self,
        store: &Store,
        config: &Config,
        project: &ProjectRow,
        tree: &Digest,
        audience: Option<Audience>,
    ) -> Result<RuleChange, UpkeepError> {
        let in_force = self.site_rules(store, &project.id).await?;
        let rules = match self.valid_rules(tree).await? {
            Some(published) => in_force.after_publishing(&published),
            None => in_force.clone(),
        };

        let before = SiteAccess {
            audience: config.effective_audience(AppKind::Site, project.site_audience),
            rules: &in_force,
        };
        let after = SiteAccess {
            audience: audience.unwrap_or(before.audience),
            rules: &rules,
        };

        let mut openings = Vec::new();
        for stored in store.collections(&site_data(&project.id)).await? {
            let contents = Contents {
                documents: stored.documents,
                by_guests: stored.has_guest_documents,
            };
            openings.extend(before.openings(&after, &stored.name, contents));
        }

        Ok(RuleChange { rules, openings })
    }

    /// Returns a version's rules, or `None` if its data.json has a mistake. Such a file closes the
    /// data while its version is shown, and changes no rule.
    async fn valid_rules(&self, tree: &Digest) -> Result<Option<Rules>, UpkeepError> {
        let tree = self.tree(tree).await?;
        let parsed = self.rules(&tree).await?;

        Ok(parsed.as_deref().ok().cloned())
    }
}

fn site_data(project: &ProjectId) -> DataSet {
    DataSet {
        project: project.clone(),
        app: AppKind::Site,
    }
}
