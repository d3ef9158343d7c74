//! The loop's next step, from the stored turns alone. That is all there is to resuming a run.

use super::KEPT;
use super::action::{Action, Allowance};
use super::turn::{Exchange, Outcome, Turn, Verdict, exchanges};
use crate::config::{Config, Limit};
use crate::limits;
use crate::meter::Purpose;
use crate::protocol::ids::Digest;
use crate::protocol::log::{Status, StatusChange};
use crate::protocol::models::Finish;
use crate::protocol::projects::ProjectPath;
use crate::toolchain::PACKAGE_JSON;

#[derive(Debug, PartialEq)]
pub enum Next {
    /// Ask the model for reply number `turn`, from 1.
    Ask {
        turn: usize,
        purpose: Purpose,
    },
    /// Carry out that reply's call number `index`, from 0.
    Act {
        turn: usize,
        index: usize,
        action: Action,
    },
    Check {
        turn: usize,
    },
    /// Tell the model of an edit that it left undone, and ask again.
    Remind(String),
    End(StatusChange),
}

/// What a run has left undone: an edit that was refused or cut off, and not made up for.
struct Gap<'a> {
    /// None where no later edit of the same file could close it, as for a bad path or a package.
    path: Option<ProjectPath>,
    outcome: &'a Outcome,
    cut: bool,
    turn: usize,
}

/// `turns` starts with the user's message. `head` is the project's head tree, and `built` whether it is a version.
pub fn next(turns: &[Turn], head: &Digest, built: bool, config: &Config) -> Next {
    let all = exchanges(turns);
    let turn = all.len();
    let Some(last) = all.last() else {
        return ask(&all, config);
    };

    if last.reply.finish == Finish::Refusal {
        return fail(
            "model_refused",
            "The model declined the request. Word it differently, or choose another model.",
        );
    }

    let index = last.outcomes.len();
    if let Some(call) = last.reply.calls.get(index) {
        return over_limit(&all, &call.action, config).unwrap_or_else(|| Next::Act {
            turn,
            index,
            action: call.action.clone(),
        });
    }

    if let Some(report) = last.report {
        let spent = all
            .iter()
            .filter(|exchange| exchange.report.is_some())
            .count()
            > config.checks.repairs as usize;
        return if spent {
            checks_failed("checks_failed", report)
        } else {
            ask(&all, config)
        };
    }

    if last.was_cut() {
        let spent = all.iter().filter(|exchange| exchange.was_cut()).count() >= limits::CUT_REPLIES;
        return if spent {
            output_limit(&all)
        } else {
            ask(&all, config)
        };
    }

    let gaps = gaps(&all);
    let worked = all.iter().any(Exchange::edited);
    let refused = |exchange: &&Exchange<'_>| {
        exchange.has(Verdict::Refused) || exchange.has(Verdict::Protected) && !worked
    };
    let fruitless = all
        .iter()
        .rev()
        .take_while(refused)
        .take_while(|exchange| exchange.before == exchange.after)
        .count();

    if let Some(gap) = gaps
        .last()
        .filter(|_| fruitless >= limits::FRUITLESS_REPLIES)
    {
        return gap.failure(&all);
    }

    // A model that calls tools natively waits for their results before it goes on.
    let waits = last
        .reply
        .calls
        .iter()
        .any(|call| call.id.is_some() || call.action.asks());
    if waits || last.reminder.is_some() || gaps.iter().any(|gap| gap.turn == turn) {
        return ask(&all, config);
    }

    conclude(&all, &gaps, head, built)
}

/// The model has finished.
fn conclude(all: &[Exchange<'_>], gaps: &[Gap<'_>], head: &Digest, built: bool) -> Next {
    let turn = all.len();
    let last = &all[all.len() - 1];

    if let Some(gap) = gaps.last() {
        // It went on with other files, and may have forgotten this one or done without it. Only it can say which.
        let paths: Vec<_> = gaps
            .iter()
            .filter_map(|gap| gap.path.as_ref())
            .map(ProjectPath::as_str)
            .collect();
        let moved_on = !paths.is_empty() && all[gap.turn..].iter().any(Exchange::edited);
        if !moved_on
            || all[gap.turn..]
                .iter()
                .any(|exchange| exchange.reminder.is_some())
        {
            return gap.failure(all);
        }

        let paths = paths.join(", ");
        return Next::Remind(format!(
            "Your change to {paths} was never made. Make it now or, if the app does not need it, reply with <done/>."
        ));
    }

    if let Some(failed) = all.iter().rposition(|exchange| {
        exchange.report.is_some() && [exchange.written, exchange.after].contains(&last.after)
    }) {
        let reason = if all[failed + 1..].iter().any(Exchange::edited) {
            "no_progress"
        } else {
            "checks_failed"
        };
        return checks_failed(reason, all[failed].report.unwrap_or_default());
    }

    let worked = all.iter().any(Exchange::edited);
    if (worked || last.says_done() || !built) && last.after != head {
        Next::Check { turn }
    } else if !worked && all.iter().any(Exchange::was_cut) {
        output_limit(all)
    } else if all
        .iter()
        .all(|exchange| exchange.reply.calls.is_empty() && exchange.reply.prose.is_empty())
    {
        fail(
            "model_error",
            "The model's reply was empty. Try again, or choose another model.",
        )
    } else {
        Next::End(StatusChange::because(Status::Succeeded, "no_changes"))
    }
}

