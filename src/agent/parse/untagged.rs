//! Finds files in a reply that used no tag and no tool, where their paths are beyond doubt.

use std::collections::BTreeSet;

use crate::agent::tools::delete_file::DeleteFile;
use crate::agent::tools::edit_file::EditFile;
use crate::agent::tools::write_file::WriteFile;
use crate::agent::tools::{self, Action, Tool};
use crate::files::Tree;
use crate::protocol::projects::ProjectPath;

/// With more text than this around it, an HTML document is more likely an example than the app.
const MAX_CHATTER_BYTES: usize = 600;

/// A fenced block with at least this many lines is code, and not a mere mention.
const MIN_CODE_LINES: usize = 5;

/// A fenced block with at least this many lines may be meant as a whole file.
const MIN_FILE_LINES: usize = 15;

/// The extensions by which a line of prose is recognised as a file's name.
const FILE_EXTENSIONS: [&str; 8] = ["html", "css", "js", "jsx", "ts", "tsx", "json", "svg"];

/// Stored turns are recognised by this text, in [`is_question`].
const CODE_NOT_SAVED: &str = "Code in the chat is not saved. Write each file again, with the \
                              write tool or as <file path=\"the/path\">the whole file</file>";

const CALL_NOT_MADE: &str = "A tool call that is written in the chat is not carried out. Make it \
                             again as the instructions say or, if it was only an example, reply \
                             with <done/>";

/// What is known of the run when a reply's prose is judged.
pub struct Situation<'a> {
    /// Whether the project is still its template, so that code can only be meant as the app.
    /// Later, code may answer a question.
    pub is_new_project: bool,
    pub draft: &'a Tree,
    /// Whether the model has made its changes or says that it is done, so that code which it shows
    /// now only explains them.
    pub has_finished: bool,
    /// Whether the model has been asked already if its code was meant as a change.
    pub was_asked: bool,
}

/// A Markdown code block.
struct FencedBlock<'a> {
    /// The last line of text before it.
    heading: &'a str,
    language: &'a str,
    code: String,
}

/// Returns the writes that the code in `prose` stands for, or else an action that has the model
/// write them properly. Nothing is overwritten on a guess.
pub fn recover_actions(prose: &str, situation: &Situation<'_>, was_cut: bool) -> Vec<Action> {
    let is_new_project = situation.is_new_project;
    let blocks = fenced_blocks(prose);

    let mut files = named_files(prose);
    let are_rewrites = !situation.has_finished
        && files
            .iter()
            .all(|file| is_whole_rewrite(file, situation.draft));
    if !files.is_empty() && (is_new_project || are_rewrites) {
        if was_cut {
            files.push(Action::Cut { path: None });
        }
        return files;
    }

    if is_new_project
        && !was_cut
        && let Some(files) = page_with_linked_files(&blocks)
    {
        return files;
    }

    if blocks.len() <= 1
        && let Some(document) = html_document(prose)
        && (is_new_project || is_whole_reply(prose, document))
    {
        return vec![WriteFile::action("index.html", format!("{document}\n"))];
    }

    if was_cut {
        return Vec::new();
    }
    Vec::from_iter(correction(prose, &blocks, situation))
}

/// Returns whether `action` asks the model if the code in its prose was meant as a change.
pub fn is_question(action: &Action) -> bool {
    matches!(action, Action::Unknown { why } if why.starts_with(CODE_NOT_SAVED))
}

/// Returns a write for each fenced block, provided that every one stands under a file's name.
pub fn named_files(prose: &str) -> Vec<Action> {
    let mut files = Vec::new();
    for block in fenced_blocks(prose) {
        let Some(path) = file_name(block.heading) else {
            return Vec::new();
        };
        files.push(WriteFile::action(path, block.code));
    }

    files
}

