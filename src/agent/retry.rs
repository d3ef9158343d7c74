//! What to do after a model call has failed.

use std::time::Duration;

use crate::limits;
use crate::llm::LlmError;

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);
/// A provider that asks for more than this has an outage, as far as a waiting user is concerned.
const SHORT_WAIT: Duration = Duration::from_secs(30);

#[derive(Debug, PartialEq)]
pub enum Course {
    Again(Duration),
    /// The same, in an outage.
    Wait(Duration),
    FallBack,
    GiveUp,
}

/// The failures of one turn on one model.
#[derive(Default)]
pub struct Tries {
    turned_away: u32,
    cut: u32,
}

impl Tries {
    /// `paid` says that the failed call had output. `patience` is what is left of the wait for an outage.
    pub fn after(
        &mut self,
        error: &LlmError,
        paid: bool,
        has_fallback: bool,
        patience: Duration,
    ) -> Course {
        let last_resort = if has_fallback {
            Course::FallBack
        } else {
            Course::GiveUp
        };

        let asked = match error {
            LlmError::Busy { retry_after, .. } if !paid => *retry_after,
            LlmError::Unreachable(_) => None,
            LlmError::Cut | LlmError::Busy { .. } => {
                self.cut += 1;
                return if self.cut < limits::CUT_ATTEMPTS {
                    Course::Again(FIRST_PAUSE)
                } else {
                    last_resort
                };
            }
            LlmError::Credit(_) => return last_resort,
            _ => return Course::GiveUp,
        };

        let own = (FIRST_PAUSE * 2u32.pow(self.turned_away.min(8))).min(LONGEST_PAUSE);
        self.turned_away += 1;
        let pause = asked.unwrap_or_default().max(own);
        if self.turned_away < limits::MODEL_ATTEMPTS && pause <= SHORT_WAIT {
            Course::Again(pause)
        } else if has_fallback || pause > patience {
            last_resort
        } else {
            Course::Wait(pause)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn courses(error: &LlmError, paid: bool, has_fallback: bool) -> Vec<Course> {
        let mut tries = Tries::default();
        let mut patience = Duration::from_secs(40);
        let mut all = Vec::new();

        loop {
            all.push(tries.after(error, paid, has_fallback, patience));
            let Some(Course::Again(pause) | Course::Wait(pause)) = all.last() else {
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
        use Course::*;
        let s = Duration::from_secs;
        assert_eq!(
            courses(&busy(None), false, false),
            [
                Again(s(1) / 2),
                Again(s(1)),
                Wait(s(2)),
                Wait(s(4)),
                Wait(s(8)),
                Wait(s(15)),
                GiveUp
            ]
        );
        assert_eq!(
            courses(&busy(Some(12)), false, false),
            [Again(s(12)), Again(s(12)), Wait(s(12)), GiveUp]
        );
        assert_eq!(courses(&busy(Some(3600)), false, false), [GiveUp]);
        assert_eq!(courses(&busy(Some(35)), false, true), [FallBack]);
    }

    #[test]
    fn a_call_that_is_paid_for_is_made_twice_at_most() {
        for error in [LlmError::Cut, busy(None)] {
            assert_eq!(
                courses(&error, true, false),
                [Course::Again(FIRST_PAUSE), Course::GiveUp]
            );
        }
        assert_eq!(
            courses(&LlmError::Key(String::new()), false, true),
            [Course::GiveUp]
        );
    }
}
