//! Finds the place of a find-and-replace. It forgives differences in white space, but never guesses
//! between two places.

use std::fmt::Write;
use std::ops::Range;

use super::indentation;

/// How many lines an error shows before and after a place.
const CONTEXT_LINES: usize = 3;

/// How many places an error shows.
const MAX_SHOWN_PLACES: usize = 3;

/// A part of a text, and what takes its place.
pub struct Replacement {
    pub range: Range<usize>,
    pub text: String,
}

/// Finds the one occurrence of `find` in `text`, and fits `replace` to the indentation and the line
/// ends there.
///
/// The error is for the model, and shows the lines that it needs to try again.
pub fn locate(text: &str, find: &str, replace: &str) -> Result<Replacement, String> {
    if find.trim().is_empty() {
        return Err("The text to find is empty".to_owned());
    }

    let find = find.replace("\r\n", "\n");
    let replace = replace.replace("\r\n", "\n");
    let exact_matches = find_with_any_line_ends(text, &find);
    if let [range] = &exact_matches[..] {
        let replace = indentation::fit_to_exact_match(text, range, &replace);
        return Ok(Replacement::new(text, range.clone(), &replace));
    }

    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let wanted: Vec<_> = find.trim().lines().map(str::trim).collect();
    let places = if exact_matches.is_empty() {
        find_ignoring_indentation(&lines, &wanted)
    } else {
        exact_matches
            .iter()
            .map(|range| text[..range.start].matches('\n').count())
            .collect()
    };

    match places[..] {
        [] => Err(not_found_message(&lines, &wanted)),
        [first] => {
            let matched = lines[first..first + wanted.len()].concat();
            let mut replace = indentation::fit_to_lines(text, &matched, &find, &replace);
            if !replace.is_empty() && matched.ends_with('\n') {
                replace.push('\n');
            }

            let start = lines[..first].iter().map(|line| line.len()).sum();
            Ok(Replacement::new(
                text,
                start..start + matched.len(),
                &replace,
            ))
        }
        _ => Err(ambiguous_message(&lines, &places, wanted.len())),
    }
}

impl Replacement {
    /// Gives `replace` the line end that `text` has at `range`, since a file may mix both kinds.
    fn new(text: &str, range: Range<usize>, replace: &str) -> Self {
        let next = text[range.start..].find('\n');
        let nearest = next.map(|offset| range.start + offset).or(text.rfind('\n'));
        let is_crlf = nearest.is_some_and(|index| text[..index].ends_with('\r'));

        Self {
            range,
            text: replace.replace('\n', if is_crlf { "\r\n" } else { "\n" }),
        }
    }
}

/// Returns the first few places at which `text` has `find`, whose lines end in LF, with LF or CRLF.
fn find_with_any_line_ends(text: &str, find: &str) -> Vec<Range<usize>> {
    let with_lf = text.replace("\r\n", "\n");
    let original_offset = |mut offset: usize| {
        for (index, _) in text.match_indices("\r\n") {
            if index < offset {
                offset += 1;
            }
        }
        offset
    };

    find_exact(&with_lf, find)
        .into_iter()
        .map(|start| original_offset(start)..original_offset(start + find.len()))
        .collect()
}

/// Returns the offsets of the first few matches. They may overlap, as two closing tags do in a run
/// of three.
fn find_exact(text: &str, find: &str) -> Vec<usize> {
    let mut matches = Vec::new();
    let mut from = 0;

    while matches.len() < MAX_SHOWN_PLACES
        && let Some(offset) = text[from..].find(find)
    {
        matches.push(from + offset);
        from = text.ceil_char_boundary(from + offset + 1);
    }

    matches
}

/// Returns the index of each line at which the trimmed lines `wanted` start.
fn find_ignoring_indentation(lines: &[&str], wanted: &[&str]) -> Vec<usize> {
    let mut places = Vec::new();
    for (index, window) in lines.windows(wanted.len()).enumerate() {
        if window
            .iter()
            .zip(wanted)
            .all(|(line, wanted)| line.trim() == *wanted)
        {
            places.push(index);
        }
    }

    places
}

fn not_found_message(lines: &[&str], wanted: &[&str]) -> String {
    let start_of = |line: &str| line.trim().chars().take(200).collect::<String>();
    let target = start_of(wanted[0]);
    let similarity =
        |index: &usize| (strsim::sorensen_dice(&start_of(lines[*index]), &target) * 1000.0) as u32;

    let nearest = (0..lines.len()).max_by_key(similarity).unwrap_or(0);
    let shown = numbered_lines(lines, nearest, wanted.len());
    format!("The text to find is not in the file. The nearest lines are:\n{shown}")
}

fn ambiguous_message(lines: &[&str], places: &[usize], count: usize) -> String {
    let shown: Vec<_> = places
        .iter()
        .take(MAX_SHOWN_PLACES)
        .map(|&first| numbered_lines(lines, first, count))
        .collect();
    format!(
        "The text to find is in the file more than once. Include lines that tell the places \
         apart:\n{}",
        shown.join("…\n")
    )
}