fn gaps<'a>(all: &'a [Exchange<'_>]) -> Vec<Gap<'a>> {
    let mut gaps = Vec::<Gap<'_>>::new();
    let mut reminded = 0;
    let worked = all.iter().any(Exchange::edited);

    for (turn, exchange) in (1..).zip(all) {
        if exchange.edited() {
            gaps.retain(|gap| gap.path.is_some());
        }
        if exchange.edited() || exchange.says_done() {
            gaps.retain(|gap| gap.turn > reminded);
        }

        for (call, outcome) in exchange.results() {
            let path = call
                .action
                .edited_path()
                .and_then(|path| ProjectPath::new(path).ok());
            gaps.retain(|gap| path.is_none() || gap.path != path);

            if outcome.verdict == Verdict::Refused
                || outcome.verdict == Verdict::Protected && !worked
            {
                // A package.json is saved without the package that was refused.
                let path = path.filter(|path| path.as_str() != PACKAGE_JSON);
                gaps.push(Gap {
                    path,
                    outcome,
                    cut: matches!(call.action, Action::Cut { .. }),
                    turn,
                });
            }
        }

        if exchange.reminder.is_some() {
            reminded = turn;
        }
    }

    gaps
}

impl Gap<'_> {
    fn failure(&self, all: &[Exchange<'_>]) -> Next {
        if self.cut {
            return output_limit(all);
        }
        fail(
            "edit_refused",
            format!(
                "A change was refused, and the model did not find another way. {KEPT}\n{}",
                self.outcome.notes.join("\n")
            ),
        )
    }
}

fn ask(all: &[Exchange<'_>], config: &Config) -> Next {
    if config.limits.turns_per_run.reached(all.len()) {
        return fail(
            "turn_limit",
            format!(
                "The model had not finished after {} turns (limits.turns_per_run). {KEPT}",
                all.len()
            ),
        );
    }

    let purpose = if all.iter().any(|exchange| exchange.report.is_some()) {
        Purpose::Repair
    } else {
        Purpose::Work
    };

    Next::Ask {
        turn: all.len() + 1,
        purpose,
    }
}

fn over_limit(all: &[Exchange<'_>], action: &Action, config: &Config) -> Option<Next> {
    let allowance = action.allowance()?;
    let used = |exchange: &Exchange<'_>| {
        exchange
            .results()
            .filter(|(call, _)| call.action.allowance() == Some(allowance))
            .count()
    };
    let in_turn = all.last().map_or(0, used);
    let in_run = all.iter().map(used).sum();
    let check = |limit: Limit, used, setting: &str| {
        limit.reached(used).then(|| {
            fail(
                "tool_limit",
                format!("The model asked for more than {used} calls (limits.{setting}). {KEPT}"),
            )
        })
    };

    match allowance {
        Allowance::Files => check(
            config.limits.file_calls_per_run,
            in_run,
            "file_calls_per_run",
        ),
        Allowance::Tools => check(
            config.limits.tool_calls_per_turn,
            in_turn,
            "tool_calls_per_turn",
        )
        .or_else(|| {
            check(
                config.limits.tool_calls_per_run,
                in_run,
                "tool_calls_per_run",
            )
        }),
    }
}

fn checks_failed(reason: &str, report: &str) -> Next {
    fail(
        reason,
        format!("The app fails its checks, and the model did not mend it. {KEPT}\n{report}"),
    )
}

fn output_limit(all: &[Exchange<'_>]) -> Next {
    if all
        .iter()
        .rfind(|exchange| exchange.was_cut())
        .is_some_and(|exchange| exchange.reply.looped)
    {
        return fail(
            "output_limit",
            format!(
                "The model repeated itself without end, and was stopped. Ask for less at a time, or choose another model. {KEPT}"
            ),
        );
    }
    fail(
        "output_limit",
        format!(
            "The model's reply was cut off by its output limit. Ask for less at a time, or raise output_tokens. {KEPT}"
        ),
    )
}

fn fail(reason: &str, error: impl ToString) -> Next {
    Next::End(StatusChange::failed(reason, error))
}

#[cfg(test)]
mod tests;
