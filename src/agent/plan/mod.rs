//! The loop's next step, from the stored turns alone. That is all there is to resuming a run.

use super::action::{Action, Allowance};
use super::turn::{Exchange, Turn, Verdict, exchanges};
use crate::config::{Config, Limit};
use crate::limits;
use crate::meter::Purpose;
use crate::protocol::{Digest, Finish, Status, StatusChange};

const KEPT: &str = "The draft is kept: send another message to go on.";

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
    End(StatusChange),
}

/// `turns` starts with the user's message. `head` is the tree of the project's head version.
pub fn next(turns: &[Turn], head: &Digest, config: &Config) -> Next {
    let all = exchanges(turns);
    let turn = all.len();
    let Some(last) = all.last() else { return ask(&all, config) };
    if last.reply.finish == Finish::Refusal {
        return fail("model_refused", "The model declined the request. Word it differently, or choose another model.");
    }
    let index = last.outcomes.len();
    if let Some(call) = last.reply.calls.get(index) {
        return over_limit(&all, &call.action, config).unwrap_or_else(|| Next::Act {
            turn,
            index,
            action: call.action.clone(),
        });
    }

    let reports: Vec<_> = all.iter().filter(|exchange| exchange.report.is_some()).collect();
    if let Some(report) = last.report {
        let spent = reports.len() > config.checks.repairs as usize;
        return if spent { checks_failed("checks_failed", report) } else { ask(&all, config) };
    }
    if last.was_cut() {
        let spent = all.iter().filter(|exchange| exchange.was_cut()).count() >= limits::CUT_REPLIES;
        return if spent { output_limit() } else { ask(&all, config) };
    }
    let refused = |exchange: &Exchange<'_>| {
        exchange.has(Verdict::Refused) || exchange.has(Verdict::Protected) && !exchange.has(Verdict::Accepted)
    };
    if all.iter().rev().take_while(|exchange| refused(exchange) && exchange.before == exchange.after).count()
        >= limits::FRUITLESS_REPLIES
    {
        return edit_refused(last);
    }
    // A model that calls tools natively waits for their results before it goes on.
    if refused(last) || last.reply.calls.iter().any(|call| call.id.is_some() || call.action.asks()) {
        return ask(&all, config);
    }

    // The model has finished. What went wrong since it last changed something is still wrong.
    let edited = |exchange: &Exchange<'_>| exchange.has(Verdict::Accepted) || exchange.before != exchange.after;
    let worked = all.iter().any(edited);
    for exchange in all.iter().rev() {
        match exchange.report {
            Some(report) if exchange.after == last.after => {
                let tried = all.iter().rev().take_while(|later| later.report.is_none()).any(edited);
                return checks_failed(if tried { "no_progress" } else { "checks_failed" }, report);
            }
            _ if exchange.was_cut() => return output_limit(),
            _ if exchange.has(Verdict::Refused) || exchange.has(Verdict::Protected) && !worked => {
                return edit_refused(exchange);
            }
            _ if edited(exchange) => break,
            _ => {}
        }
    }
    if let Some(Exchange { report: Some(report), .. }) = reports.iter().find(|failed| failed.after == last.after) {
        return checks_failed("no_progress", report);
    }
    let done = last.reply.calls.iter().any(|call| call.action == Action::Done);
    if (worked || done) && last.after != head {
        Next::Check { turn }
    } else {
        Next::End(StatusChange::because(Status::Succeeded, "no_changes"))
    }
}

fn ask(all: &[Exchange<'_>], config: &Config) -> Next {
    if config.limits.turns_per_run.reached(all.len()) {
        return fail(
            "turn_limit",
            format!("The model had not finished after {} turns (limits.turns_per_run). {KEPT}", all.len()),
        );
    }
    let purpose = if all.iter().any(|exchange| exchange.report.is_some()) { Purpose::Repair } else { Purpose::Work };
    Next::Ask { turn: all.len() + 1, purpose }
}

fn over_limit(all: &[Exchange<'_>], action: &Action, config: &Config) -> Option<Next> {
    let allowance = action.allowance()?;
    let used = |exchange: &Exchange<'_>| {
        exchange.results().filter(|(call, _)| call.action.allowance() == Some(allowance)).count()
    };
    let (in_turn, in_run) = (all.last().map_or(0, used), all.iter().map(used).sum());
    let check = |limit: Limit, used, setting: &str| {
        limit.reached(used).then(|| {
            fail("tool_limit", format!("The model asked for more than {used} calls (limits.{setting}). {KEPT}"))
        })
    };
    match allowance {
        Allowance::Files => check(config.limits.file_calls_per_run, in_run, "file_calls_per_run"),
        Allowance::Tools => check(config.limits.tool_calls_per_turn, in_turn, "tool_calls_per_turn")
            .or_else(|| check(config.limits.tool_calls_per_run, in_run, "tool_calls_per_run")),
    }
}

fn checks_failed(reason: &str, report: &str) -> Next {
    fail(reason, format!("The app fails its checks, and the model did not mend it. {KEPT}\n{report}"))
}

fn output_limit() -> Next {
    fail(
        "output_limit",
        format!(
            "The model's reply was cut off by its output limit. Ask for less at a time, or raise output_tokens. {KEPT}"
        ),
    )
}

fn edit_refused(exchange: &Exchange<'_>) -> Next {
    let refusal =
        exchange.outcomes.iter().find(|outcome| matches!(outcome.verdict, Verdict::Refused | Verdict::Protected));
    let why = refusal.map(|outcome| outcome.in_full()).unwrap_or_default();
    fail("edit_refused", format!("A change was refused, and the model did not find another way. {KEPT}\n{why}"))
}

fn fail(reason: &str, error: impl ToString) -> Next {
    Next::End(StatusChange::failed(reason, error))
}

#[cfg(test)]
mod tests;
