//! Bounds the memory that one run's requests take in the gateway.
//!
//! The run's money does not bound it: a body is read whole before any hold, and some calls are
//! free.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use crate::limits;
use crate::llm::GatewayError;
use crate::protocol::ids::ChannelId;

const BYTES_PER_RUN: usize = 2 * limits::METERED_BYTES;

/// A budget of bytes for each run that has a request under way.
#[derive(Default)]
pub struct BodyBudgets(Mutex<HashMap<ChannelId, Weak<Semaphore>>>);

/// A share of a run's budget, which is given back when this is dropped.
pub struct BodyPermit(OwnedSemaphorePermit);

impl BodyBudgets {
    /// Waits until a run's budget has room for a body of this size.
    pub async fn reserve(
        &self,
        channel: &ChannelId,
        bytes: usize,
    ) -> Result<BodyPermit, GatewayError> {
        let acquire = self.budget(channel).acquire_many_owned(cost(bytes) as u32);
        match timeout(limits::HOLD_WAIT, acquire).await {
            Ok(Ok(permit)) => Ok(BodyPermit(permit)),
            _ => Err(GatewayError::Unavailable(
                "the run has too many calls under way".into(),
            )),
        }
    }

    fn budget(&self, channel: &ChannelId) -> Arc<Semaphore> {
        let mut budgets = self.0.lock();
        if let Some(budget) = budgets.get(channel).and_then(Weak::upgrade) {
            return budget;
        }

        budgets.retain(|_, budget| budget.strong_count() > 0);
        let budget = Arc::new(Semaphore::new(BYTES_PER_RUN));
        budgets.insert(channel.clone(), Arc::downgrade(&budget));
        budget
    }
}

impl BodyPermit {
    /// Gives back what a body turned out not to need, since its size may not have been known.
    pub fn shrink_to(&mut self, bytes: usize) {
        let excess = self.0.num_permits().saturating_sub(cost(bytes));
        drop(self.0.split(excess));
    }
}

/// Returns what a body takes of a budget. There is a minimum, which caps the number of calls too.
fn cost(bytes: usize) -> usize {
    bytes.clamp(BYTES_PER_RUN / limits::METERED_CALLS, limits::METERED_BYTES)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_run_has_room_for_two_large_requests_or_many_small_ones_and_takes_none_of_anothers() {
        let budgets = BodyBudgets::default();
        let run = "a".parse().unwrap();
        let other_run = "b".parse().unwrap();

        let mut permits = vec![
            budgets.reserve(&run, usize::MAX).await.unwrap(),
            budgets.reserve(&run, usize::MAX).await.unwrap(),
        ];
        assert!(budgets.reserve(&run, 1).await.is_err());
        assert!(budgets.reserve(&other_run, 1).await.is_ok());

        for permit in &mut permits {
            permit.shrink_to(1);
        }
        while let Ok(permit) = budgets.reserve(&run, 1).await {
            permits.push(permit);
        }
        assert_eq!(permits.len(), limits::METERED_CALLS);
    }
}
