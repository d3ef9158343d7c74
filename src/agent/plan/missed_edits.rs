//! Finds the edits that a run has left undone.

use crate::agent::tools::Action;
use crate::agent::turn::{Exchange, Outcome, Verdict};
use crate::protocol::projects::ProjectPath;
use crate::toolchain::PACKAGE_JSON;

/// An edit that was refused or cut off, and that the model has not made up for.
pub struct MissedEdit<'a> {
    /// The file that a later edit must change to make up for it. It is `None` where there is no
    /// such file, as for a bad path or a package, and then any later edit will do.
    pub path: Option<ProjectPath>,
    pub outcome: &'a Outcome,
    pub was_cut: bool,
    /// The number of the reply that asked for it.
    pub turn: usize,
}

/// Returns the missed edits, oldest first.
pub fn find<'a>(exchanges: &'a [Exchange<'_>]) -> Vec<MissedEdit<'a>> {
    let has_edited = exchanges.iter().any(Exchange::edited);
    let mut missed: Vec<MissedEdit<'_>> = Vec::new();
    let mut last_reminded_turn = 0;

    for (turn, exchange) in (1..).zip(exchanges) {
        if exchange.edited() {
            missed.retain(|edit| edit.path.is_some());
        }
        // By going on after a reminder, the model says that the app does not need those edits.
        if exchange.edited() || exchange.says_done() {
            missed.retain(|edit| edit.turn > last_reminded_turn);
        }

        for (call, outcome) in exchange.results() {
            let path = call
                .action
                .edited_path()
                .and_then(|path| ProjectPath::new(path).ok());
            if path.is_some() {
                missed.retain(|edit| edit.path != path);
            }

            // A protected file matters only if the run has changed nothing else.
            let is_missed = outcome.verdict == Verdict::Refused
                || (outcome.verdict == Verdict::Protected && !has_edited);
            if is_missed {
                missed.push(MissedEdit {
                    // A package.json is saved without the package that was refused.
                    path: path.filter(|path| path.as_str() != PACKAGE_JSON),
                    outcome,
                    was_cut: matches!(call.action, Action::Cut { .. }),
                    turn,
                });
            }
        }

        if exchange.reminder.is_some() {
            last_reminded_turn = turn;
        }
    }

    missed
}
