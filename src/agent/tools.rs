//! The native tools: what the model is offered, and how its calls become actions.

use serde::Deserialize;
use serde_json::{Value, json};

use super::action::{Action, Change};
use crate::llm::Tool;

pub const WRITE_FILE: &str = "write_file";
pub const INSTALL: &str = "install_packages";

#[derive(Deserialize)]
#[serde(tag = "name", content = "arguments", rename_all = "snake_case")]
enum ToolCall {
    ReadFile {
        path: String,
        line: Option<usize>,
    },
    WriteFile {
        path: String,
        content: String,
    },
    EditFile {
        path: String,
        find: String,
        replace: String,
    },
    DeleteFile {
        path: String,
    },
    SearchFiles {
        text: String,
    },
    InstallPackages {
        packages: Vec<String>,
    },
    RunCommand {
        command: String,
    },
    Screenshot {
        route: Option<String>,
    },
    WebSearch {
        query: String,
    },
    FetchUrl {
        url: String,
    },
    MakeAsset {
        path: String,
        prompt: String,
    },
}

/// What only some models and servers have.
#[derive(Clone, Copy)]
pub enum Extra {
    Screenshot,
    WebSearch,
    Fetch,
    /// With what it can make.
    Asset(&'static str),
}

impl Extra {
    /// The tool's name, its argument with an example, and what it does.
    fn facts(self) -> [&'static str; 4] {
        match self {
            Self::Screenshot => [
                "screenshot",
                "route",
                "/",
                "Builds the app as it stands and shows you one page. Use it when the look matters and you are unsure of it.",
            ],
            Self::WebSearch => [
                "web_search",
                "query",
                "a few words",
                "Searches the web. Use it for facts or documentation that you lack.",
            ],
            Self::Fetch => [
                "fetch_url",
                "url",
                "https://example.com",
                "Reads a public web page as text. The address must stand, whole, in the request, a search result or a page that you have read.",
            ],
            Self::Asset(purpose) => [
                "make_asset",
                "prompt",
                "what the picture shows, or the words to speak",
                purpose,
            ],
        }
    }

    pub fn as_tag(self) -> String {
        let [name, argument, example, purpose] = self.facts();
        let purpose = purpose[..1].to_lowercase() + &purpose[1..];

        match self {
            Self::Asset(_) => format!("<asset path=\"…\">{example}</asset> {purpose}"),
            Self::WebSearch => format!("<{name}>{example}</{name}> {purpose}"),
            _ => format!(
                "<{} {argument}=\"{example}\"/> {purpose}",
                name.trim_end_matches("_url")
            ),
        }
    }
}

pub fn offered(packages: bool, extras: &[Extra]) -> Vec<Tool> {
    let text = |description: &str| json!({"type": "string", "description": description});
    let path = || text("Relative to the project's root, like src/App.tsx");
    let tool = |name, description, required: &[&str], properties: Value| Tool {
        name,
        description,
        schema: json!({"type": "object", "properties": properties, "required": required}),
    };

    let mut tools = vec![
        tool(
            "read_file",
            "Read a text file of the project.",
            &["path"],
            json!({"path": path(), "line": {"type": "integer", "description": "The line to start at, for a long file"}}),
        ),
        tool(
            WRITE_FILE,
            "Create a file, or replace all of it. Give the path first.",
            &["path", "content"],
            json!({"path": path(), "content": text("The whole file, with nothing left out")}),
        ),
        tool(
            "edit_file",
            "Replace one passage of a file. Prefer this to rewriting a file for a small change.",
            &["path", "find", "replace"],
            json!({"path": path(), "find": text("Text that is in the file exactly once"), "replace": text("What takes its place")}),
        ),
        tool(
            "delete_file",
            "Delete a file or a folder.",
            &["path"],
            json!({"path": path()}),
        ),
        tool(
            "search_files",
            "List the lines of all files that hold a text, ignoring case.",
            &["text"],
            json!({"text": text("Plain text, no pattern")}),
        ),
        tool(
            "run_command",
            "Run one program in the project's folder, with no shell and no network. Files that it changes are kept.",
            &["command"],
            json!({"command": text("Such as: mv src/a.ts src/lib/a.ts")}),
        ),
    ];
    if packages {
        let packages =
            json!({"packages": {"type": "array", "items": text("A name, or name@version")}});
        tools.push(tool(
            INSTALL,
            "Add npm packages to the project.",
            &["packages"],
            packages,
        ));
    }

    for [name, argument, example, purpose] in extras.iter().map(|extra| extra.facts()) {
        tools.push(match name {
            "make_asset" => tool(
                name,
                purpose,
                &["path", argument],
                json!({"path": path(), argument: text(example)}),
            ),
            _ => tool(
                name,
                purpose,
                &[argument],
                json!({argument: text(&format!("Such as: {example}"))}),
            ),
        });
    }

    tools
}

/// `cut` says that the output limit ended the reply; `path` is what could be read of a broken call.
pub fn action(name: &str, arguments: &str, cut: bool, path: Option<&str>) -> Action {
    let changes_files = matches!(name, WRITE_FILE | "edit_file" | "delete_file" | INSTALL);
    let broken = |why: String| {
        if changes_files {
            Action::malformed(path, why)
        } else {
            Action::Unknown { why }
        }
    };

    // A call with no arguments may come with no text at all.
    let arguments: Value = match serde_json::from_str(if arguments.is_empty() {
        "{}"
    } else {
        arguments
    }) {
        Ok(arguments) => arguments,
        Err(_) if cut => {
            return Action::Cut {
                path: path.map(str::to_owned),
            };
        }
        Err(error) => return broken(format!("The arguments are not valid JSON: {error}")),
    };

    match serde_json::from_value(json!({"name": name, "arguments": arguments})) {
        Ok(ToolCall::ReadFile { path, line }) => Action::Read { path, line },
        Ok(ToolCall::WriteFile { path, content }) => Action::Write { path, content },
        Ok(ToolCall::EditFile {
            path,
            find,
            replace,
        }) => Action::Edit {
            path,
            changes: vec![Change { find, replace }],
        },
        Ok(ToolCall::DeleteFile { path }) => Action::Delete { path },
        Ok(ToolCall::SearchFiles { text }) => Action::Search { text },
        Ok(ToolCall::InstallPackages { packages }) => {
            Action::install(packages.iter().map(|spec| spec.trim()))
        }
        Ok(ToolCall::Screenshot { route }) => Action::Screenshot {
            route: route.unwrap_or_else(|| "/".to_owned()),
        },
        Ok(ToolCall::WebSearch { query }) => Action::WebSearch { query },
        Ok(ToolCall::FetchUrl { url }) => Action::Fetch { url },
        Ok(ToolCall::MakeAsset { path, prompt }) => Action::Asset { path, prompt },
        Ok(ToolCall::RunCommand { command }) => Action::from_command(&command),
        Err(_) if cut => Action::Cut {
            path: path.map(str::to_owned),
        },
        Err(error) => broken(format!("The call does not fit any tool: {error}")),
    }
}