/// Returns `count` lines from index `first` on, with some context, each after its number.
fn numbered_lines(lines: &[&str], first: usize, count: usize) -> String {
    let start = first.saturating_sub(CONTEXT_LINES);
    let end = first + count + CONTEXT_LINES;

    let mut text = String::new();
    for (index, line) in lines.iter().enumerate().take(end).skip(start) {
        let _ = writeln!(text, "{}: {}", index + 1, line.trim_end());
    }

    text
}

#[cfg(test)]
mod tests {
    use super::*;

    fn apply(text: &str, find: &str, replace: &str) -> Result<String, String> {
        let replacement = locate(text, find, replace)?;
        let mut changed = text.to_owned();
        changed.replace_range(replacement.range, &replacement.text);
        Ok(changed)
    }

    #[test]
    fn an_exact_match_is_replaced_in_place() {
        assert_eq!(
            apply("let é = 1;\n", "é = 1", "b = 2").unwrap(),
            "let b = 2;\n"
        );
    }

    #[test]
    fn indentation_and_line_ends_are_forgiven_and_kept() {
        let text = "a {\r\n    if (x) {\r\n        y\r\n    }\r\n}\r\n";
        assert_eq!(
            apply(text, "if (x) {\n  y\n}", "if (z) {\n    y\n}").unwrap(),
            text.replace('x', "z")
        );
    }

    #[test]
    fn an_edit_with_spaces_gives_a_file_with_tabs_only_tabs() {
        let text = "f {\n\tif (a) {\n\t\tb()\n\t}\n}\n";
        let expected = "f {\n\tif (a) {\n\t\tif (c) {\n\t\t\tb()\n\t\t}\n\t}\n}\n";

        // Each `>` is one level of the model's indentation.
        for (find, replace) in [
            (
                ">if (a) {\n>>b()\n>}",
                ">if (a) {\n>>if (c) {\n>>>b()\n>>}\n>}",
            ),
            ("if (a) {\n>b()\n}", "if (a) {\n>if (c) {\n>>b()\n>}\n}"),
            (
                "if (a) {\n>>b()\n>}",
                "if (a) {\n>>if (c) {\n>>>b()\n>>}\n>}",
            ),
            (">>b()", ">>if (c) {\n>>>b()\n>>}"),
            ("b()", "if (c) {\n>>>b()\n>>}"),
        ] {
            for level in ["  ", "    "] {
                for line_end in ["\n", "\r\n"] {
                    let changed = apply(
                        &text.replace('\n', line_end),
                        &find.replace('>', level),
                        &replace.replace('>', level),
                    );
                    let expected = expected.replace('\n', line_end);
                    assert_eq!(changed.unwrap(), expected, "{replace:?} with {level:?}");
                }
            }
        }
    }

    #[test]
    fn spaces_that_are_not_indentation_stay() {
        let text = "f {\n\tb()\n}\n";
        assert_eq!(
            apply(text, "  b()", "  /*\n   * Why.\n   */\n\n  b(1,  2)").unwrap(),
            "f {\n\t/*\n\t * Why.\n\t */\n\n\tb(1,  2)\n}\n"
        );

        let with_yaml = "f {\n\ta()\n\tb()\n\tc(`\nkey:\n  one: 1\n`)\n}\n";
        assert_eq!(
            apply(with_yaml, "one: 1", "one: 1\n  two: 2").unwrap(),
            with_yaml.replace("one: 1", "one: 1\n  two: 2")
        );
    }

    #[test]
    fn an_edit_with_tabs_gives_a_file_with_spaces_only_spaces() {
        assert_eq!(
            apply("f {\n  b()\n}\n", "\tb()", "\tif (c) {\n\t\tb()\n\t}").unwrap(),
            "f {\n  if (c) {\n    b()\n  }\n}\n"
        );
    }

    #[test]
    fn new_lines_end_as_their_neighbours_do() {
        for (text, find, replace, expected) in [
            ("a\r\nb\r\n", "\nb", "\nx\nb", "a\r\nx\r\nb\r\n"),
            ("a 1\r\n2 b\r\n", "1\n2", "3\n4", "a 3\r\n4 b\r\n"),
            ("a\r\nb\nc\n", "b", "x\ny", "a\r\nx\ny\nc\n"),
            ("a\r\nb", "b", "x\ny", "a\r\nx\r\ny"),
            ("a\nb\n", "a\r\nb", "x\r\ny", "x\ny\n"),
        ] {
            assert_eq!(apply(text, find, replace).unwrap(), expected, "{text:?}");
        }
    }

    #[test]
    fn two_matches_are_an_error_that_shows_both_places() {
        assert!(apply("}\n}\n}\n", "}\n}", "").is_err());
        let error = apply("one\nsame\ntwo\nsame\n", "same", "x").unwrap_err();
        assert!(
            error.contains("more than once")
                && error.contains("2: same")
                && error.contains("4: same"),
            "{error}"
        );
    }

    #[test]
    fn no_match_is_an_error_that_shows_the_nearest_lines() {
        let text = format!("{}const title = 'Hello'\n", "filler\n".repeat(20));
        assert!(
            apply(&text, "const title = 'Hallo'", "x")
                .unwrap_err()
                .ends_with("21: const title = 'Hello'\n")
        );
    }
}
