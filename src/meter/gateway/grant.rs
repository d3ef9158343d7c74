//! A caller's right to spend one run's budget.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::meter::CallPurpose;
use crate::protocol::ids::{ChannelId, Digest, Epoch};
use crate::store::{Fence, Shortfall};
use crate::token::Holder;

/// Starts the holder's name in the token of a sandbox. The worker's epoch follows.
const SANDBOX_HOLDER_PREFIX: &str = "sandbox:";

/// The run that a caller has shown it may spend on, and how its calls are to be recorded.
#[derive(Clone)]
pub struct MeterGrant {
    pub channel: ChannelId,
    /// The worker's epoch, for an agent in a sandbox. Its right ends when the worker's does.
    pub(super) epoch: Option<Epoch>,
    /// The session or API token that fetched a mirror's token. The right ends when that does.
    pub(super) credential: Option<Digest>,
    pub(super) step: Option<String>,
    pub(super) purpose: CallPurpose,
    /// Shared between clones, so that the worker learns why its agent's calls were refused.
    last_shortfall: Arc<Mutex<Option<Shortfall>>>,
}

impl MeterGrant {
    /// Returns a grant for a run. With an `epoch`, it lasts only while that worker has the run.
    pub fn new(channel: ChannelId, epoch: Option<Epoch>) -> Self {
        Self {
            channel,
            epoch,
            credential: None,
            step: None,
            purpose: CallPurpose::Work,
            last_shortfall: Arc::default(),
        }
    }

    /// Returns the grant that a signed token for a channel stands for.
    pub fn from_token(channel: ChannelId, holder: Option<Holder>) -> Self {
        let Some(holder) = holder else {
            return Self::new(channel, None);
        };

        let epoch = sandbox_epoch(&holder);
        Self {
            credential: holder.credential,
            ..Self::new(channel, epoch)
        }
    }

    /// Returns the holder to name in the token of a worker's sandbox.
    pub fn sandbox_holder(epoch: Epoch) -> Holder {
        Holder::named(format!("{SANDBOX_HOLDER_PREFIX}{}", epoch.0))
    }

    /// Records its calls under a step of the run, and with a purpose.
    pub fn in_step(self, step: &str, purpose: CallPurpose) -> Self {
        Self {
            step: Some(step.to_owned()),
            purpose,
            ..self
        }
    }

    /// Returns what was lacking the last time that there was no money for a call.
    pub fn shortfall(&self) -> Option<Shortfall> {
        *self.last_shortfall.lock()
    }

    pub(super) fn set_shortfall(&self, shortfall: Shortfall) {
        *self.last_shortfall.lock() = Some(shortfall);
    }

    /// Returns the fence under which its holds and events are committed.
    pub(super) fn fence(&self) -> Fence {
        self.epoch.map_or(Fence::Open, Fence::At)
    }
}

fn sandbox_epoch(holder: &Holder) -> Option<Epoch> {
    let number = holder.name.strip_prefix(SANDBOX_HOLDER_PREFIX)?;
    number.parse().ok().map(Epoch)
}
