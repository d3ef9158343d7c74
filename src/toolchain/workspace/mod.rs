//! Projects' sandboxes: started on demand, used by one job at a time, and ended when idle or crowded out.
//!
//! A project that is *warm* has a place in the worker's memory budget, and keeps a sandbox for each role. Any other has just one.

pub mod command;
pub mod external_agent;
pub mod slots;
pub mod transfer;

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::{Mutex as Turnstile, OwnedMutexGuard};
use tokio::time::Instant;

use crate::limits;
use crate::protocol::ids::ProjectId;
use crate::sandbox::{Engine, Sandbox, SandboxError, Spec};
use crate::toolchain::cache::socket::HostSocket;

/// Of projects that are not warm. Idle sandboxes hold memory, so past this many the longest idle go early.
const KEPT_COLD: usize = 16;
const WEIGHING_PAUSE: Duration = Duration::from_secs(5);
/// Where a browser's sandbox finds its socket to the server, which is named `socket`.
const HOST_SOCKET_FOLDER: &str = "/run/host";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    /// Commands and full builds.
    Project,
    Checker,
    Bundler,
    Browser,
}

pub struct Workspaces {
    budget_mb: u64,
    cache: PathBuf,
    homes: Mutex<Homes>,
}

type Homes = HashMap<ProjectId, Home>;
type Slot = Arc<Turnstile<Option<Kept>>>;

/// Its slots and `runs` are cloned only under the map's lock, so a count of one means that nobody has them or waits for them.
struct Home {
    slots: HashMap<Role, Slot>,
    runs: Arc<()>,
    used: Instant,
    /// What it was expected to take, if it is warm.
    reserved_mb: Option<u64>,
    weighed_mb: u64,
}

struct Kept {
    sandbox: Sandbox,
    socket: Option<Arc<HostSocket>>,
    terms: (Spec, String),
}

/// While a run has this, its project keeps its place.
pub struct Warmth {
    _run: Arc<()>,
    /// It had none before.
    pub is_new: bool,
}

/// Sole use of one of a project's sandboxes.
pub struct Workspace {
    kept: OwnedMutexGuard<Option<Kept>>,
    /// It has served an earlier job, so a fault may be none of this one's.
    pub is_reused: bool,
}

impl Workspaces {
    pub fn new(budget_mb: u32, cache: PathBuf) -> Self {
        Self {
            budget_mb: budget_mb.into(),
            cache,
            homes: Mutex::default(),
        }
    }

    /// None if the budget is taken by projects that are in use.
    pub fn warm(&self, project: &ProjectId, megabytes: u64) -> Option<Warmth> {
        let mut homes = self.homes();
        let is_new = homes
            .get(project)
            .is_none_or(|home| home.reserved_mb.is_none());
        if is_new {
            let room = self.budget_mb.checked_sub(megabytes)?;
            if homes
                .values()
                .filter(|home| !home.is_idle())
                .map(Home::megabytes)
                .sum::<u64>()
                > room
            {
                return None;
            }

            shrink(&mut homes, room);
        }

        let home = enter(&mut homes, project);
        home.reserved_mb.get_or_insert(megabytes);
        Some(Warmth {
            _run: home.runs.clone(),
            is_new,
        })
    }

    /// Starts the sandbox, unless there is a sound one of the same spec and `key`. That one is cleared of what earlier jobs left.
    pub async fn open(
        &self,
        (project, role): (&ProjectId, Role),
        engine: &dyn Engine,
        spec: Spec,
        key: String,
    ) -> Result<Workspace, SandboxError> {
        let slot = enter(&mut self.homes(), project)
            .slots
            .entry(role)
            .or_default()
            .clone();
        let terms = (spec, key);
        let mut kept = slot.lock_owned().await;
        kept.take_if(|kept| kept.terms != terms || !kept.sandbox.is_usable());
        kept.take_if(|kept| kept.socket.as_ref().is_some_and(|socket| !socket.exists()));

        if let Some(Kept { sandbox, .. }) = kept.as_mut()
            && sandbox.reset(&terms.0).await.is_err()
        {
            *kept = None;
        }

        let is_reused = kept.is_some();
        if !is_reused {
            *kept = Some(self.start(role, engine, terms).await?);
        }

        Ok(Workspace { kept, is_reused })
    }

    /// Starts a sandbox. A browser's also gets a socket to the server, which lasts as long as it.
    async fn start(
        &self,
        role: Role,
        engine: &dyn Engine,
        terms: (Spec, String),
    ) -> Result<Kept, SandboxError> {
        let mut spec = terms.0.clone();
        let mut socket = None;
        if role == Role::Browser {
            let bound = HostSocket::bind(engine, &self.cache).map_err(|error| {
                SandboxError::Unavailable(format!("the cache folder cannot be written: {error}"))
            })?;
            spec.mounts.push(bound.mount(HOST_SOCKET_FOLDER));
            socket = Some(Arc::new(bound));
        }

        Ok(Kept {
            sandbox: Sandbox::start(engine, &spec).await?,
            socket,
            terms,
        })
    }

    /// Never returns.
    pub async fn reap(&self, idle: Duration) {
        let mut weighed = Instant::now();
        loop {
            tokio::time::sleep(limits::POLL).await;
            let mut homes = self.homes();
            homes
                .values_mut()
                .filter(|home| !home.is_idle())
                .for_each(|home| home.used = Instant::now());
            homes.retain(|_, home| !home.is_idle() || home.used.elapsed() < idle);

            for project in idlest_last(&homes, false).iter().skip(KEPT_COLD) {
                homes.remove(project);
            }

            if weighed.elapsed() >= WEIGHING_PAUSE {
                weighed = Instant::now();
                homes.values_mut().for_each(Home::weigh);
                shrink(&mut homes, self.budget_mb);
            }
        }
    }

