//! One sandbox for each project that needs one: started on demand, used by one job at a time, ended when idle.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::{Mutex as Turnstile, OwnedMutexGuard};
use tokio::time::Instant;

use crate::limits;
use crate::protocol::ProjectId;
use crate::sandbox::{Engine, Sandbox, SandboxError, Spec};

/// Idle sandboxes hold memory, so past this many the longest idle go early.
const KEPT_IDLE: usize = 16;

#[derive(Default)]
pub struct Workspaces(Mutex<HashMap<ProjectId, Slot>>);

type Slot = Arc<Turnstile<Option<Kept>>>;

struct Kept {
    sandbox: Sandbox,
    spec: Spec,
    used: Instant,
}

/// Sole use of a project's sandbox.
pub struct Workspace(OwnedMutexGuard<Option<Kept>>);

impl Workspaces {
    /// Starts the project's sandbox, unless it has a sound one of the same spec.
    pub async fn open(&self, project: &ProjectId, engine: &dyn Engine, spec: Spec) -> Result<Workspace, SandboxError> {
        let slot = self.slots().entry(project.clone()).or_default().clone();
        let mut kept = slot.lock_owned().await;
        kept.take_if(|kept| kept.spec != spec || !kept.sandbox.is_usable());
        if kept.is_none() {
            *kept = Some(Kept { sandbox: Sandbox::start(engine, &spec).await?, spec, used: Instant::now() });
        }
        Ok(Workspace(kept))
    }

    /// Never returns.
    pub async fn reap(&self, idle: Duration) {
        loop {
            tokio::time::sleep(limits::POLL).await;
            let mut slots = self.slots();
            // A slot is cloned only under the map's lock, so a count of one means that nobody has it or waits for it.
            let idle_since = |slot: &Slot| {
                (Arc::strong_count(slot) == 1).then(|| slot.try_lock().ok()?.as_ref().map(|kept| kept.used))
            };
            let mut times: Vec<_> = slots.values().filter_map(idle_since).flatten().collect();
            times.sort();
            let crowded_out = times.iter().rev().nth(KEPT_IDLE).copied();
            slots.retain(|_, slot| {
                idle_since(slot)
                    .is_none_or(|used| used.is_some_and(|used| used.elapsed() < idle && Some(used) > crowded_out))
            });
        }
    }

    fn slots(&self) -> MutexGuard<'_, HashMap<ProjectId, Slot>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Workspace {
    pub fn sandbox(&mut self) -> &mut Sandbox {
        &mut self.0.as_mut().expect("a workspace is only made with a sandbox").sandbox
    }
}

impl Drop for Workspace {
    /// A job that is abandoned, as by a cancel, takes its sandbox and every process in it along.
    fn drop(&mut self) {
        self.0.take_if(|kept| !kept.sandbox.is_usable());
        if let Some(kept) = self.0.as_mut() {
            kept.used = Instant::now();
        }
    }
}
