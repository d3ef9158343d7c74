//! Checks the step that follows each history of turns.

use super::*;
use crate::agent::tools::delete_file::DeleteFile;
use crate::agent::tools::read_file::ReadFile;
use crate::agent::tools::run_command;
use crate::agent::turn::{Call, Outcome, Record, Reply};

/// Builds turns from a history, which has a word for each reply and a letter for each call.
///
/// | Letter | Call |
/// |---|---|
/// | `w` | Writes something new to the usual file |
/// | `s` | Writes the same again |
/// | `u` | Undoes the last write |
/// | `o` | Writes another file |
/// | `x` | Is refused |
/// | `p` | Is to a protected file |
/// | `m` | Is cut off |
/// | `r` | Reads |
/// | `c` | Runs a command |
/// | `?` | Is a command that has not run yet |
/// | `d` | Says that it is done |
///
/// A capital letter is a native call, and `-` is no call. `!` marks a reply that was cut off, `N` a
/// reminder after it, and `F` a failed check after it.
fn turns_from(history: &str) -> Vec<Turn> {
    let mut turns = Vec::new();
    let mut push = |record, edits| {
        turns.push(Turn {
            record,
            draft: draft_after(edits),
        })
    };

    let mut edits = 0;
    push(
        Record::Message {
            content: String::new(),
        },
        edits,
    );

    for word in history.split_whitespace() {
        let letters = word.replace(['!', 'F', 'N', '-'], "");
        push(Record::Reply(reply(&letters, word.contains('!'))), edits);

        for letter in letters.to_lowercase().replace('?', "").chars() {
            match letter {
                'w' | 'o' => edits += 1,
                'u' => edits -= 1,
                _ => {}
            }
            push(Record::Outcome(Outcome::new(verdict(letter), "")), edits);
        }

        if word.contains('N') {
            push(
                Record::Reminder {
                    text: String::new(),
                },
                edits,
            );
        }
        if word.contains('F') {
            push(
                Record::Report {
                    text: String::new(),
                    usable: false,
                },
                edits,
            );
        }
    }

    turns
}

fn draft_after(edits: i32) -> Digest {
    Digest::of(edits.to_string())
}

fn reply(letters: &str, was_cut: bool) -> Reply {
    Reply {
        blocks: Vec::new(),
        finish: if was_cut {
            FinishReason::Length
        } else {
            FinishReason::Stop
        },
        prose: "Words".into(),
        calls: letters.chars().map(call).collect(),
        model: None,
        prompt: None,
        looped: false,
        printed_call: false,
    }
}

fn call(letter: char) -> Call {
    let action = match letter.to_ascii_lowercase() {
        'r' => Action::Read(ReadFile {
            path: String::new(),
            line: None,
        }),
        'c' | '?' => run_command::from_command_line("ls"),
        'd' => Action::Done,
        'm' => Action::Cut {
            path: Some("a".into()),
        },
        'o' => DeleteFile::action("other"),
        'p' => DeleteFile::action("protected"),
        _ => DeleteFile::action("a"),
    };

    Call {
        id: letter.is_uppercase().then(String::new),
        action,
    }
}

fn verdict(letter: char) -> Verdict {
    match letter {
        'w' | 'o' | 's' | 'u' => Verdict::Accepted,
        'x' | 'm' => Verdict::Refused,
        'p' => Verdict::Protected,
        _ => Verdict::Answered,
    }
}

/// Names the step that follows `history`.
fn after(history: &str) -> String {
    match next(
        &turns_from(history),
        &draft_after(0),
        true,
        &Config::default(),
    ) {
        Next::Ask {
            purpose: CallPurpose::Work,
            ..
        } => "ask".into(),
        Next::Ask {
            purpose: CallPurpose::Repair,
            ..
        } => "repair".into(),
        Next::Act { index, .. } => format!("act {index}"),
        Next::Remind(_) => "remind".into(),
        Next::Check { .. } => "check".into(),
        Next::End(change) => format!("{} {}", change.status.as_str(), change.reason.unwrap()),
    }
}

fn assert_all(cases: &[(&str, &str)]) {
    for (history, expected) in cases {
        assert_eq!(after(history), *expected, "after `{history}`");
    }
}

#[test]
fn a_run_goes_on_while_the_model_waits_for_answers() {
    assert_all(&[
        ("", "ask"),
        ("ww?", "act 2"),
        ("wr", "ask"),
        ("W", "ask"),
        ("w", "check"),
        ("wp", "check"),
        ("W W -", "check"),
        ("wc -", "check"),
    ]);
}

#[test]
fn a_reply_without_actions_succeeds_only_if_nothing_is_left_undone() {
    assert_all(&[
        ("-", "succeeded no_changes"),
        ("r d", "succeeded no_changes"),
        ("s", "succeeded no_changes"),
        ("wx", "ask"),
        ("wx -", "failed edit_refused"),
        ("wx r d", "failed edit_refused"),
        ("wx w", "check"),
        ("p", "ask"),
        ("p -", "failed edit_refused"),
        ("W P -", "check"),
        ("wm! -", "failed output_limit"),
        ("wm! d", "failed output_limit"),
        ("wm! w", "check"),
        ("w! -", "check"),
        ("-! -", "failed output_limit"),
        ("XW -", "check"),
        ("W P P P -", "check"),
        ("m! o", "remind"),
        ("x o", "remind"),
        ("m! oN", "ask"),
        ("m! oN -", "failed output_limit"),
        ("m! oN w", "check"),
        ("x oN d", "check"),
        ("wF -", "failed checks_failed"),
    ]);
}

#[test]
fn repairs_are_bounded_and_stop_when_nothing_changes() {
    assert_all(&[
        ("wF", "repair"),
        ("wF w", "check"),
        ("wF s", "failed no_progress"),
        ("wF wF u", "failed no_progress"),
        ("wF wF", "repair"),
        ("wF wF wF", "failed checks_failed"),
        ("x x", "ask"),
        ("x x x", "failed edit_refused"),
        ("wx sx sx sx", "failed edit_refused"),
        ("w! w! w!", "failed output_limit"),
    ]);
}

#[test]
fn running_into_a_limit_is_failure_and_file_calls_count_apart() {
    let times = |word: &str, count| word.repeat(count);
    assert_all(&[
        (&format!("{}{}?", times("rw", 20), times("c", 11)), "act 51"),
        (&format!("{}?", times("c", 12)), "failed tool_limit"),
        (&format!("{}?", times("c ", 23)), "act 0"),
        (&format!("{}?", times("c ", 24)), "failed tool_limit"),
        (&times("wr ", 49), "ask"),
        (&times("wr ", 50), "failed turn_limit"),
    ]);
}
