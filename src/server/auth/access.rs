//! Decides who may do what with a project or a run. Being an administrator gives no right here.

use std::sync::Arc;

use tokio::sync::watch;
use tokio::time::{Interval, MissedTickBehavior};

use super::caller::{Caller, Credential, Identity, Viewer};
use crate::bus::Bus;
use crate::files::Tree;
use crate::limits;
use crate::protocol::ids::{Digest, ProjectId, RunId};
use crate::protocol::team::{Access, Subject, TokenScope};
use crate::server::http::error::ApiError;
use crate::server::state::Server;
use crate::store::{CommitError, ProjectRow, RunRow, Store, StoreError};
use crate::token::Holder;

/// A signed token names a share link's holder with this, and then the link's hash.
const LINK_HOLDER_PREFIX: &str = "link:";

/// A run that someone may see, with their rights to it.
pub struct VisibleRun {
    pub run: RunRow,
    pub access: Access,
    /// Whether they may see the run's project too. Otherwise they see only the files it changed.
    pub sees_project: bool,
}

impl Identity {
    /// Returns their right to a project, or `None` if they may not see it.
    pub async fn access(
        &self,
        store: &Store,
        project: &ProjectRow,
    ) -> Result<Option<Access>, StoreError> {
        match self {
            Self::Member(user, _) => {
                store
                    .member_access(&user.id, &project.id, &project.owner, project.visibility)
                    .await
            }
            Self::ShareLink(Subject::Project(shared)) if *shared == project.id => {
                Ok(Some(Access::View))
            }
            Self::ShareLink(_) => Ok(None),
        }
    }

    /// Returns the run with their rights to it, or `None` if they may not see it.
    ///
    /// A run belongs to its project's owner. Having started it gives no right that outlasts the
    /// right to the project.
    pub async fn view_run(
        &self,
        store: &Store,
        run: RunRow,
    ) -> Result<Option<VisibleRun>, StoreError> {
        let mut through_project = None;
        if let Some(id) = &run.project
            && let Some(project) = store.project(id).await?
        {
            through_project = self.access(store, &project).await?;
        }

        let direct = match self {
            Self::Member(user, _) if user.id == run.user && run.project.is_none() => {
                Some(Access::Owner)
            }
            Self::Member(..) => run.visibility.granted_access(),
            Self::ShareLink(Subject::Run(shared)) if *shared == run.id => Some(Access::View),
            Self::ShareLink(_) => None,
        };

        Ok(through_project.max(direct).map(|access| VisibleRun {
            run,
            access,
            sees_project: through_project.is_some(),
        }))
    }

    /// Looks up a run. Returns `None` if there is none, or if they may not see it.
    pub async fn find_run(
        &self,
        store: &Store,
        id: &RunId,
    ) -> Result<Option<VisibleRun>, StoreError> {
        match store.run(id).await? {
            Some(run) => self.view_run(store, run).await,
            None => Ok(None),
        }
    }
}

impl Viewer {
    /// Returns a project that the viewer may see, or a 404.
    pub async fn project(&self, server: &Server, id: &ProjectId) -> Result<ProjectRow, ApiError> {
        let (project, _) = self.project_with_access(server, id).await?;
        Ok(project)
    }

    async fn project_with_access(
        &self,
        server: &Server,
        id: &ProjectId,
    ) -> Result<(ProjectRow, Access), ApiError> {
        if let Some(project) = server.store.project(id).await?
            && let Some(access) = self.identity.access(&server.store, &project).await?
        {
            return Ok((project, access));
        }
        Err(ApiError::not_found("project"))
    }

    /// Returns a run that the viewer may see, or a 404.
    pub async fn run(&self, server: &Server, id: &RunId) -> Result<VisibleRun, ApiError> {
        let visible = self.identity.find_run(&server.store, id).await?;
        visible.ok_or_else(|| ApiError::not_found("run"))
    }

    /// Returns the files of a project's tree that the viewer may read. A share link opens no
    /// secret.
    pub async fn readable_files(
        &self,
        server: &Server,
        tree: &Digest,
    ) -> Result<Arc<Tree>, ApiError> {
        let tree = server.files.tree(tree).await?;

        match self.user() {
            Some(_) => Ok(tree),
            None => Ok(Arc::new(server.files.without_secrets(&tree).await?)),
        }
    }

