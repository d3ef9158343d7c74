//! Applies a find-and-replace to a text. It forgives white space, and never guesses between two places.

use super::action::Change;

const CONTEXT_LINES: usize = 3;
const SHOWN_PLACES: usize = 3;

/// The error is for the model, and shows the lines that it needs to try again.
pub fn apply(text: &str, Change { find, replace }: &Change) -> Result<String, String> {
    if find.trim().is_empty() {
        return Err("The text to find is empty".to_owned());
    }

    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };

    // Matches may overlap, as two closing tags do in a run of three.
    let from = |start: usize| Some(start + text[start..].find(find.as_str())?);
    let exact: Vec<_> = std::iter::successors(from(0), |&at| from(text.ceil_char_boundary(at + 1)))
        .take(SHOWN_PLACES)
        .collect();
    if let [at] = exact[..] {
        let replace = replace.replace("\r\n", "\n").replace('\n', line_end);
        return Ok([&text[..at], &replace, &text[at + find.len()..]].concat());
    }

    let wanted: Vec<_> = find.trim().lines().map(str::trim).collect();
    let places: Vec<_> = if exact.is_empty() {
        let same = |window: &[&str]| {
            window
                .iter()
                .map(|line| line.trim())
                .eq(wanted.iter().copied())
        };
        lines
            .windows(wanted.len())
            .enumerate()
            .filter(|(_, window)| same(window))
            .map(|(first, _)| first)
            .collect()
    } else {
        exact
            .iter()
            .map(|&at| text[..at].matches('\n').count())
            .collect()
    };

    match places[..] {
        [first] => {
            let last = first + wanted.len() - 1;
            let written = indentation(
                find.lines()
                    .find(|line| !line.trim().is_empty())
                    .unwrap_or_default(),
            );
            let shift = |line: &str| match line.strip_prefix(written) {
                Some(rest) if !line.is_empty() => format!("{}{rest}", indentation(lines[first])),
                _ => line.to_owned(),
            };

            let new = replace
                .lines()
                .map(shift)
                .collect::<Vec<_>>()
                .join(line_end);
            let ending = if lines[last].ends_with('\n') && !new.is_empty() {
                line_end
            } else {
                ""
            };

            Ok([
                &lines[..first].concat(),
                &new,
                ending,
                &lines[last + 1..].concat(),
            ]
            .concat())
        }
        [] => {
            let start = |line: &str| line.trim().chars().take(200).collect::<String>();
            let likeness = |line: &&str| {
                (strsim::sorensen_dice(&start(line), &start(wanted[0])) * 1000.0) as u32
            };
            let nearest = lines
                .iter()
                .enumerate()
                .max_by_key(|(_, line)| likeness(line))
                .map_or(0, |(number, _)| number);

            Err(format!(
                "The text to find is not in the file. The nearest lines are:\n{}",
                around(&lines, nearest, wanted.len())
            ))
        }
        _ => {
            let shown: Vec<_> = places
                .iter()
                .take(SHOWN_PLACES)
                .map(|&first| around(&lines, first, wanted.len()))
                .collect();
            Err(format!(
                "The text to find is in the file more than once. Include lines that tell the places apart:\n{}",
                shown.join("…\n")
            ))
        }
    }
}

fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

fn around(lines: &[&str], first: usize, count: usize) -> String {
    let shown = lines
        .iter()
        .enumerate()
        .take(first + count + CONTEXT_LINES)
        .skip(first.saturating_sub(CONTEXT_LINES));
    shown
        .map(|(index, line)| format!("{}: {}\n", index + 1, line.trim_end()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn patched(text: &str, find: &str, replace: &str) -> Result<String, String> {
        apply(
            text,
            &Change {
                find: find.into(),
                replace: replace.into(),
            },
        )
    }

    #[test]
    fn an_exact_match_is_replaced_in_place() {
        assert_eq!(
            patched("let é = 1;\n", "é = 1", "b = 2").unwrap(),
            "let b = 2;\n"
        );
    }

    #[test]
    fn indentation_and_line_ends_are_forgiven_and_kept() {
        let text = "a {\r\n    if (x) {\r\n        y\r\n    }\r\n}\r\n";
        assert_eq!(
            patched(text, "if (x) {\n  y\n}", "if (z) {\n    y\n}").unwrap(),
            text.replace('x', "z")
        );
    }

    #[test]
    fn two_matches_go_back_with_both_places() {
        assert!(patched("}\n}\n}\n", "}\n}", "").is_err());
        let error = patched("one\nsame\ntwo\nsame\n", "same", "x").unwrap_err();
        assert!(
            error.contains("more than once")
                && error.contains("2: same")
                && error.contains("4: same"),
            "{error}"
        );
    }

    #[test]
    fn no_match_goes_back_with_the_nearest_lines() {
        let text = format!("{}const title = 'Hello'\n", "filler\n".repeat(20));
        assert!(
            patched(&text, "const title = 'Hallo'", "x")
                .unwrap_err()
                .ends_with("21: const title = 'Hello'\n")
        );
    }
}
