//! Waits for the money that other calls hold.

use crate::limits;
use crate::store::{CommitError, Refusal};

/// Tries to place a hold until it is placed, or is refused for another reason than that other holds
/// are in the way. What is merely held mostly comes back, so that is worth waiting for.
///
/// It tries again at each poll, or sooner if the future from `hold_released` completes.
pub async fn place_when_unblocked<T, Placing, Released>(
    place: impl Fn() -> Placing,
    hold_released: impl Fn() -> Released,
) -> Result<T, CommitError>
where
    Placing: Future<Output = Result<T, CommitError>>,
    Released: Future<Output = ()>,
{
    loop {
        // It listens from before the attempt, so that a release during the attempt is not missed.
        let released = hold_released();
        match place().await {
            Err(CommitError::Refused(Refusal::BudgetHeld)) => {
                let _ = tokio::time::timeout(limits::POLL_INTERVAL, released).await;
            }
            result => return result,
        }
    }
}
