//! Decides the loop's next step from the stored turns alone. That is all there is to resuming a
//! run.

mod missed_edits;
#[cfg(test)]
mod tests;

use self::missed_edits::MissedEdit;
use super::error::CHANGES_ARE_KEPT;
use super::tools::{Action, Allowance};
use super::turn::{self, Exchange, Turn, Verdict};
use crate::config::Config;
use crate::limits;
use crate::meter::CallPurpose;
use crate::protocol::ids::Digest;
use crate::protocol::log::{Status, StatusChange};
use crate::protocol::models::FinishReason;
use crate::protocol::projects::ProjectPath;

/// A step of the loop. Turns are numbered from 1, and a reply's calls from 0.
#[derive(Debug, PartialEq)]
pub enum Next {
    /// Ask the model for reply number `turn`.
    Ask { turn: usize, purpose: CallPurpose },
    /// Carry out one of that reply's calls.
    Act {
        turn: usize,
        index: usize,
        action: Action,
    },
    /// Check the draft, since the model has finished.
    Check { turn: usize },
    /// Tell the model of an edit that it left undone, and ask again.
    Remind(String),
    /// End the run with this status.
    End(StatusChange),
}

/// Returns the step that follows `turns`, which start with the user's message.
///
/// `head` is the digest of the project's files, and `has_version` says whether those are a version
/// or still the template.
pub fn next(turns: &[Turn], head: &Digest, has_version: bool, config: &Config) -> Next {
    let exchanges = turn::exchanges(turns);
    let turn = exchanges.len();
    let Some(last) = exchanges.last() else {
        return ask(&exchanges, config);
    };

    if last.reply.finish == FinishReason::Refusal {
        let message =
            "The model declined the request. Word it differently, or choose another model.";
        return fail("model_refused", message);
    }

    if let Some(call) = last.pending_calls().first() {
        if let Some(failure) = check_call_limits(&exchanges, &call.action, config) {
            return failure;
        }
        return Next::Act {
            turn,
            index: last.outcomes.len(),
            action: call.action.clone(),
        };
    }

    if let Some(report) = last.report {
        if turn::count_reports(&exchanges) > config.checks.repairs as usize {
            return fail_checks("checks_failed", report);
        }
        return ask(&exchanges, config);
    }

    if last.was_cut() {
        let cut_replies = exchanges
            .iter()
            .filter(|exchange| exchange.was_cut())
            .count();
        if cut_replies >= limits::CUT_REPLIES {
            return fail_output_limit(&exchanges);
        }
        return ask(&exchanges, config);
    }

    let missed = missed_edits::find(&exchanges);
    if let Some(latest) = missed.last()
        && count_fruitless_replies(&exchanges) >= limits::NO_PROGRESS_REPLIES
    {
        return fail_missed_edit(latest, &exchanges);
    }

    // A model that calls tools waits for their results before it goes on.
    let awaits_results = last.reply.printed_call
        || last
            .reply
            .calls
            .iter()
            .any(|call| call.id.is_some() || call.action.expects_answer());
    let has_just_missed = missed.iter().any(|edit| edit.turn == turn);
    if awaits_results || has_just_missed || last.reminder.is_some() {
        return ask(&exchanges, config);
    }

    remind_or_fail(&exchanges, &missed).unwrap_or_else(|| conclude(&exchanges, head, has_version))
}

/// Decides what to do when the model has finished with edits left undone. Returns `None` if there
/// are none.
fn remind_or_fail(exchanges: &[Exchange<'_>], missed: &[MissedEdit<'_>]) -> Option<Next> {
    let latest = missed.last()?;
    let since = &exchanges[latest.turn..];
    let paths: Vec<_> = missed
        .iter()
        .filter_map(|edit| edit.path.as_ref())
        .map(ProjectPath::as_str)
        .collect();

    // A model that went on with other files may have forgotten this one, or done without it. Only
    // it can say which, so it is asked once.
    let went_on = !paths.is_empty() && since.iter().any(Exchange::edited);
    let was_reminded = since.iter().any(|exchange| exchange.reminder.is_some());
    if !went_on || was_reminded {
        return Some(fail_missed_edit(latest, exchanges));
    }

    let paths = paths.join(", ");
    Some(Next::Remind(format!(
        "Your change to {paths} was never made. Make it now or, if the app does not need it, \
         reply with <done/>."
    )))
}

