//! Notices a file that is written "whole" with most of it left out, which would destroy working code.

use std::collections::HashSet;

/// A shorter file is simply rewritten.
const LONG_LINES: usize = 20;

/// What comments say, in the languages that models most often answer in, when code was left out.
const REST: &str = "rest|remaining|existing|previous|other|everything else|resto|reste|restliche|restlicher|übrige|demais|demás|остальн|其余|其他|残り|나머지";
const SAME: &str = "unchanged|the same|as before|omitted|stays|remains|code here|igual|sin cambios|inchangé|identique|unverändert|gleich|\
    inalterado|invariato|без изменений|不变|省略|変更なし|同じ|동일|...|…";

/// These need no second word.
const PHRASES: &str =
    "rest of the code|rest of the file|rest of the component|existing code|for brevity";

#[derive(Debug, PartialEq)]
pub enum Doubt {
    /// A new comment says that code is left out.
    Confessed(String),
    /// Much of the file is gone. It may be meant.
    Shrunk,
}

struct Comment {
    said: String,
    /// No code stands before it on its line.
    alone: bool,
}

/// `moved` is the text of the other files that the run writes, where lost lines may have gone.
pub fn doubt(old: &str, new: &str, moved: &str) -> Option<Doubt> {
    let before = lines(old);
    let after = lines(new);
    let elsewhere = lines(moved);
    let lost = before
        .iter()
        .filter(|line| !after.contains(*line) && !elsewhere.contains(*line))
        .count();
    let known: HashSet<_> = comments(old)
        .into_iter()
        .map(|comment| comment.said)
        .collect();
    let mut comments = comments(new);
    comments.retain(|comment| !known.contains(&comment.said));

    if let Some(comment) = comments
        .iter()
        .find(|comment| lost >= 3 && comment.confesses())
    {
        return Some(Doubt::Confessed(comment.said.clone()));
    }

    let hinted = lost * 4 >= before.len() && comments.iter().any(|comment| comment.holds(SAME));
    let gutted = new.len() * 3 < old.len() && lost * 3 > before.len() * 2;

    // Words in any language may stand for the rest. Without them, only an excerpt of the old file is suspect.
    let excerpt = after.intersection(&before).count() * 2 > after.len() || new.trim().is_empty();
    (old.lines().count() >= LONG_LINES && (hinted || gutted && (excerpt || !comments.is_empty())))
        .then_some(Doubt::Shrunk)
}

/// Without lines that are mere punctuation.
fn lines(text: &str) -> HashSet<&str> {
    text.lines()
        .map(str::trim)
        .filter(|line| line.len() > 3)
        .collect()
}

/// The file need not parse, so this goes by the look of it.
fn comments(text: &str) -> Vec<Comment> {
    let mut found = Vec::new();
    for (opener, closer) in [("//", "\n"), ("/*", "*/"), ("<!--", "-->")] {
        for (at, _) in text
            .match_indices(opener)
            .filter(|(at, _)| *at == 0 || text[..*at].ends_with([' ', '\t', '\n', '{', ';', '>']))
        {
            let lead = &text[text.floor_char_boundary(at.saturating_sub(80))..at];
            let rest = &text[at + opener.len()..];
            let body = rest[..rest.floor_char_boundary(200)]
                .split(closer)
                .next()
                .unwrap_or_default();
            let words: Vec<_> = body
                .split_whitespace()
                .filter(|word| *word != "*")
                .collect();
            let alone = lead
                .rsplit('\n')
                .next()
                .is_some_and(|lead| matches!(lead.trim(), "" | "{"));
            found.push(Comment {
                said: words.join(" ").to_lowercase(),
                alone,
            });
        }
    }

    found
}

impl Comment {
    /// A longer remark may well be about the code that follows it.
    fn confesses(&self) -> bool {
        let words = self
            .said
            .split(' ')
            .filter(|word| word.contains(char::is_alphabetic))
            .count();
        words <= 8 && self.holds(PHRASES)
            || self.alone
                && (words <= 4 && self.holds(REST) && self.holds(SAME)
                    || matches!(&*self.said, "..." | "…" | "unchanged"))
    }

    fn holds(&self, words: &str) -> bool {
        let letter = |c: char| c.is_ascii_alphabetic();
        let whole = |at: usize, word: &str| {
            !word.starts_with(letter)
                || !self.said[..at].ends_with(letter)
                    && !self.said[at + word.len()..].starts_with(letter)
        };

        words
            .split('|')
            .any(|word| self.said.match_indices(word).any(|(at, _)| whole(at, word)))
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

        for said in [
            "// rest unchanged",
            "// el resto permanece igual",
            "{/* ... existing code ... */}",
            "<!-- 其余保持不变 -->",
            "/*\n * ... rest of the code\n */",
            "/* handlers omitted for brevity */",
        ] {
            assert!(
                matches!(
                    doubt(&old, &format!("{}{said}\n", functions(0..25)), ""),
                    Some(Doubt::Confessed(_))
                ),
                "{said}"
            );
        }

        for new in [
            "const title = 1\n// loput pysyvät ennallaan\n".to_owned(),
            start,
            String::new(),
        ] {
            assert_eq!(doubt(&old, &new, ""), Some(Doubt::Shrunk), "{new}");
        }

        let grown = format!(
            "// ... rest of the code unchanged ...\n{}",
            functions(30..90)
        );
        assert!(matches!(doubt(&old, &grown, ""), Some(Doubt::Confessed(_))));
        assert_eq!(
            doubt(
                &old,
                &format!("{}// step15 to step29 unchanged\n", functions(0..15)),
                ""
            ),
            Some(Doubt::Shrunk)
        );
    }

    #[test]
    fn rewriting_moving_and_honest_comments_are_no_stubs() {
        let old = functions(0..30);
        assert_eq!(
            doubt(
                &old,
                "export default function App() {\n  return <a href=\"https://a.example\">Hi</a>\n}\n",
                ""
            ),
            None
        );
        assert_eq!(
            doubt(&old, "// The steps moved.\nexport * from './steps'\n", &old),
            None
        );
        assert_eq!(
            doubt(
                &old,
                &format!("// The rest of the week stays the same.\n{old}"),
                ""
            ),
            None
        );

        for said in [
            "// Restart the same level",
            "f() // keep the other fields unchanged",
        ] {
            assert_eq!(
                doubt(&old, &format!("{said}\n{}", functions(0..27)), ""),
                None,
                "{said}"
            );
        }
        assert_eq!(
            doubt(
                &old,
                &format!("// Interest is positive.\n{}", functions(0..20)),
                ""
            ),
            None
        );
    }
}
