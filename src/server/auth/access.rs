//! Who may do what with a project or a run. Being an administrator opens nothing here.

use std::sync::Arc;

use axum::http::StatusCode;
use tokio::sync::watch;

use super::caller::{Caller, Credential, Identity, Viewer};
use crate::bus::Bus;
use crate::files::Tree;
use crate::limits;
use crate::protocol::ids::{Digest, ProjectId, RunId, UserId};
use crate::protocol::sites::Audience;
use crate::protocol::team::{Access, Subject, TokenScope, Visibility};
use crate::server::http::error::ApiError;
use crate::server::state::Server;
use crate::store::{AppRow, CommitError, ProjectRow, RunRow, Store, StoreError};
use crate::token::Holder;

/// A run, as someone may see it.
pub struct Seen {
    pub run: RunRow,
    pub access: Access,
    /// Otherwise they see only the files that it changed.
    pub sees_project: bool,
}

impl Identity {
    pub fn access(&self, project: &ProjectRow) -> Option<Access> {
        self.access_to(&project.id, &project.owner, project.visibility)
    }

    fn access_to(
        &self,
        project: &ProjectId,
        owner: &UserId,
        visibility: Visibility,
    ) -> Option<Access> {
        match self {
            Self::Member(user, _) if user.id == *owner => Some(Access::Owner),
            Self::Member(..) => visibility.grants(),
            Self::Guest(subject) => {
                (*subject == Subject::Project(project.clone())).then_some(Access::View)
            }
        }
    }

    /// Whether they may have a pass for an app that has this audience. A share link is of use only for the audience `project`.
    pub fn may_enter(&self, app: &AppRow, audience: Audience) -> bool {
        match audience {
            Audience::Project => self
                .access_to(&app.set.project, &app.owner, app.visibility)
                .is_some(),
            Audience::Members | Audience::Public => matches!(self, Self::Member(..)),
        }
    }

    /// A run belongs to its project's owner. Having started it gives no right that outlasts the right to the project.
    pub async fn sees(&self, store: &Store, run: RunRow) -> Result<Option<Seen>, StoreError> {
        let by_project = match &run.project {
            Some(id) => store
                .project(id)
                .await?
                .and_then(|project| self.access(&project)),
            None => None,
        };

        let direct = match self {
            Self::Member(user, _) if user.id == run.user && run.project.is_none() => {
                Some(Access::Owner)
            }
            Self::Member(..) => run.visibility.grants(),
            Self::Guest(subject) => {
                (*subject == Subject::Run(run.id.clone())).then_some(Access::View)
            }
        };

        Ok(by_project.max(direct).map(|access| Seen {
            run,
            access,
            sees_project: by_project.is_some(),
        }))
    }

    pub async fn find_run(&self, store: &Store, id: &RunId) -> Result<Option<Seen>, StoreError> {
        match store.run(id).await? {
            Some(run) => self.sees(store, run).await,
            None => Ok(None),
        }
    }
}

const LINK: &str = "link:";

/// Whether a signed token's holder has lost the credential that fetched it, or is a member or a share link that cannot see the run.
/// Other minters' names mean nothing here.
pub async fn is_shut_out(store: &Store, holder: &Holder, run: &RunId) -> Result<bool, StoreError> {
    if let Some(credential) = &holder.credential
        && !store.is_live_credential(credential).await?
    {
        return Ok(true);
    }

    let identity = match holder.name.strip_prefix(LINK) {
        _ if holder.name.contains('\0') => return Ok(false),
        Some(hash) => store
            .subject_of_share(&Digest::stored(hash.to_owned()))
            .await?
            .map(Identity::Guest),
        None => {
            let Some((user, disabled)) = store.user(&holder.name.clone().into()).await? else {
                return Ok(false);
            };
            (!disabled).then_some(Identity::Member(user, TokenScope::All))
        }
    };

    match identity {
        Some(identity) => Ok(identity.find_run(store, run).await?.is_none()),
        None => Ok(true),
    }
}

