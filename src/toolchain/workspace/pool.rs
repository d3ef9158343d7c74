//! Keeps projects' sandboxes between jobs, within the worker's memory budget.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Mutex as AsyncMutex;
use tokio::time::Instant;

use super::handle::{KeptSandbox, Role, Workspace};
use crate::limits;
use crate::protocol::ids::ProjectId;
use crate::sandbox::{Engine, SandboxError, Spec};

/// How many projects that are not warm may keep an idle sandbox, each of which holds memory.
const MAX_IDLE_COLD_PROJECTS: usize = 16;
const MEASURING_INTERVAL: Duration = Duration::from_secs(5);

/// The sandboxes of all projects on one worker.
pub struct Workspaces {
    budget_mb: u64,
    cache: PathBuf,
    projects: Mutex<Projects>,
}

/// Keeps a project warm for as long as a run holds it.
pub struct WarmLease {
    _lease: Arc<()>,
    /// Whether the project was not warm before, so that its programs are still to be started.
    pub is_new: bool,
}

#[derive(Default)]
struct Projects(HashMap<ProjectId, ProjectSandboxes>);

/// One project's sandboxes.
///
/// Its `Arc`s are cloned only under the lock on [`Projects`]. So a count of one means that nobody
/// holds them or waits for them.
struct ProjectSandboxes {
    by_role: HashMap<Role, Arc<AsyncMutex<Option<KeptSandbox>>>>,
    leases: Arc<()>,
    last_used: Instant,
    /// How much memory it was expected to take, if it is warm.
    reserved_mb: Option<u64>,
    measured_mb: u64,
}

impl Workspaces {
    pub fn new(budget_mb: u32, cache: PathBuf) -> Self {
        Self {
            budget_mb: budget_mb.into(),
            cache,
            projects: Mutex::default(),
        }
    }

    /// Makes or keeps a project warm. Returns `None` if projects that are in use have the budget.
    pub fn lease_warm(&self, project: &ProjectId, megabytes: u64) -> Option<WarmLease> {
        let mut projects = self.projects.lock();
        let is_new = !projects
            .0
            .get(project)
            .is_some_and(ProjectSandboxes::is_warm);
        if is_new {
            let left_for_others = self.budget_mb.checked_sub(megabytes)?;
            if projects.busy_mb() > left_for_others {
                return None;
            }
            projects.shrink_to(left_for_others);
        }

        let sandboxes = projects.touch(project);
        sandboxes.reserved_mb.get_or_insert(megabytes);
        Some(WarmLease {
            _lease: sandboxes.leases.clone(),
            is_new,
        })
    }

    /// Waits for the project's sandbox of this role, and clears it of what earlier jobs left. A new
    /// one is started unless there is a working one with the same `spec` and `key`.
    pub async fn open(
        &self,
        project: &ProjectId,
        role: Role,
        engine: &dyn Engine,
        spec: Spec,
        key: String,
    ) -> Result<Workspace, SandboxError> {
        let place = {
            let mut projects = self.projects.lock();
            let by_role = &mut projects.touch(project).by_role;
            by_role.entry(role).or_default().clone()
        };
        let mut kept = place.lock_owned().await;

        let is_reused = match kept.as_mut() {
            Some(kept) => kept.prepare_for(&spec, &key).await,
            None => false,
        };
        if !is_reused {
            // The old one goes first, so that the two never hold memory together.
            *kept = None;
            *kept = Some(KeptSandbox::start(engine, &self.cache, role, spec, key).await?);
        }
        Ok(Workspace::new(kept, is_reused))
    }

    /// Keeps ending the sandboxes that have been idle for `max_idle`, or that are over the budget.
    /// It never returns.
    pub async fn reap(&self, max_idle: Duration) {
        let mut measured_at = Instant::now();
        loop {
            tokio::time::sleep(limits::POLL_INTERVAL).await;
            let mut projects = self.projects.lock();
            projects.remove_idle(max_idle);

            if measured_at.elapsed() >= MEASURING_INTERVAL {
                measured_at = Instant::now();
                projects.0.values_mut().for_each(ProjectSandboxes::measure);
                projects.shrink_to(self.budget_mb);
            }
        }
    }
}

impl Projects {
    /// Returns a project's entry, and notes that it is in use.
    fn touch(&mut self, project: &ProjectId) -> &mut ProjectSandboxes {
        let entry = self.0.entry(project.clone());
        let sandboxes = entry.or_insert_with(ProjectSandboxes::new);
        sandboxes.last_used = Instant::now();
        sandboxes
    }

    /// Returns how much of the budget is taken by projects that are in use.
    fn busy_mb(&self) -> u64 {
        let busy = self.0.values().filter(|project| !project.is_idle());
        busy.map(ProjectSandboxes::charged_mb).sum()
    }

