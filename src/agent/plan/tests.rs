//! How each history goes on, or ends.

use super::*;
use crate::agent::turn::{Call, Outcome, Piece, Reply};

/// One word for each reply, of one letter for each call:
/// `w` writes something new, `s` writes the same again, `u` undoes the last write, `x` is refused, `p` is protected,
/// `r` reads, `c` runs a command, `d` is done, `?` is a command not yet run, and `-` is no call.
/// All edits are to one file but `o`, which writes another. `m` is cut off, and `N` marks a reminder.
/// A capital is a native call. `!` marks a cut reply, and `F` a failed check after it.
fn after(history: &str) -> String {
    let mut draft = 0;
    let digest = |draft: i32| Digest::of(draft.to_string());
    let mut turns = vec![Turn {
        piece: Piece::Message {
            content: String::new(),
        },
        draft: digest(0),
    }];

    for word in history.split_whitespace() {
        let letters = || word.chars().filter(|letter| !"!FN-".contains(*letter));
        let call = |letter: char| Call {
            id: letter.is_uppercase().then(String::new),
            action: match letter.to_ascii_lowercase() {
                'r' => Action::Read {
                    path: String::new(),
                    line: None,
                },
                'c' | '?' => Action::Command {
                    line: String::new(),
                },
                'd' => Action::Done,
                'm' => Action::Cut {
                    path: Some("a".into()),
                },
                'o' => Action::Delete {
                    path: "other".into(),
                },
                'p' => Action::Delete {
                    path: "protected".into(),
                },
                _ => Action::Delete { path: "a".into() },
            },
        };

        let finish = if word.contains('!') {
            Finish::Length
        } else {
            Finish::Stop
        };

        let reply = Reply {
            blocks: Vec::new(),
            finish,
            prose: "Words".into(),
            calls: letters().map(call).collect(),
            model: None,
            looped: false,
        };

        turns.push(Turn {
            piece: Piece::Reply(reply),
            draft: digest(draft),
        });

        for letter in letters()
            .filter(|letter| *letter != '?')
            .map(|letter| letter.to_ascii_lowercase())
        {
            draft += i32::from(matches!(letter, 'w' | 'o')) - i32::from(letter == 'u');
            let verdict = match letter {
                'w' | 'o' | 's' | 'u' => Verdict::Accepted,
                'x' | 'm' => Verdict::Refused,
                'p' => Verdict::Protected,
                _ => Verdict::Answered,
            };

            turns.push(Turn {
                piece: Piece::Outcome(Outcome::new(verdict, "")),
                draft: digest(draft),
            });
        }

        turns.extend(word.contains('N').then(|| Turn {
            piece: Piece::Reminder {
                text: String::new(),
            },
            draft: digest(draft),
        }));

        turns.extend(word.contains('F').then(|| Turn {
            piece: Piece::Report {
                text: String::new(),
                usable: false,
            },
            draft: digest(draft),
        }));
    }

    match next(&turns, &digest(0), true, &Config::default()) {
        Next::Ask {
            purpose: Purpose::Work,
            ..
        } => "ask".into(),
        Next::Ask {
            purpose: Purpose::Repair,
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
