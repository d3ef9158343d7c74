//! Applies a find-and-replace to a text. It forgives differences in white space, but never guesses
//! between two places.

use std::fmt::Write;

/// How many lines an error shows before and after a place.
const CONTEXT_LINES: usize = 3;

/// How many places an error shows.
const MAX_SHOWN_PLACES: usize = 3;

/// Returns `text` with its one occurrence of `find` replaced.
///
/// The error is for the model, and shows the lines that it needs to try again.
pub fn apply(text: &str, find: &str, replace: &str) -> Result<String, String> {
    if find.trim().is_empty() {
        return Err("The text to find is empty".to_owned());
    }

    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let exact_matches = find_exact(text, find);
    if let [start] = exact_matches[..] {
        let replace = replace.replace("\r\n", "\n").replace('\n', line_end);
        return Ok([&text[..start], &replace, &text[start + find.len()..]].concat());
    }

    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let wanted: Vec<_> = find.trim().lines().map(str::trim).collect();
    let places = if exact_matches.is_empty() {
        find_ignoring_indentation(&lines, &wanted)
    } else {
        exact_matches
            .iter()
            .map(|&start| text[..start].matches('\n').count())
            .collect()
    };

    match places[..] {
        [] => Err(not_found_message(&lines, &wanted)),
        [first] => {
            let end = first + wanted.len();
            let mut replacement = reindent(replace, find, lines[first]).join(line_end);
            if !replacement.is_empty() && lines[end - 1].ends_with('\n') {
                replacement.push_str(line_end);
            }
            Ok([lines[..first].concat(), replacement, lines[end..].concat()].concat())
        }
        _ => Err(ambiguous_message(&lines, &places, wanted.len())),
    }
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

/// Returns the lines of `replace`, moved from the indentation of `find` to that of `matched_line`.
fn reindent(replace: &str, find: &str, matched_line: &str) -> Vec<String> {
    let first_line = find.lines().find(|line| !line.trim().is_empty());
    let written_indentation = indentation(first_line.unwrap_or_default());

    replace
        .lines()
        .map(|line| match line.strip_prefix(written_indentation) {
            Some(rest) if !line.is_empty() => format!("{}{rest}", indentation(matched_line)),
            _ => line.to_owned(),
        })
        .collect()
}

fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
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
