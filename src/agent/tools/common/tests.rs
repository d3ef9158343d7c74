//! Pins what must not change by accident: how actions are stored, and what providers are sent.

use serde_json::{Value, json};

use super::{PATH_DESCRIPTION, decode_call};
use crate::agent::tools::{Action, TOOLS};
use crate::protocol::text::to_json;

fn decode(name: &str, arguments: &str) -> Action {
    decode_call(name, arguments, false, None)
}

/// Asserts that `action` is stored as `json`, and read back from it.
fn assert_stored_as(action: &Action, json: &str) {
    assert_eq!(to_json(action), json);
    assert_eq!(serde_json::from_str::<Action>(json).unwrap(), *action);
}

#[test]
fn each_tools_call_keeps_its_stored_form() {
    let cases = [
        (
            "read_file",
            r#"{"path":"a"}"#,
            r#"{"action":"read","path":"a","line":null}"#,
        ),
        (
            "read_file",
            r#"{"path":"a","line":3}"#,
            r#"{"action":"read","path":"a","line":3}"#,
        ),
        (
            "write_file",
            r#"{"path":"a","content":"b"}"#,
            r#"{"action":"write","path":"a","content":"b"}"#,
        ),
        (
            "edit_file",
            r#"{"path":"a","find":"b","replace":"c"}"#,
            r#"{"action":"edit","path":"a","changes":[{"find":"b","replace":"c"}]}"#,
        ),
        (
            "delete_file",
            r#"{"path":"a"}"#,
            r#"{"action":"delete","path":"a"}"#,
        ),
        (
            "search_files",
            r#"{"text":"a"}"#,
            r#"{"action":"search","text":"a"}"#,
        ),
        (
            "run_command",
            r#"{"command":"ls"}"#,
            r#"{"action":"command","line":"ls"}"#,
        ),
        (
            "install_packages",
            r#"{"packages":["a"]}"#,
            r#"{"action":"install","packages":["a"]}"#,
        ),
        (
            "make_asset",
            r#"{"path":"a","prompt":"b"}"#,
            r#"{"action":"asset","path":"a","prompt":"b"}"#,
        ),
        (
            "screenshot",
            r#"{"route":"/a"}"#,
            r#"{"action":"screenshot","route":"/a"}"#,
        ),
        (
            "web_search",
            r#"{"query":"a"}"#,
            r#"{"action":"webSearch","query":"a"}"#,
        ),
        (
            "fetch_url",
            r#"{"url":"a"}"#,
            r#"{"action":"fetch","url":"a"}"#,
        ),
        (
            "load_rows",
            r#"{"file":"a","collection":"b","columns":[{"header":"c","field":"d"}]}"#,
            concat!(
                r#"{"action":"load","file":"a","collection":"b","sheet":null,"decimal":null,"#,
                r#""dates":null,"columns":[{"header":"c","field":"d"}]}"#
            ),
        ),
    ];

    for (name, arguments, stored) in cases {
        assert_stored_as(&decode(name, arguments), stored);
    }
}

#[test]
fn actions_that_call_no_tool_keep_their_stored_form() {
    assert_stored_as(&Action::Done, r#"{"action":"done"}"#);
    assert_stored_as(
        &Action::Unknown { why: "a".into() },
        r#"{"action":"unknown","why":"a"}"#,
    );
    assert_stored_as(
        &Action::Cut { path: None },
        r#"{"action":"cut","path":null}"#,
    );
    assert_stored_as(
        &Action::malformed(Some("a"), "b"),
        r#"{"action":"malformed","path":"a","why":"b"}"#,
    );
}

#[test]
fn schemas_hold_only_what_every_provider_accepts() {
    let text = |description: &str| json!({"type": "string", "description": description});
    let assert_schema = |name: &str, properties: Value, required: &[&str]| {
        let tool = TOOLS.iter().find(|tool| tool.name == name).unwrap();
        let expected = json!({"type": "object", "properties": properties, "required": required});
        // As text, so that the order counts: a file can be streamed only once its path is known.
        assert_eq!((tool.schema)().to_string(), expected.to_string());
    };
    let path = text(PATH_DESCRIPTION);

    let line = json!({"type": "integer", "description": "The line to start at, for a long file"});
    assert_schema("read_file", json!({"path": path, "line": line}), &["path"]);

    let content = text("The whole file, with nothing left out");
    assert_schema(
        "write_file",
        json!({"path": path, "content": content}),
        &["path", "content"],
    );

    let packages = json!({"type": "array", "items": text("A name, or name@version")});
    assert_schema(
        "install_packages",
        json!({"packages": packages}),
        &["packages"],
    );

    assert_schema(
        "screenshot",
        json!({"route": text("Such as: /")}),
        &["route"],
    );
}

#[test]
fn every_tool_has_names_of_its_own() {
    for (index, tool) in TOOLS.iter().enumerate() {
        for other in &TOOLS[..index] {
            assert_ne!(tool.name, other.name);
            assert_ne!(tool.tag.name, other.tag.name);
        }
    }
}

#[test]
fn arguments_are_read_leniently() {
    assert_eq!(
        decode("screenshot", ""),
        decode("screenshot", r#"{"route":"/"}"#)
    );
    assert_eq!(
        decode("read_file", r#"{"path":"a","line":null,"why":"to see"}"#),
        decode("read_file", r#"{"path":"a"}"#)
    );

    let install = decode("install_packages", r#"{"packages":["a"]}"#);
    assert_eq!(
        decode("install_packages", r#"{"packages":[" a ","-D",""]}"#),
        install
    );
    assert_eq!(
        decode("run_command", r#"{"command":"npm i -D a"}"#),
        install
    );
}

#[test]
fn a_broken_edit_is_left_undone_and_a_broken_question_is_not() {
    assert!(matches!(
        decode("write_file", "{"),
        Action::Malformed { .. }
    ));
    assert!(matches!(
        decode("install_packages", "{}"),
        Action::Malformed { .. }
    ));
    assert!(matches!(decode("read_file", "{}"), Action::Unknown { .. }));
    assert!(matches!(
        decode("make_coffee", "{}"),
        Action::Unknown { .. }
    ));

    let path = Some("a".to_owned());
    assert_eq!(
        decode_call("write_file", "{", true, Some("a")),
        Action::Cut { path }
    );
}