/// Refuses a signed token whose session or API token has ended.
pub async fn require_live_credential(
    store: &Store,
    holder: Option<&Holder>,
) -> Result<(), ApiError> {
    if let Some(credential) = holder.and_then(|holder| holder.credential.as_ref())
        && !store.is_live_credential(credential).await?
    {
        return Err(ApiError::new(
            StatusCode::UNAUTHORIZED,
            "unauthorized",
            "the sign-in or API token that this token came from was revoked",
        ));
    }

    Ok(())
}

impl Server {
    /// Ends what depended on a credential or a right that has just gone: open streams and active runs.
    pub(crate) async fn after_revocation(&self) -> Result<(), CommitError> {
        self.bus.announce_revocation();
        self.queue.cancel_runs_without_right().await
    }
}

impl Viewer {
    /// Who they are in a signed token, so that the token ends with their credential and with their right.
    pub fn holder(&self) -> Holder {
        let hash = self.credential.hash();
        match self.user() {
            Some(user) => Holder {
                name: user.id.to_string(),
                credential: hash,
            },
            None => Holder::named(format!(
                "{LINK}{}",
                hash.as_ref().map_or("", Digest::as_str)
            )),
        }
    }

    /// The files of a project's tree that they may read. A share link opens no secret.
    pub async fn readable(&self, server: &Server, tree: &Digest) -> Result<Arc<Tree>, ApiError> {
        let tree = server.files.tree(tree).await?;
        match self.user() {
            Some(_) => Ok(tree),
            None => Ok(Arc::new(server.files.without_secrets(&tree).await?)),
        }
    }

    pub async fn project(&self, server: &Server, id: &ProjectId) -> Result<ProjectRow, ApiError> {
        let project = server
            .store
            .project(id)
            .await?
            .filter(|project| self.identity.access(project).is_some());
        project.ok_or_else(|| ApiError::not_found("project"))
    }

    pub async fn run(&self, server: &Server, id: &RunId) -> Result<Seen, ApiError> {
        self.identity
            .find_run(&server.store, id)
            .await?
            .ok_or_else(|| ApiError::not_found("run"))
    }
}

impl Caller {
    pub async fn project(
        &self,
        server: &Server,
        id: &ProjectId,
        need: Access,
    ) -> Result<ProjectRow, ApiError> {
        let viewer = self.viewer();
        let project = viewer.project(server, id).await?;
        demand(viewer.identity.access(&project), need, "project").map(|()| project)
    }

    pub async fn run(&self, server: &Server, id: &RunId, need: Access) -> Result<RunRow, ApiError> {
        let Seen { run, access, .. } = self.viewer().run(server, id).await?;
        demand(Some(access), need, "run").map(|()| run)
    }
}

fn demand(has: Option<Access>, need: Access, what: &str) -> Result<(), ApiError> {
    match need {
        _ if has >= Some(need) => Ok(()),
        Access::Owner => Err(ApiError::forbidden(format!(
            "only the owner of this {what} can do that"
        ))),
        _ => Err(
            ApiError::forbidden(format!("you can view this {what}, but not change it"))
                .hint("Ask its owner to open it for editing."),
        ),
    }
}

/// Tells an open stream when to check its rights again: at a hint, and now and then in case one was lost.
pub struct AccessRecheck {
    hints: watch::Receiver<()>,
    due: tokio::time::Interval,
}

impl AccessRecheck {
    /// The first comes at once, for a hint that passed between the request's own check and now.
    pub fn new(bus: &Bus) -> Self {
        let mut due = tokio::time::interval(limits::HEARTBEAT);
        due.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        Self {
            hints: bus.revocations(),
            due,
        }
    }

    pub async fn next(&mut self) {
        tokio::select! {
            Ok(()) = self.hints.changed() => {}
            _ = self.due.tick() => {}
        }
    }
}

/// Returns when the credential no longer opens the run.
pub async fn wait_until_lost(server: &Server, credential: &Credential, run: &RunId) {
    let mut recheck = AccessRecheck::new(&server.bus);
    loop {
        recheck.next().await;
        let Ok(Some(identity)) = credential.identify(server).await else {
            return;
        };
        let Ok(Some(_)) = identity.find_run(&server.store, run).await else {
            return;
        };
    }
}
