//! Notices a file that is written "whole" with most of it left out, which would destroy working
//! code.

use std::collections::HashSet;

/// A file with fewer lines than this may shrink as it likes.
const MIN_LINES: usize = 20;

/// How comments say "the rest", in the languages that models most often answer in.
const WORDS_FOR_REST: &str = "rest|remaining|existing|previous|other|everything \
     else|resto|reste|restliche|restlicher|übrige|demais|demás|остальн|其余|其他|残り|나머지";

/// How comments say "unchanged", in the same languages.
const WORDS_FOR_UNCHANGED: &str = "unchanged|the same|as before|omitted|stays|remains|code here|igual|sin \
     cambios|inchangé|identique|unverändert|gleich|inalterado|invariato|без \
     изменений|不变|省略|変更なし|同じ|동일|...|…";

/// Phrases that say by themselves that code was left out.
const PLACEHOLDER_PHRASES: &str =
    "rest of the code|rest of the file|rest of the component|existing code|for brevity";

/// The sign that a new file leaves out part of the old one.
#[derive(Debug, PartialEq)]
pub enum Stub {
    /// This new comment says that code is left out.
    Placeholder(String),
    /// Much of the file is gone, which may be intended.
    Shrunk,
}

struct Comment {
    /// In lower case, with single spaces.
    text: String,
    /// Whether no code stands before it on its line.
    is_alone: bool,
}

/// Compares a file's `new` text with its `old` one.
///
/// `other_files` is the text of the other files that the run writes, where lines may have moved.
pub fn detect(old: &str, new: &str, other_files: &str) -> Option<Stub> {
    let old_lines = significant_lines(old);
    let new_lines = significant_lines(new);
    let moved_lines = significant_lines(other_files);
    let lost = old_lines
        .iter()
        .filter(|line| !new_lines.contains(*line) && !moved_lines.contains(*line))
        .count();

    let old_comments: HashSet<_> = find_comments(old)
        .into_iter()
        .map(|comment| comment.text)
        .collect();
    let mut new_comments = find_comments(new);
    new_comments.retain(|comment| !old_comments.contains(&comment.text));

    if lost >= 3
        && let Some(comment) = new_comments.iter().find(|comment| comment.is_placeholder())
    {
        return Some(Stub::Placeholder(comment.text.clone()));
    }
    if old.lines().count() < MIN_LINES {
        return None;
    }

    let says_unchanged = new_comments
        .iter()
        .any(|comment| comment.contains_any(WORDS_FOR_UNCHANGED));
    if says_unchanged && lost * 4 >= old_lines.len() {
        return Some(Stub::Shrunk);
    }

    // Any new comment may stand for the rest, in a language that is not listed. Without one, only
    // an excerpt of the old file is suspect.
    let is_mostly_gone = new.len() * 3 < old.len() && lost * 3 > old_lines.len() * 2;
    let kept = new_lines.intersection(&old_lines).count();
    let is_excerpt = kept * 2 > new_lines.len() || new.trim().is_empty();
    if is_mostly_gone && (is_excerpt || !new_comments.is_empty()) {
        return Some(Stub::Shrunk);
    }

    None
}

/// Returns the trimmed lines that are more than punctuation.
fn significant_lines(text: &str) -> HashSet<&str> {
    text.lines()
        .map(str::trim)
        .filter(|line| line.len() > 3)
        .collect()
}

/// Finds what looks like a comment. The file need not parse, so no parser is used.
fn find_comments(text: &str) -> Vec<Comment> {
    let mut comments = Vec::new();

    for (opener, closer) in [("//", "\n"), ("/*", "*/"), ("<!--", "-->")] {
        for (start, _) in text.match_indices(opener) {
            if start > 0 && !text[..start].ends_with([' ', '\t', '\n', '{', ';', '>']) {
                continue;
            }

            // Looking only a bounded way back and ahead keeps the work linear.
            let before = &text[text.floor_char_boundary(start.saturating_sub(80))..start];
            let after = &text[start + opener.len()..];
            let after = &after[..after.floor_char_boundary(200)];

            let line_start = before.rsplit('\n').next().unwrap_or_default();
            let body = after.split(closer).next().unwrap_or_default();
            let words: Vec<_> = body
                .split_whitespace()
                .filter(|word| *word != "*")
                .collect();
            comments.push(Comment {
                text: words.join(" ").to_lowercase(),
                is_alone: matches!(line_start.trim(), "" | "{"),
            });
        }
    }

    comments
}

