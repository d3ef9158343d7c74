//! Finds files in a reply that used no tag and no tool, where their paths are beyond doubt.

use super::action::Action;
use crate::files::Tree;
use crate::protocol::projects::ProjectPath;

/// Words around a bare document past which it is more likely an example than the app.
const CHATTER_BYTES: usize = 600;
const UNSAVED: &str = "Code in the chat is not saved. Write each file again, with the write tool or as <file path=\"the/path\">the whole file</file>";
const CODE_LINES: usize = 5;
const EXTENSIONS: [&str; 8] = ["html", "css", "js", "jsx", "ts", "tsx", "json", "svg"];

struct Fenced<'a> {
    /// The last line of text before it.
    above: &'a str,
    language: &'a str,
    code: String,
}

pub struct Situation<'a> {
    /// It has no version yet, so code can only be meant as the app. Later it may answer a question.
    pub new_project: bool,
    pub draft: &'a Tree,
    /// The model has made its changes, or says that it is done. Code that it shows now explains them.
    pub settled: bool,
    /// The model has been asked once whether its code was meant as a change.
    pub asked: bool,
}

/// Nothing is overwritten on a guess.
pub fn actions(
    prose: &str,
    &Situation {
        new_project,
        draft,
        settled,
        asked,
    }: &Situation<'_>,
    cut: bool,
) -> Vec<Action> {
    let blocks = fenced_blocks(prose);
    let mut files = named_files(prose);
    let is_whole = |file: &Action| matches!(file, Action::Write { path, content } if draft.get(path).is_some_and(|old| content.len() as u64 * 4 >= old.size * 3));
    if !files.is_empty() && (new_project || !settled && files.iter().all(is_whole)) {
        files.extend(cut.then_some(Action::Cut { path: None }));
        return files;
    }

    if let Some(files) = linked_files(&blocks).filter(|_| new_project && !cut) {
        return files;
    }

    if let Some(document) = document(prose)
        .filter(|document| blocks.len() <= 1 && (new_project || is_all(prose, document)))
    {
        return vec![Action::Write {
            path: "index.html".to_owned(),
            content: format!("{document}\n"),
        }];
    }

    let code = blocks
        .iter()
        .any(|block| block.code.lines().count() >= CODE_LINES)
        || prose.to_ascii_lowercase().contains("<!doctype html");
    let printed_call = ["write_file", "edit_file"]
        .iter()
        .any(|tool| prose.contains(&format!("\"{tool}\"")))
        && prose.contains("\"path\"");
    let like_a_file = |block: &Fenced<'_>| {
        file_name(block.above).is_some()
            || block.code.lines().count() >= 3 * CODE_LINES
            || ["export default", "</html>"]
                .iter()
                .any(|sign| block.code.contains(sign))
    };
    let doubtful = !settled && blocks.iter().any(like_a_file);
    if !cut && (new_project && code || printed_call || asked && doubtful) {
        return vec![Action::malformed(None, UNSAVED)];
    }

    if !cut && doubtful {
        return vec![Action::Unknown {
            why: format!("{UNSAVED}. If it only explained something, reply with <done/>"),
        }];
    }

    Vec::new()
}

pub fn is_question(action: &Action) -> bool {
    matches!(action, Action::Unknown { why } if why.starts_with(UNSAVED))
}

/// The fenced blocks, if each stands under a file's name.
pub fn named_files(prose: &str) -> Vec<Action> {
    let named = fenced_blocks(prose).into_iter().map(|block| {
        Some(Action::Write {
            path: file_name(block.above)?,
            content: block.code,
        })
    });
    named.collect::<Option<_>>().unwrap_or_default()
}