    /// Ends idle warm projects, the longest idle first, until the rest fit in `megabytes`.
    fn shrink_to(&mut self, megabytes: u64) {
        for project in self.longest_idle_first(ProjectSandboxes::is_warm) {
            let total_mb: u64 = self.0.values().map(ProjectSandboxes::charged_mb).sum();
            if total_mb <= megabytes {
                break;
            }
            self.0.remove(&project);
        }
    }

    /// Ends the projects that have been idle for too long, and the cold ones that are too many.
    fn remove_idle(&mut self, max_idle: Duration) {
        self.0.retain(|_, project| {
            if !project.is_idle() {
                project.last_used = Instant::now();
                return true;
            }
            project.last_used.elapsed() < max_idle
        });

        let cold = self.longest_idle_first(|project| !project.is_warm());
        let excess = cold.len().saturating_sub(MAX_IDLE_COLD_PROJECTS);
        for project in &cold[..excess] {
            self.0.remove(project);
        }
    }

    /// Returns the idle projects that `is_wanted` accepts.
    fn longest_idle_first(&self, is_wanted: impl Fn(&ProjectSandboxes) -> bool) -> Vec<ProjectId> {
        let mut idle: Vec<_> = self
            .0
            .iter()
            .filter(|(_, project)| project.is_idle() && is_wanted(project))
            .collect();
        idle.sort_by_key(|(_, project)| project.last_used);
        idle.into_iter().map(|(id, _)| id.clone()).collect()
    }
}

impl ProjectSandboxes {
    fn new() -> Self {
        Self {
            by_role: HashMap::new(),
            leases: Arc::default(),
            last_used: Instant::now(),
            reserved_mb: None,
            measured_mb: 0,
        }
    }

    fn is_warm(&self) -> bool {
        self.reserved_mb.is_some()
    }

    fn is_idle(&self) -> bool {
        let mut places = self.by_role.values();
        Arc::strong_count(&self.leases) == 1 && places.all(|place| Arc::strong_count(place) == 1)
    }

    /// Returns how much it counts against the budget, which is nothing unless it is warm.
    fn charged_mb(&self) -> u64 {
        self.reserved_mb
            .map_or(0, |reserved_mb| reserved_mb.max(self.measured_mb))
    }

    /// Measures the sandboxes that are at rest, and ends any that has grown past its limit. One
    /// that is at work is watched by its job.
    fn measure(&mut self) {
        self.measured_mb = 0;
        for place in self.by_role.values() {
            let Ok(mut place) = place.try_lock() else {
                continue;
            };
            let Some(kept) = place.as_ref() else {
                continue;
            };

            let megabytes = kept.sandbox.memory_mb();
            if megabytes > kept.spec.memory_mb.into() {
                *place = None;
            } else {
                self.measured_mb += megabytes;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use axum::Router;

    use super::*;
    use crate::sandbox::tests::{shared_cache, small_spec};
    use crate::sandbox::{Program, find_engine};

    /// Returns the body of the server's answer. Node keeps the connection open for the next call,
    /// and may learn only by using it that the server has closed it.
    const FETCH: Program<(), String> = Program::new(
        "fetch",
        "import http from 'node:http'
         import { text } from 'node:stream/consumers'
         const get = () => new Promise((resolve, reject) => {
           const options = { socketPath: '/run/host/socket' }
           const request = http.get(options, (response) => resolve(text(response)))
           request.on('error', (error) => (request.reusedSocket ? resolve(get()) : reject(error)))
         })
         export default get",
    );

    #[tokio::test]
    async fn a_kept_browser_sandbox_reaches_the_router_of_its_current_job() {
        let engine = find_engine(&Default::default(), &shared_cache())
            .await
            .unwrap();
        let workspaces = Workspaces::new(250, shared_cache());
        let project = ProjectId::generate();

        for job in ["first", "second"] {
            let opened = workspaces.open(
                &project,
                Role::Browser,
                engine.as_ref(),
                small_spec(),
                String::new(),
            );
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
        let is_new = |project| {
            workspaces
                .lease_warm(project, 100)
                .map(|lease| lease.is_new)
        };
        let running = [&a, &b].map(|project| workspaces.lease_warm(project, 100).unwrap());
        assert_eq!(is_new(&c), None);

        drop(running);
        tokio::time::advance(limits::POLL_INTERVAL).await;
        assert_eq!(
            [&a, &c, &a, &b].map(is_new),
            [false, true, false, true].map(Some)
        );
        assert!(workspaces.lease_warm(&ProjectId::generate(), 251).is_none());
        assert_eq!(workspaces.projects.lock().0.len(), 2);
    }
}
