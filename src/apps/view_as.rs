//! "View as": whom a preview can be shown as.
//!
//! Each made-up person has an origin of their own. So the choice needs no stored state, two tabs can
//! show two people, and nothing that the app keeps in the browser passes from one to another.

use std::collections::BTreeSet;

use super::policy_in_force;
use crate::files::{Files, UpkeepError};
use crate::protocol::data::DataSet;
use crate::protocol::ids::ProjectId;
use crate::protocol::people::Role;
use crate::protocol::sites::{AppKind, ViewAs};
use crate::store::Store;

/// Returns a stranger, a member, and each role that the preview's rules or the app's people name.
pub async fn view_as_choices(
    store: &Store,
    files: &Files,
    project: &ProjectId,
) -> Result<Vec<ViewAs>, UpkeepError> {
    let set = DataSet {
        project: project.clone(),
        app: AppKind::Preview,
    };

    let mut roles: BTreeSet<Role> = store.roles_given_in_app(project).await?;
    let policy = policy_in_force(store, files, &set).await?.policy;
    let named = policy.access.roles();
    roles.extend(named.iter().filter_map(|name| name.parse().ok()));

    let mut choices = vec![ViewAs::Stranger, ViewAs::Member];
    choices.extend(roles.into_iter().map(ViewAs::Role));
    Ok(choices)
}
