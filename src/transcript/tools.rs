//! Describes an outside agent's tool call in plain words.

use serde_json::Value;

use crate::protocol::log::{State, ToolUse};

/// How much of a long argument a call's description keeps. Only its start is shown, but any secret
/// in that start must stay whole until it has been redacted.
const DETAIL_BYTES: usize = 128 * 1024;

/// The names under which the agents' tools take a path.
const PATH_FIELDS: &[&str] = &[
    "file_path",
    "filePath",
    "notebook_path",
    "absolute_path",
    "dir_path",
    "path",
];

/// Returns a running call of the tool `name`. Paths are shown relative to `working_dir`.
pub fn describe_call(id: &str, name: &str, input: &Value, working_dir: &str) -> ToolUse {
    // Screens hide appkiln's own tools of these names, because their `file` events say it all.
    let shown_name = match name {
        "write" => "Write",
        "edit" => "Edit",
        "delete" => "Delete",
        name => name,
    };

    ToolUse {
        id: id.to_owned(),
        name: shown_name.to_owned(),
        detail: describe_action(name, input, working_dir),
        state: State::Running,
        output: None,
        exit_code: None,
        command: first_field(input, &["command"]).map(str::to_owned),
    }
}

/// Says what a call does, such as "Reading src/App.tsx".
fn describe_action(name: &str, input: &Value, working_dir: &str) -> String {
    let path = first_field(input, PATH_FIELDS).map(|path| relative_to(working_dir, path));
    let description = first_field(input, &["description"]);

    let (verb, object) = match name.to_lowercase().replace('_', "").as_str() {
        "read" | "readfile" => ("Reading", path),
        "write" | "writefile" => ("Writing", path),
        "edit" | "multiedit" | "notebookedit" | "replace" => ("Editing", path),
        "ls" | "list" | "listdirectory" => ("Listing", path),
        "grep" | "glob" | "grepsearch" | "searchfilecontent" => {
            ("Searching for", first_field(input, &["pattern"]))
        }
        "websearch" | "googlewebsearch" => {
            ("Searching the web for", first_field(input, &["query"]))
        }
        "webfetch" => ("Reading", first_field(input, &["url", "prompt"])),
        "todowrite" | "writetodos" => ("Updating", Some("the plan")),
        "agent" | "task" => ("Delegating:", description),
        _ if description.is_some() => ("", description),
        _ => ("Running", first_field(input, &["command"])),
    };

    let Some(object) = object else {
        return format!("Using {name}");
    };
    let object = &object[..object.floor_char_boundary(DETAIL_BYTES)];
    format!("{verb} {object}").trim().to_owned()
}

/// Returns the first of the named fields that is a string, unless that string is empty.
fn first_field<'a>(input: &'a Value, names: &[&str]) -> Option<&'a str> {
    let value = names.iter().find_map(|name| input[name].as_str())?;
    (!value.is_empty()).then_some(value)
}

fn relative_to<'a>(folder: &str, path: &'a str) -> &'a str {
    if !folder.is_empty()
        && let Some(rest) = path.strip_prefix(folder)
        && let Some(relative) = rest.strip_prefix('/')
    {
        return relative;
    }
    path
}