    /// Returns how a signed token names the viewer, so that the token ends with their credential
    /// and with their access.
    pub fn holder(&self) -> Holder {
        let hash = self.credential.hash();

        match self.user() {
            Some(user) => Holder {
                name: user.id.to_string(),
                credential: hash,
            },
            None => {
                let link = hash.as_ref().map_or("", Digest::as_str);
                Holder::named(format!("{LINK_HOLDER_PREFIX}{link}"))
            }
        }
    }
}

impl Caller {
    /// Returns a project to which the caller has the `needed` right. The error is a 404 if they may
    /// not even see it, and a 403 otherwise.
    pub async fn project(
        &self,
        server: &Server,
        id: &ProjectId,
        needed: Access,
    ) -> Result<ProjectRow, ApiError> {
        let (project, access) = self.viewer().project_with_access(server, id).await?;
        require_access(access, needed, "project")?;

        Ok(project)
    }

    /// Returns a run to which the caller has the `needed` right, with errors as [`Self::project`].
    pub async fn run(
        &self,
        server: &Server,
        id: &RunId,
        needed: Access,
    ) -> Result<RunRow, ApiError> {
        let visible = self.viewer().run(server, id).await?;
        require_access(visible.access, needed, "run")?;

        Ok(visible.run)
    }
}

fn require_access(granted: Access, needed: Access, resource: &str) -> Result<(), ApiError> {
    if granted >= needed {
        return Ok(());
    }
    if needed == Access::Owner {
        return Err(ApiError::forbidden(format!(
            "only the owner of this {resource} can do that"
        )));
    }

    let message = format!("you can view this {resource}, but not change it");
    Err(ApiError::forbidden(message).hint("Ask its owner to open it for editing."))
}

/// Refuses a signed token whose session or API token has ended.
pub async fn require_live_credential(
    store: &Store,
    holder: Option<&Holder>,
) -> Result<(), ApiError> {
    if let Some(credential) = holder.and_then(|holder| holder.credential.as_ref())
        && !store.is_live_credential(credential).await?
    {
        return Err(ApiError::unauthorized(
            "the sign-in or API token that this token came from was revoked",
        ));
    }

    Ok(())
}

/// Returns whether a signed token's holder has lost the credential that fetched the token, or is a
/// member or a share link that cannot see the run. Names that others have signed are not judged.
pub async fn has_lost_access(
    store: &Store,
    holder: &Holder,
    run: &RunId,
) -> Result<bool, StoreError> {
    if let Some(credential) = &holder.credential
        && !store.is_live_credential(credential).await?
    {
        return Ok(true);
    }

    // No name of ours holds a NUL, and PostgreSQL cannot compare one that does.
    if holder.name.contains('\0') {
        return Ok(false);
    }

    let identity = if let Some(hash) = holder.name.strip_prefix(LINK_HOLDER_PREFIX) {
        match store
            .subject_of_share(&Digest::from_stored(hash.to_owned()))
            .await?
        {
            Some(subject) => Identity::ShareLink(subject),
            None => return Ok(true),
        }
    } else {
        let Some((user, is_disabled)) = store.user(&holder.name.clone().into()).await? else {
            return Ok(false);
        };
        if is_disabled {
            return Ok(true);
        }
        Identity::Member(user, TokenScope::All)
    };

    Ok(identity.find_run(store, run).await?.is_none())
}

impl Server {
    /// Ends the open streams and the active runs that depended on a credential or a right which has
    /// just been revoked.
    pub(crate) async fn enforce_revocation(&self) -> Result<(), CommitError> {
        self.bus.announce_revocation();
        self.queue.cancel_unauthorized_runs().await
    }
}

/// Tells an open stream when to check its reader's access again: when a revocation is announced,
/// and now and then in case an announcement was lost.
pub struct AccessRecheck {
    revocations: watch::Receiver<()>,
    interval: Interval,
}

impl AccessRecheck {
    /// The first check is due at once, for a revocation that came after the request's own check.
    pub fn new(bus: &Bus) -> Self {
        let mut interval = tokio::time::interval(limits::HEARTBEAT_INTERVAL);
        interval.set_missed_tick_behavior(MissedTickBehavior::Delay);

        Self {
            revocations: bus.revocations(),
            interval,
        }
    }

    /// Waits until the next check is due.
    pub async fn next(&mut self) {
        tokio::select! {
            Ok(()) = self.revocations.changed() => {}
            _ = self.interval.tick() => {}
        }
    }
}

/// Waits until the credential no longer opens the run, or until that cannot be checked.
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