impl Comment {
    /// Returns whether the comment stands in for code. A longer one may well be about the code that
    /// follows it.
    fn is_placeholder(&self) -> bool {
        let word_count = self
            .text
            .split(' ')
            .filter(|word| word.contains(char::is_alphabetic))
            .count();
        if word_count <= 8 && self.contains_any(PLACEHOLDER_PHRASES) {
            return true;
        }

        let says_rest_is_unchanged = word_count <= 4
            && self.contains_any(WORDS_FOR_REST)
            && self.contains_any(WORDS_FOR_UNCHANGED);
        let is_bare_mark = matches!(self.text.as_str(), "..." | "…" | "unchanged");
        self.is_alone && (says_rest_is_unchanged || is_bare_mark)
    }

    /// Returns whether the comment has any of `phrases`, which are separated by `|`. One in Latin
    /// letters must not be part of a longer word.
    fn contains_any(&self, phrases: &str) -> bool {
        let is_letter = |c: char| c.is_ascii_alphabetic();

        phrases.split('|').any(|phrase| {
            self.text.match_indices(phrase).any(|(start, _)| {
                let is_inside_word = self.text[..start].ends_with(is_letter)
                    || self.text[start + phrase.len()..].starts_with(is_letter);
                !phrase.starts_with(is_letter) || !is_inside_word
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn functions(range: std::ops::Range<usize>) -> String {
        range
            .map(|n| format!("export function step{n}() {{\n  return {n} * factor\n}}\n"))
            .collect()
    }

    #[test]
    fn a_comment_in_place_of_code_is_found_in_any_language() {
        let old = functions(0..30);
        let start = functions(0..2);

        for comment in [
            "// rest unchanged",
            "// el resto permanece igual",
            "{/* ... existing code ... */}",
            "<!-- 其余保持不变 -->",
            "/*\n * ... rest of the code\n */",
            "/* handlers omitted for brevity */",
        ] {
            assert!(
                matches!(
                    detect(&old, &format!("{}{comment}\n", functions(0..25)), ""),
                    Some(Stub::Placeholder(_))
                ),
                "{comment}"
            );
        }

        for new in [
            "const title = 1\n// loput pysyvät ennallaan\n".to_owned(),
            start,
            String::new(),
        ] {
            assert_eq!(detect(&old, &new, ""), Some(Stub::Shrunk), "{new}");
        }

        let grown = format!(
            "// ... rest of the code unchanged ...\n{}",
            functions(30..90)
        );
        assert!(matches!(
            detect(&old, &grown, ""),
            Some(Stub::Placeholder(_))
        ));
        assert_eq!(
            detect(
                &old,
                &format!("{}// step15 to step29 unchanged\n", functions(0..15)),
                ""
            ),
            Some(Stub::Shrunk)
        );
    }

    #[test]
    fn rewriting_moving_and_honest_comments_are_no_stubs() {
        let old = functions(0..30);
        assert_eq!(
            detect(
                &old,
                "export default function App() {\n  \
                 return <a href=\"https://a.example\">Hi</a>\n}\n",
                ""
            ),
            None
        );
        assert_eq!(
            detect(&old, "// The steps moved.\nexport * from './steps'\n", &old),
            None
        );
        assert_eq!(
            detect(
                &old,
                &format!("// The rest of the week stays the same.\n{old}"),
                ""
            ),
            None
        );

        for comment in [
            "// Restart the same level",
            "f() // keep the other fields unchanged",
        ] {
            assert_eq!(
                detect(&old, &format!("{comment}\n{}", functions(0..27)), ""),
                None,
                "{comment}"
            );
        }
        assert_eq!(
            detect(
                &old,
                &format!("// Interest is positive.\n{}", functions(0..20)),
                ""
            ),
            None
        );
    }
}