/// A page, and then a block for the one stylesheet and the one script that it links to.
fn linked_files(blocks: &[Fenced<'_>]) -> Option<Vec<Action>> {
    let (page, rest) = blocks.split_first()?;
    let page = document(&page.code)?;
    let mut files = vec![Action::Write {
        path: "index.html".to_owned(),
        content: format!("{page}\n"),
    }];

    for Fenced { language, code, .. } in rest {
        let extension = match *language {
            "css" => "css",
            "js" | "javascript" => "js",
            _ => return None,
        };

        let local = page
            .split(['"', '\''])
            .filter(|value| !value.contains("//") && !value.contains(' '));
        let linked = local.filter_map(|value| ProjectPath::new(value.trim_start_matches('/')).ok());
        let mut linked: std::collections::BTreeSet<_> = linked
            .filter(|path| path.extension() == extension)
            .collect();
        let path = linked.pop_first().filter(|path| {
            linked.is_empty()
                && files
                    .iter()
                    .all(|file| file.edited_path() != Some(path.as_str()))
        })?;

        files.push(Action::Write {
            path: path.to_string(),
            content: code.clone(),
        });
    }

    Some(files)
}

/// With no fence, the model meant it as the reply itself.
fn is_all(prose: &str, document: &str) -> bool {
    prose.len() - document.len() < CHATTER_BYTES
        && (!prose.contains("```")
            || prose.trim().starts_with("```") && prose.trim().ends_with("```"))
}

/// The one whole HTML document in the text.
fn document(prose: &str) -> Option<&str> {
    let lower = prose.to_ascii_lowercase();
    let start = lower
        .find("<!doctype html")
        .or_else(|| lower.find("<html"))?;
    let end = lower.find("</html>")? + "</html>".len();
    let alone = lower.matches("</html>").count() == 1
        && lower[..start]
            .trim_end_matches(' ')
            .chars()
            .last()
            .is_none_or(|c| c == '\n');

    prose.get(start..end).filter(|_| alone)
}

/// Each closed block but shell commands.
fn fenced_blocks(prose: &str) -> Vec<Fenced<'_>> {
    let mut blocks = Vec::new();
    let mut above = "";
    let mut open = None::<(&str, String)>;

    for line in prose.lines() {
        match (line.trim().strip_prefix("```"), &mut open) {
            (Some(""), Some((language, code))) => {
                if !matches!(*language, "sh" | "bash" | "shell" | "console") {
                    blocks.push(Fenced {
                        above,
                        language,
                        code: std::mem::take(code),
                    });
                }
                (above, open) = ("", None);
            }
            (_, Some((_, code))) => code.extend([line, "\n"]),
            (Some(language), None) => open = Some((language, String::new())),
            (None, None) if !line.trim().is_empty() => above = line,
            (None, None) => {}
        }
    }

    blocks
}

/// A line that is a path and nothing else but Markdown's decoration.
fn file_name(line: &str) -> Option<String> {
    let bare = |text| str::trim_matches(text, |c: char| c.is_whitespace() || "#*`:".contains(c));
    let line = bare(line);
    let name = bare(line.strip_prefix("File:").unwrap_or(line));
    let path = ProjectPath::new(name).ok()?;
    (!name.contains(' ') && EXTENSIONS.contains(&path.extension())).then(|| path.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    const PAGE: &str = "<!DOCTYPE html>\n<html><body>Hi</body></html>";

    fn actions(prose: &str, new_project: bool, cut: bool) -> Vec<Action> {
        super::actions(
            prose,
            &Situation {
                new_project,
                draft: &Tree::default(),
                settled: false,
                asked: false,
            },
            cut,
        )
    }

    fn write(path: &str, content: &str) -> Action {
        Action::Write {
            path: path.into(),
            content: content.into(),
        }
    }

    #[test]
    fn a_bare_document_is_the_index() {
        for (reply, new_project) in [
            (PAGE.to_owned(), false),
            (format!("Here it is:\n```html\n{PAGE}\n```\nEnjoy."), true),
        ] {
            assert_eq!(
                actions(&reply, new_project, false),
                [write("index.html", &format!("{PAGE}\n"))]
            );
        }
    }

    #[test]
    fn blocks_under_file_names_are_those_files() {
        let reply = "### `src/a.ts`\n\n```ts\nlet a\n```\n**File: b.css**\n```\nb {}\n```\nRun:\n```sh\nnpm start\n```";
        assert_eq!(
            actions(reply, true, false),
            [write("src/a.ts", "let a\n"), write("b.css", "b {}\n")]
        );
    }

    #[test]
    fn blocks_after_a_page_are_the_files_that_it_links_to() {
        let page =
            "<!DOCTYPE html>\n<link href='look.css'><script src=\"/app.js\"></script></html>\n";
        let reply = format!("```html\n{page}```\n```css\na {{}}\n```\n```javascript\nf()\n```\n");
        assert_eq!(
            actions(&reply, true, false),
            [
                write("index.html", page),
                write("look.css", "a {}\n"),
                write("app.js", "f()\n")
            ]
        );
        assert!(matches!(
            actions(&format!("{reply}```css\nb {{}}\n```"), true, false)[..],
            [Action::Malformed { .. }]
        ));
    }

    #[test]
    fn code_with_no_path_asks_for_a_corrective_turn() {
        let reply = format!("Try this:\n```js\n{}```", "f()\n".repeat(5));
        let call = r#"<tool_call>{"name": "write_file", "arguments": {"path": "a"}}</tool_call>"#;

        for reply in [
            &reply,
            call,
            "<!DOCTYPE html>\n<h1>No end",
            &format!("The page: {PAGE}"),
        ] {
            assert!(
                matches!(actions(reply, true, false)[..], [Action::Malformed { .. }]),
                "{reply}"
            );
        }
    }

    #[test]
    fn an_answer_about_an_existing_app_overwrites_nothing() {
        for reply in [
            format!("A page looks like this:\n```html\n{PAGE}\n```"),
            "src/App.tsx\n```tsx\nconst part = 1\n```".into(),
        ] {
            assert!(
                matches!(&actions(&reply, false, false)[..], [question] if is_question(question)),
                "{reply}"
            );
        }
        assert_eq!(
            actions("It calls this:\n```js\nsave(list)\n```", false, false),
            []
        );
    }
}
