//! Notices a file that is written "whole" with most of it left out, which would destroy working code.

use std::collections::HashSet;

/// A shorter file is simply rewritten.
const LONG_LINES: usize = 20;

/// What comments say, in the languages that models most often answer in, when code was left out.
const REST: &str = "rest|remaining|existing|previous|other|everything else|resto|reste|restlich|übrige|demais|demás|остальн|其余|其他|残り|나머지";
const SAME: &str = "unchanged|the same|as before|omitted|stays|remains|code here|igual|sin cambios|inchangé|identique|unverändert|gleich|\
    inalterado|invariato|без изменений|不变|省略|変更なし|同じ|동일|...|…";

#[derive(Debug, PartialEq)]
pub enum Doubt {
    /// A new comment says that code is left out.
    Confessed(String),
    /// Most of the file is gone. It may be meant.
    Shrunk,
}

/// `moved` is the text of the other files that the same reply writes, where lost lines may have gone.
pub fn doubt(old: &str, new: &str, moved: &str) -> Option<Doubt> {
    let (before, after, elsewhere) = (lines(old), lines(new), lines(moved));
    let lost = before.iter().filter(|line| !after.contains(*line) && !elsewhere.contains(*line)).count();
    let comments: Vec<_> =
        new.lines().map(str::trim).filter(|line| !before.contains(line)).filter_map(comment).collect();
    if let Some(said) =
        comments.iter().find(|said| confesses(said)).filter(|_| lost >= 3 && new.len() < old.len() + 200)
    {
        return Some(Doubt::Confessed((*said).to_owned()));
    }
    let gutted = old.lines().count() >= LONG_LINES && new.len() * 3 < old.len() && lost * 3 > before.len() * 2;
    // Words in any language may stand for the rest. Without them, only an excerpt of the old file is suspect.
    let excerpt = after.intersection(&before).count() * 2 > after.len() || new.trim().is_empty();
    (gutted && (excerpt || !comments.is_empty())).then_some(Doubt::Shrunk)
}

/// Without lines that are mere punctuation.
fn lines(text: &str) -> HashSet<&str> {
    text.lines().map(str::trim).filter(|line| line.len() > 3).collect()
}

fn comment(line: &str) -> Option<&str> {
    let openers = ["//", "/*", "<!--"].iter().filter_map(|opener| {
        Some(line.find(opener)? + opener.len())
            .filter(|&end| line[..end - opener.len()].chars().last().is_none_or(|c| " {;>".contains(c)))
    });
    let text = &line[openers.min()?..];
    Some(text.split("*/").next()?.split("-->").next()?.trim())
}

fn confesses(comment: &str) -> bool {
    let said = comment.to_lowercase();
    let starts_word = |at: usize| !said[..at].ends_with(|c: char| c.is_ascii_alphabetic());
    let holds = |words: &str| {
        words.split('|').any(|word| {
            said.match_indices(word)
                .any(|(at, _)| starts_word(at) || !word.starts_with(|c: char| c.is_ascii_alphabetic()))
        })
    };
    let of_code = ["rest of the code", "rest of the file", "rest of the component", "existing code"]
        .iter()
        .any(|words| said.contains(words));
    said.chars().count() <= 80 && (of_code || holds(REST) && holds(SAME) || matches!(&*said, "..." | "…" | "unchanged"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn functions(range: std::ops::Range<usize>) -> String {
        range.map(|n| format!("export function step{n}() {{\n  return {n} * factor\n}}\n")).collect()
    }

    #[test]
    fn a_comment_in_place_of_code_is_found_in_any_language() {
        let (old, start) = (functions(0..30), functions(0..2));
        for said in [
            "// rest unchanged",
            "// el resto permanece igual",
            "{/* ... existing code ... */}",
            "<!-- 其余保持不变 -->",
            "f() // ...",
        ] {
            assert!(
                matches!(doubt(&old, &format!("{}{said}\n", functions(0..25)), ""), Some(Doubt::Confessed(_))),
                "{said}"
            );
        }
        for new in ["const title = 1\n// loput pysyvät ennallaan\n".to_owned(), start, String::new()] {
            assert_eq!(doubt(&old, &new, ""), Some(Doubt::Shrunk), "{new}");
        }
    }

    #[test]
    fn rewriting_moving_and_honest_comments_are_no_stubs() {
        let old = functions(0..30);
        assert_eq!(
            doubt(&old, "export default function App() {\n  return <a href=\"https://a.example\">Hi</a>\n}\n", ""),
            None
        );
        assert_eq!(doubt(&old, "// The steps moved.\nexport * from './steps'\n", &old), None);
        assert_eq!(doubt(&old, &format!("// The rest of the week stays the same.\n{old}"), ""), None);
        assert_eq!(doubt(&old, &format!("// Interest remains positive.\n{}", functions(0..20)), ""), None);
    }
}
