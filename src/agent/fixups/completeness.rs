//! Judges from its text whether a file is complete, when its closing tag never came.

use serde::de::IgnoredAny;

use super::content::repair;
use super::is_code;
use crate::protocol::projects::ProjectPath;

/// Returns the file if its own syntax shows that nothing is missing.
pub fn complete_file(path: &str, content: &str) -> Option<String> {
    let path = ProjectPath::new(path).ok()?;
    let (repaired, _) = repair(&path, content);
    let text = repaired.trim_end();

    let is_complete = match path.extension() {
        "html" | "htm" => return html_document(text),
        "svg" => text.ends_with("</svg>"),
        "json" => serde_json::from_str::<IgnoredAny>(text).is_ok(),
        extension => is_code(extension) && is_complete_code(text),
    };

    is_complete.then(|| content.to_owned())
}

/// Returns whether a file that ran into the next tag is unfinished, or ends in the model's prose.
pub fn looks_broken(path: &str, content: &str) -> bool {
    let extension = path.rsplit('.').next().unwrap_or_default();
    let has_open_brace = content.matches('{').count() > content.matches('}').count();

    content.trim_end().ends_with(':') || (is_code(extension) && has_open_brace)
}

/// Returns the text up to `</html>`. What follows is the model's chatter, or the end of a fence.
fn html_document(text: &str) -> Option<String> {
    let end = text.rfind("</html>")? + "</html>".len();
    let mut document = &text[..end];
    if document.starts_with("```")
        && let Some((_, rest)) = document.split_once('\n')
    {
        document = rest;
    }

    Some(format!("{document}\n"))
}

fn is_complete_code(text: &str) -> bool {
    let is_balanced =
        |open: char, close: char| text.matches(open).count() == text.matches(close).count();
    let last_line = text.lines().last().unwrap_or_default();

    let ends_with_export = last_line
        .strip_prefix("export default ")
        .is_some_and(|name| name.chars().all(char::is_alphanumeric));
    let ends_with_statement = !last_line.starts_with("import ") && text.ends_with(['}', ';', ')']);

    is_balanced('{', '}') && is_balanced('[', ']') && (ends_with_export || ends_with_statement)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_without_its_closing_tag_must_look_whole() {
        assert_eq!(
            complete_file("a.html", "```html\n<html></html>\n```\nEnjoy!").unwrap(),
            "<html></html>\n"
        );
        for (path, content, whole) in [
            ("a.tsx", "function A() {}\nexport default A\n", true),
            ("a.css", "a { color: red }", true),
            ("a.json", "{}", true),
            ("a.tsx", "function A() {\n  f();", false),
            ("a.tsx", "import a from 'a';", false),
            ("a.html", "<html><body>", false),
            ("a.json", "{\"a\":", false),
            ("a.md", "Some words", false),
        ] {
            assert_eq!(complete_file(path, content).is_some(), whole, "{content}");
        }
    }
}