    fn homes(&self) -> MutexGuard<'_, Homes> {
        self.homes.lock()
    }
}

fn enter<'a>(homes: &'a mut Homes, project: &ProjectId) -> &'a mut Home {
    let used = Instant::now();
    let fresh = || Home {
        slots: HashMap::new(),
        runs: Arc::default(),
        used,
        reserved_mb: None,
        weighed_mb: 0,
    };
    let home = homes.entry(project.clone()).or_insert_with(fresh);
    home.used = used;

    home
}

/// Ends idle warm projects, the longest idle first, until the rest fit.
fn shrink(homes: &mut Homes, megabytes: u64) {
    let mut idle = idlest_last(homes, true);
    while homes.values().map(Home::megabytes).sum::<u64>() > megabytes
        && let Some(project) = idle.pop()
    {
        homes.remove(&project);
    }
}

fn idlest_last(homes: &Homes, warm: bool) -> Vec<ProjectId> {
    let mut idle: Vec<_> = homes
        .iter()
        .filter(|(_, home)| home.is_idle() && home.reserved_mb.is_some() == warm)
        .collect();
    idle.sort_by_key(|(_, home)| Reverse(home.used));
    idle.into_iter()
        .map(|(project, _)| project.clone())
        .collect()
}

impl Home {
    fn is_idle(&self) -> bool {
        Arc::strong_count(&self.runs) == 1
            && self.slots.values().all(|slot| Arc::strong_count(slot) == 1)
    }

    /// Against the budget.
    fn megabytes(&self) -> u64 {
        self.reserved_mb
            .map_or(0, |reserved| reserved.max(self.weighed_mb))
    }

    /// A sandbox at work has its own watch on memory. One at rest that has grown past its limit is ended here.
    fn weigh(&mut self) {
        let weigh = |slot: &Slot| {
            let mut kept = slot.try_lock().ok()?;
            let megabytes = kept.as_ref()?.sandbox.memory_mb();
            kept.take_if(|kept| megabytes > kept.terms.0.memory_mb.into())
                .is_none()
                .then_some(megabytes)
        };
        self.weighed_mb = self.slots.values().filter_map(weigh).sum();
    }
}

impl Workspace {
    pub fn sandbox(&mut self) -> &mut Sandbox {
        &mut self
            .kept
            .as_mut()
            .expect("a workspace is only made with a sandbox")
            .sandbox
    }

    /// Returns the socket through which a browser's sandbox reaches the server. Others have none.
    pub fn socket(&self) -> Option<Arc<HostSocket>> {
        self.kept.as_ref()?.socket.clone()
    }

    /// Ends the sandbox if the call failed, and says whether a new one might do better.
    pub fn needs_another_try<T>(&mut self, answer: &Result<T, SandboxError>) -> bool {
        self.kept.take_if(|_| answer.is_err());
        self.is_reused
            && matches!(
                answer,
                Err(SandboxError::Died | SandboxError::Failed(_) | SandboxError::OutOfMemory(_))
            )
    }

    pub fn end(mut self) {
        self.kept.take();
    }
}

impl Drop for Workspace {
    /// A job that is abandoned, as by a cancel, takes its sandbox and every process in it along.
    fn drop(&mut self) {
        self.kept.take_if(|kept| !kept.sandbox.is_usable());
    }
}

#[cfg(test)]
mod tests {
    use axum::Router;

    use super::*;
    use crate::sandbox::tests::{shared_cache, small_spec};
    use crate::sandbox::{Program, find_engine};

    /// Returns the body of the server's answer. Node keeps the connection open for the next call.
    const FETCH: Program<(), String> = Program::new(
        "fetch",
        "import http from 'node:http'
         import { text } from 'node:stream/consumers'
         export default () => new Promise((resolve, reject) => {
           const options = { socketPath: '/run/host/socket' }
           http.get(options, (response) => resolve(text(response))).on('error', reject)
         })",
    );

    #[tokio::test]
    async fn a_kept_browser_sandbox_reaches_the_router_of_its_current_job() {
        let engine = find_engine(&shared_cache()).await.unwrap();
        let workspaces = Workspaces::new(250, shared_cache());
        let project = ProjectId::generate();

        for job in ["first", "second"] {
            let place = (&project, Role::Browser);
            let opened = workspaces.open(place, engine.as_ref(), small_spec(), String::new());
            let mut workspace = opened.await.unwrap();
            assert_eq!(workspace.is_reused, job == "second");

            let router = Router::new().fallback(move || async move { job });
            let socket = workspace.socket().unwrap();
            let call = workspace.sandbox().call(&FETCH, &(), limits::GUEST_TIMEOUT);
            assert_eq!(socket.serve_during(router, call).await.unwrap(), job);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn the_budget_holds_and_the_longest_idle_project_makes_room() {
        let workspaces = Workspaces::new(250, shared_cache());
        let [a, b, c] = [(); 3].map(|()| ProjectId::generate());
        let is_new = |project| workspaces.warm(project, 100).map(|warmth| warmth.is_new);
        let running = [&a, &b].map(|project| workspaces.warm(project, 100).unwrap());
        assert_eq!(is_new(&c), None);

        drop(running);
        tokio::time::advance(limits::POLL).await;
        assert_eq!(
            [&a, &c, &a, &b].map(is_new),
            [false, true, false, true].map(Some)
        );
        assert!(workspaces.warm(&ProjectId::generate(), 251).is_none());
        assert_eq!(workspaces.homes().len(), 2);
    }
}
