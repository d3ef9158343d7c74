//! Says in plain words what another agent's tool call does.

use serde_json::Value;

use crate::protocol::log::{State, ToolUse};

/// A call's detail needs only the start of a long command, with room for any secret in it to be whole.
const DETAIL_BYTES: usize = 128 * 1024;

/// Paths are shown from `folder`.
pub fn call(id: &str, name: &str, input: &Value, folder: &str) -> ToolUse {
    let field = |names: &[&str]| {
        names
            .iter()
            .find_map(|name| input[name].as_str())
            .filter(|text| !text.is_empty())
    };
    let path = field(&[
        "file_path",
        "filePath",
        "notebook_path",
        "absolute_path",
        "dir_path",
        "path",
    ]);
    let path = path.map(|path| {
        path.strip_prefix(folder)
            .and_then(|rest| rest.strip_prefix('/'))
            .filter(|_| !folder.is_empty())
            .unwrap_or(path)
    });

    let (verb, object) = match name.to_lowercase().replace('_', "").as_str() {
        "read" | "readfile" => ("Reading", path),
        "write" | "writefile" => ("Writing", path),
        "edit" | "multiedit" | "notebookedit" | "replace" => ("Editing", path),
        "ls" | "list" | "listdirectory" => ("Listing", path),
        "grep" | "glob" | "grepsearch" | "searchfilecontent" => {
            ("Searching for", field(&["pattern"]))
        }
        "websearch" | "googlewebsearch" => ("Searching the web for", field(&["query"])),
        "webfetch" => ("Reading", field(&["url", "prompt"])),
        "todowrite" | "writetodos" => ("Updating", Some("the plan")),
        "agent" | "task" => ("Delegating:", field(&["description"])),
        _ if field(&["description"]).is_some() => ("", field(&["description"])),
        _ => ("Running", field(&["command"])),
    };

    let object = object.map(|object| &object[..object.floor_char_boundary(DETAIL_BYTES)]);
    let detail = object.map_or_else(
        || format!("Using {name}"),
        |object| format!("{verb} {object}").trim().to_owned(),
    );

    // Screens hide our own tools of these names, whose `file` events say it all.
    let name = match name {
        "write" => "Write",
        "edit" => "Edit",
        "delete" => "Delete",
        name => name,
    };

    let command = field(&["command"]).map(str::to_owned);
    ToolUse {
        id: id.to_owned(),
        name: name.to_owned(),
        detail,
        state: State::Running,
        output: None,
        exit_code: None,
        command,
    }
}
