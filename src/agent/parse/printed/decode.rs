//! Turns the text of a printed call into actions. Nothing is carried out on a guess: a call that
//! cannot be read for certain becomes an action that tells the model so.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::agent::parse::partial_write::PartialWrite;
use crate::agent::tools::{self, Action};

const UNREADABLE: &str = "Your tool call came as text that cannot be read, so it was not carried \
                          out. Make it again. A file can also be written as <file \
                          path=\"the/path\">the whole file</file>";

/// Matches the start of a call that is written in tags, and captures the tool's name.
static NAME_IN_TAGS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^<(?:function=|invoke\s*name=|tool_call>)["']?([\w.-]+)["']?>?"#)
        .expect("the pattern is valid")
});

/// Captures the tool's name where it stands before the JSON, and not in it.
static NAME_BEFORE_JSON: LazyLock<Regex> = LazyLock::new(|| {
    let markers = r"functions\.|\[TOOL_CALLS\]|<｜tool▁call▁begin｜>(?:function<｜tool▁sep｜>)?";
    Regex::new(&format!(r"(?:{markers})(\w+)")).expect("the pattern is valid")
});

/// Matches the start of a parameter, up to its value, and captures its name.
static PARAMETER: LazyLock<Regex> = LazyLock::new(|| {
    let as_attribute = r#"<parameter(?:=| name=)["']?(\w+)[^<>]*>"#;
    let as_element = r"<arg_key>\s*(\w+)\s*</arg_key>\s*<arg_value>";
    Regex::new(&format!("^(?:{as_attribute}|{as_element})")).expect("the pattern is valid")
});

/// Decodes a call whose arguments are JSON, or a list of such calls.
pub fn from_json(source: &str, was_cut: bool) -> Vec<Action> {
    let Some(brace) = source.find('{') else {
        return vec![unreadable(None, was_cut)];
    };

    let header = source[..brace].trim_end();
    if let Some(captures) = NAME_BEFORE_JSON.captures(header) {
        return vec![from_json_arguments(&captures[1], &source[brace..], was_cut)];
    }

    let start = header.strip_suffix('[').map_or(brace, str::len);
    match serde_json::from_str(&source[start..]) {
        Ok(Value::Array(calls)) => calls.iter().map(from_json_object).collect(),
        Ok(call) => vec![from_json_object(&call)],
        Err(_) => {
            let arguments = source[brace + 1..].trim_start_matches(|character| character != '{');
            vec![unreadable(path_in(arguments).as_deref(), was_cut)]
        }
    }
}

/// Decodes a call that is written in tags.
pub fn from_tags(source: &str, was_cut: bool) -> Vec<Action> {
    let Some(captures) = NAME_IN_TAGS.captures(source) else {
        return vec![unreadable(None, was_cut)];
    };
    let name = &captures[1];

    let mut body = source[captures[0].len()..].trim();
    for closing_tag in ["</tool_call>", "</function>", "</invoke>"] {
        body = body.strip_suffix(closing_tag).unwrap_or(body).trim_end();
    }
    if body.starts_with('{') {
        return vec![from_json_arguments(name, body, was_cut)];
    }

    let (parameters, is_certain) = read_parameters(body);
    let path = parameters.iter().find(|(key, _)| *key == "path");
    let path = path.map(|(_, path)| path.trim());
    if was_cut || !is_certain {
        return vec![unreadable(path, was_cut)];
    }

    let name = tools::name_for(name);
    let arguments = tools::arguments_from_text(name, &parameters);
    vec![tools::decode_call(name, &arguments, false, path)]
}

/// Decodes `{"name": …, "arguments": …}`, which may be wrapped as in OpenAI's API.
fn from_json_object(call: &Value) -> Action {
    let function = call.get("function").unwrap_or(call);
    let Some(name) = function["name"].as_str() else {
        return unreadable(None, false);
    };

    let arguments = match function.get("arguments").or(function.get("parameters")) {
        Some(Value::String(json)) => json.clone(),
        Some(arguments) => arguments.to_string(),
        None => String::new(),
    };
    from_json_arguments(name, &arguments, false)
}

fn from_json_arguments(name: &str, arguments: &str, was_cut: bool) -> Action {
    let path = path_in(arguments);
    tools::decode_call(tools::name_for(name), arguments, was_cut, path.as_deref())
}

/// Returns the path in a call's arguments, even if their JSON is unfinished.
fn path_in(arguments: &str) -> Option<String> {
    let mut partial = PartialWrite::default();
    partial.feed(arguments);
    partial.path
}

/// Returns the names and values of the parameters, and whether it is certain where each one ends.
fn read_parameters(body: &str) -> (Vec<(&str, &str)>, bool) {
    let mut parameters = Vec::new();
    let mut rest = body;

    while !rest.is_empty() {
        let Some(captures) = PARAMETER.captures(rest) else {
            return (parameters, false);
        };
        let (opening, [key]) = captures.extract();
        let closing_tag = if opening.starts_with("<arg_key>") {
            "</arg_value>"
        } else {
            "</parameter>"
        };

        let Some((value, after)) = rest[opening.len()..].split_once(closing_tag) else {
            return (parameters, false);
        };
        parameters.push((key, without_outer_line_ends(value)));
        rest = after.trim_start();
    }

    (parameters, true)
}

/// Removes the line ends that come from putting a value's tags on lines of their own.
fn without_outer_line_ends(value: &str) -> &str {
    match value.strip_prefix('\n') {
        Some(rest) => rest.strip_suffix('\n').unwrap_or(rest),
        None => value,
    }
}

fn unreadable(path: Option<&str>, was_cut: bool) -> Action {
    if was_cut {
        let path = path.map(str::to_owned);
        return Action::Cut { path };
    }

    Action::malformed(path, UNREADABLE)
}