/// Returns an action that tells the model that its code was not saved, if it may have meant it to
/// be.
fn correction(
    prose: &str,
    blocks: &[FencedBlock<'_>],
    situation: &Situation<'_>,
) -> Option<Action> {
    let has_code = blocks
        .iter()
        .any(|block| block.code.lines().count() >= MIN_CODE_LINES)
        || prose.to_ascii_lowercase().contains("<!doctype html");
    let may_be_file = !situation.has_finished && blocks.iter().any(FencedBlock::looks_like_file);

    let was_meant_as_change = (situation.is_new_project && has_code)
        || has_unread_edit(prose)
        || (situation.was_asked && may_be_file);
    if was_meant_as_change {
        return Some(Action::malformed(None, CODE_NOT_SAVED));
    }
    if may_be_file {
        let why = format!("{CODE_NOT_SAVED}. If it only explained something, reply with <done/>");
        return Some(Action::Unknown { why });
    }
    if !situation.has_finished && tools::names().any(|name| has_unread_call(prose, name)) {
        let why = CALL_NOT_MADE.to_owned();
        return Some(Action::Unknown { why });
    }

    None
}

/// Returns whether `prose` holds a call to change a file, in a syntax that the parser cannot read.
fn has_unread_edit(prose: &str) -> bool {
    [WriteFile::NAME, EditFile::NAME, DeleteFile::NAME]
        .into_iter()
        .any(|name| has_unread_call(prose, name))
}

/// Returns whether `prose` calls the tool `name` in JSON, as a Python function or as an element.
fn has_unread_call(prose: &str, name: &str) -> bool {
    let quotes =
        |word: &str| prose.contains(&format!("\"{word}\"")) || prose.contains(&format!("'{word}'"));
    if quotes(name) && (quotes("path") || quotes("arguments")) {
        return true;
    }

    // A Python call counts only with a named argument, which a mention of the tool lacks.
    let is_called = prose.split(&format!("{name}(")).skip(1).any(|arguments| {
        let after_name = arguments
            .trim_start()
            .trim_start_matches(char::is_alphabetic);
        after_name.starts_with("=\"") || after_name.starts_with("='")
    });

    let element = format!("<{name}>");
    is_called
        || prose
            .lines()
            .any(|line| line.trim_start().starts_with(&element))
}

/// Returns whether `action` replaces an existing file with at least three quarters as much text.
fn is_whole_rewrite(action: &Action, draft: &Tree) -> bool {
    let Action::Write(write) = action else {
        return false;
    };
    draft
        .get(&write.path)
        .is_some_and(|old| write.content.len() as u64 * 4 >= old.size * 3)
}

/// Reads the blocks as a page, followed by the one stylesheet and the one script that it links to.
fn page_with_linked_files(blocks: &[FencedBlock<'_>]) -> Option<Vec<Action>> {
    let (first, rest) = blocks.split_first()?;
    let page = html_document(&first.code)?;
    let mut files = vec![WriteFile::action("index.html", format!("{page}\n"))];

    for block in rest {
        let extension = match block.language {
            "css" => "css",
            "js" | "javascript" => "js",
            _ => return None,
        };

        let path = only_linked_path(page, extension)?;
        if files
            .iter()
            .any(|file| file.edited_path() == Some(path.as_str()))
        {
            return None;
        }
        files.push(WriteFile::action(path.as_str(), &block.code));
    }

    Some(files)
}

/// Returns the local file with `extension` that `page` refers to, if there is exactly one.
fn only_linked_path(page: &str, extension: &str) -> Option<ProjectPath> {
    let mut paths = BTreeSet::new();
    for value in page.split(['"', '\'']) {
        let is_local = !value.contains("//") && !value.contains(' ');
        if is_local
            && let Ok(path) = ProjectPath::new(value.trim_start_matches('/'))
            && path.extension() == extension
        {
            paths.insert(path);
        }
    }

    if paths.len() == 1 {
        paths.pop_first()
    } else {
        None
    }
}

/// Returns whether `document` is all that the reply has to say, and not an example within it.
fn is_whole_reply(prose: &str, document: &str) -> bool {
    let is_one_block = prose.trim().starts_with("```") && prose.trim().ends_with("```");
    prose.len() - document.len() < MAX_CHATTER_BYTES && (is_one_block || !prose.contains("```"))
}

/// Returns the HTML document in `text`, if there is exactly one and it starts on a line of its own.
fn html_document(text: &str) -> Option<&str> {
    let lowercase = text.to_ascii_lowercase();
    let start = lowercase
        .find("<!doctype html")
        .or_else(|| lowercase.find("<html"))?;
    let end = lowercase.find("</html>")? + "</html>".len();

    let before = lowercase[..start].trim_end_matches(' ');
    let starts_line = before.is_empty() || before.ends_with('\n');
    if !starts_line || lowercase.matches("</html>").count() != 1 {
        return None;
    }

    text.get(start..end)
}

/// Returns the closed code blocks, apart from those of shell commands.
fn fenced_blocks(prose: &str) -> Vec<FencedBlock<'_>> {
    let mut blocks = Vec::new();
    let mut heading = "";
    let mut open_block: Option<FencedBlock<'_>> = None;

    for line in prose.lines() {
        let after_fence = line.trim().strip_prefix("```");

        match (&mut open_block, after_fence) {
            (Some(_), Some("")) => blocks.extend(open_block.take()),
            (Some(block), _) => block.code.extend([line, "\n"]),
            (None, Some(language)) => {
                open_block = Some(FencedBlock {
                    heading,
                    language,
                    code: String::new(),
                });
                heading = "";
            }
            (None, None) if !line.trim().is_empty() => heading = line,
            (None, None) => {}
        }
    }

    blocks.retain(|block| !matches!(block.language, "sh" | "bash" | "shell" | "console"));
    blocks
}

/// Returns the path in a line that holds nothing else but Markdown's decoration.
fn file_name(line: &str) -> Option<String> {
    let is_decoration = |c: char| c.is_whitespace() || "#*`:".contains(c);
    let line = line.trim_matches(is_decoration);
    let name = line
        .strip_prefix("File:")
        .unwrap_or(line)
        .trim_matches(is_decoration);

    let path = ProjectPath::new(name).ok()?;
    if name.contains(' ') || !FILE_EXTENSIONS.contains(&path.extension()) {
        return None;
    }

    Some(path.to_string())
}

impl FencedBlock<'_> {
    fn looks_like_file(&self) -> bool {
        file_name(self.heading).is_some()
            || self.code.lines().count() >= MIN_FILE_LINES
            || self.code.contains("export default")
            || self.code.contains("</html>")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PAGE: &str = "<!DOCTYPE html>\n<html><body>Hi</body></html>";

    fn actions(prose: &str, is_new_project: bool, cut: bool) -> Vec<Action> {
        recover_actions(
            prose,
            &Situation {
                is_new_project,
                draft: &Tree::default(),
                has_finished: false,
                was_asked: false,
            },
            cut,
        )
    }

    fn write(path: &str, content: &str) -> Action {
        WriteFile::action(path, content)
    }

    #[test]
    fn a_bare_document_is_the_index() {
        for (reply, is_new_project) in [
            (PAGE.to_owned(), false),
            (format!("Here it is:\n```html\n{PAGE}\n```\nEnjoy."), true),
        ] {
            assert_eq!(
                actions(&reply, is_new_project, false),
                [write("index.html", &format!("{PAGE}\n"))]
            );
        }
    }

    #[test]
    fn blocks_under_file_names_are_those_files() {
        let reply = "### `src/a.ts`\n\n```ts\nlet a\n```\n**File: b.css**\n```\nb \
                     {}\n```\nRun:\n```sh\nnpm start\n```";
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
    fn a_call_in_a_syntax_that_is_not_read_asks_for_a_corrective_turn() {
        for reply in [
            "[edit_file(path=\"a.ts\", find=\"a\", replace=\"b\")]",
            "```python\nwrite_file(path='a.ts', content='a')\n```",
            "Now:\n<delete_file>\n<path>a.ts</path>\n</delete_file>",
            "{'tool': 'edit_file', 'path': 'a.ts'}",
        ] {
            let actions = actions(reply, false, false);
            assert!(matches!(actions[..], [Action::Malformed { .. }]), "{reply}");
        }

        let search = actions("[search_files(text=\"cart\")]", false, false);
        assert!(matches!(search[..], [Action::Unknown { .. }]));
        for mention in [
            "I used `edit_file(…)` for it.",
            "```py\nwrite_file(path, text)\n```",
        ] {
            assert_eq!(actions(mention, false, false), [], "{mention}");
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