/// Decides what to do when the model has finished with nothing left undone.
fn conclude(exchanges: &[Exchange<'_>], head: &Digest, has_version: bool) -> Next {
    let turn = exchanges.len();
    let last = &exchanges[turn - 1];

    // A draft that has failed the checks once would only fail them again.
    if let Some(index) = exchanges
        .iter()
        .rposition(|exchange| exchange.failed_checks_on(last.after))
    {
        let tried_to_fix = exchanges[index + 1..].iter().any(Exchange::edited);
        let reason = if tried_to_fix {
            "no_progress"
        } else {
            "checks_failed"
        };
        return fail_checks(reason, exchanges[index].report.unwrap_or_default());
    }

    let has_edited = exchanges.iter().any(Exchange::edited);
    if last.after != head && (has_edited || last.says_done() || !has_version) {
        return Next::Check { turn };
    }
    if !has_edited && exchanges.iter().any(Exchange::was_cut) {
        return fail_output_limit(exchanges);
    }

    let is_empty = |exchange: &Exchange<'_>| {
        exchange.reply.calls.is_empty() && exchange.reply.prose.is_empty()
    };
    if exchanges.iter().all(is_empty) {
        let message = "The model's reply was empty. Try again, or choose another model.";
        return fail("model_error", message);
    }

    Next::End(StatusChange::with_reason(Status::Succeeded, "no_changes"))
}

/// Asks for the next reply, unless the run has had all the turns that it may.
fn ask(exchanges: &[Exchange<'_>], config: &Config) -> Next {
    let turns = exchanges.len();
    if config.limits.turns_per_run.is_reached(turns) {
        let message = format!(
            "The model had not finished after {turns} turns (limits.turns_per_run). \
             {CHANGES_ARE_KEPT}"
        );
        return fail("turn_limit", message);
    }

    Next::Ask {
        turn: turns + 1,
        purpose: purpose_of_next_reply(exchanges),
    }
}

/// Returns what the next reply is billed as: once the checks have failed, all is repair.
pub fn purpose_of_next_reply(exchanges: &[Exchange<'_>]) -> CallPurpose {
    if turn::count_reports(exchanges) > 0 {
        CallPurpose::Repair
    } else {
        CallPurpose::Work
    }
}

/// Counts the latest replies in a row that had an edit refused and changed nothing.
fn count_fruitless_replies(exchanges: &[Exchange<'_>]) -> usize {
    let has_edited = exchanges.iter().any(Exchange::edited);
    let is_fruitless = |exchange: &&Exchange<'_>| {
        let was_refused =
            exchange.has(Verdict::Refused) || (exchange.has(Verdict::Protected) && !has_edited);
        was_refused && exchange.before == exchange.after
    };

    exchanges.iter().rev().take_while(is_fruitless).count()
}

/// Returns the run's failure if carrying out `action` would pass a limit on calls.
fn check_call_limits(exchanges: &[Exchange<'_>], action: &Action, config: &Config) -> Option<Next> {
    let allowance = action.allowance()?;
    let count_calls = |exchange: &Exchange<'_>| {
        exchange
            .results()
            .filter(|(call, _)| call.action.allowance() == Some(allowance))
            .count()
    };
    let in_turn = exchanges.last().map_or(0, count_calls);
    let in_run = exchanges.iter().map(count_calls).sum();

    let limits = &config.limits;
    let (used, setting) = match allowance {
        Allowance::Files if limits.file_calls_per_run.is_reached(in_run) => {
            (in_run, "file_calls_per_run")
        }
        Allowance::Tools if limits.tool_calls_per_turn.is_reached(in_turn) => {
            (in_turn, "tool_calls_per_turn")
        }
        Allowance::Tools if limits.tool_calls_per_run.is_reached(in_run) => {
            (in_run, "tool_calls_per_run")
        }
        Allowance::Files | Allowance::Tools => return None,
    };

    let message = format!(
        "The model asked for more than {used} calls (limits.{setting}). {CHANGES_ARE_KEPT}"
    );
    Some(fail("tool_limit", message))
}

fn fail_missed_edit(edit: &MissedEdit<'_>, exchanges: &[Exchange<'_>]) -> Next {
    if edit.was_cut {
        return fail_output_limit(exchanges);
    }

    let notes = edit.outcome.notes.join("\n");
    let message = format!(
        "A change was refused, and the model did not find another way. {CHANGES_ARE_KEPT}\n{notes}"
    );
    fail("edit_refused", message)
}

fn fail_checks(reason: &str, report: &str) -> Next {
    let message = format!(
        "The app fails its checks, and the model did not fix it. {CHANGES_ARE_KEPT}\n{report}"
    );
    fail(reason, message)
}

fn fail_output_limit(exchanges: &[Exchange<'_>]) -> Next {
    let last_cut = exchanges.iter().rfind(|exchange| exchange.was_cut());
    let cause = if last_cut.is_some_and(|exchange| exchange.reply.looped) {
        "The model repeated itself without end, and was stopped. Ask for less at a time, or choose \
         another model."
    } else if last_cut.is_some_and(|exchange| exchange.reply.finish == FinishReason::BadCall) {
        "The provider could not read the model's tool calls. Ask for less at a time, or set the \
         model's edits to tags."
    } else {
        "The model's reply was cut off by its output limit. Ask for less at a time, or raise \
         output_tokens."
    };

    fail("output_limit", format!("{cause} {CHANGES_ARE_KEPT}"))
}

fn fail(reason: &str, message: impl ToString) -> Next {
    Next::End(StatusChange::failed(reason, message))
}
