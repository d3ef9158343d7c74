//! Decides what to do after a model call has failed.

use std::time::Duration;

use crate::limits;
use crate::llm::LlmError;

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

/// A provider that asks for a longer pause than this has an outage, as far as a waiting user is
/// concerned.
const SHORT_WAIT: Duration = Duration::from_secs(30);

/// What to do next.
#[derive(Debug, PartialEq)]
pub enum Retry {
    /// Ask again after this pause.
    After(Duration),
    /// Ask again after this pause, and tell the user that the provider has an outage.
    AfterOutage(Duration),
    /// Ask another model.
    FallBack,
    GiveUp,
}

/// A failed call, and the options that the run has left.
pub struct Failure<'a> {
    pub error: &'a LlmError,
    /// Whether the call had produced output, and so was paid for.
    pub had_output: bool,
    pub has_fallback: bool,
    /// How much longer the run may wait for an outage to end.
    pub patience: Duration,
}

/// Counts one turn's failures on one model.
#[derive(Default)]
pub struct Retries {
    /// The calls that were turned away at no cost.
    rejected: u32,
    /// The calls that broke off part-way.
    cut: u32,
}

impl Retries {
    /// Counts a failure, and returns what to do about it.
    pub fn decide(&mut self, failure: Failure<'_>) -> Retry {
        let last_resort = if failure.has_fallback {
            Retry::FallBack
        } else {
            Retry::GiveUp
        };

        let requested_pause = match failure.error {
            LlmError::Busy { retry_after, .. } if !failure.had_output => *retry_after,
            LlmError::Unreachable(_) => None,
            LlmError::Interrupted | LlmError::Busy { .. } => {
                self.cut += 1;
                if self.cut < limits::CUT_ATTEMPTS {
                    return Retry::After(FIRST_PAUSE);
                }
                return last_resort;
            }
            LlmError::Credit(_) => return last_resort,
            _ => return Retry::GiveUp,
        };

        let backoff = (FIRST_PAUSE * 2u32.pow(self.rejected.min(8))).min(LONGEST_PAUSE);
        let pause = requested_pause.unwrap_or_default().max(backoff);
        self.rejected += 1;

        if self.rejected < limits::MODEL_ATTEMPTS && pause <= SHORT_WAIT {
            Retry::After(pause)
        } else if failure.has_fallback || pause > failure.patience {
            last_resort
        } else {
            Retry::AfterOutage(pause)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decisions(error: &LlmError, had_output: bool, has_fallback: bool) -> Vec<Retry> {
        let mut retries = Retries::default();
        let mut patience = Duration::from_secs(40);
        let mut all = Vec::new();

        loop {
            all.push(retries.decide(Failure {
                error,
                had_output,
                has_fallback,
                patience,
            }));
            let Some(Retry::After(pause) | Retry::AfterOutage(pause)) = all.last() else {
                return all;
            };
            patience = patience.saturating_sub(*pause);
        }
    }

    fn busy(seconds: Option<u64>) -> LlmError {
        LlmError::Busy {
            message: String::new(),
            retry_after: seconds.map(Duration::from_secs),
        }
    }

    #[test]
    fn pauses_grow_honour_the_provider_and_end() {
        use Retry::*;
        let s = Duration::from_secs;
        assert_eq!(
            decisions(&busy(None), false, false),
            [
                After(s(1) / 2),
                After(s(1)),
                AfterOutage(s(2)),
                AfterOutage(s(4)),
                AfterOutage(s(8)),
                AfterOutage(s(15)),
                GiveUp
            ]
        );
        assert_eq!(
            decisions(&busy(Some(12)), false, false),
            [After(s(12)), After(s(12)), AfterOutage(s(12)), GiveUp]
        );
        assert_eq!(decisions(&busy(Some(3600)), false, false), [GiveUp]);
        assert_eq!(decisions(&busy(Some(35)), false, true), [FallBack]);
    }

    #[test]
    fn a_call_that_is_paid_for_is_made_twice_at_most() {
        for error in [LlmError::Interrupted, busy(None)] {
            assert_eq!(
                decisions(&error, true, false),
                [Retry::After(FIRST_PAUSE), Retry::GiveUp]
            );
        }
        assert_eq!(
            decisions(&LlmError::Key(String::new()), false, true),
            [Retry::GiveUp]
        );
    }
}
