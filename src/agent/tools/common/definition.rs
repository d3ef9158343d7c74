//! Offers the registry's tools to a model, and decodes its native calls.

use std::fmt::Write;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value};

use super::{Allowance, TagForm, Tool, ToolSetup};
use crate::agent::tools::{Action, TOOLS};
use crate::llm;

/// What is known of a [`Tool`] without a call to it, as a value that can go in a list.
pub struct Definition {
    pub name: &'static str,
    pub event_name: &'static str,
    pub tag: TagForm,
    pub allowance: Allowance,
    pub is_edit: bool,
    pub logs_start: bool,
    pub logs_output: bool,
    pub description: fn(&ToolSetup<'_>) -> Option<&'static str>,
    pub schema: fn() -> Value,
    pub decode: fn(Value) -> serde_json::Result<Action>,
}

impl Definition {
    pub const fn of<T: Tool>() -> Self {
        Self {
            name: T::NAME,
            event_name: T::EVENT_NAME,
            tag: T::TAG,
            allowance: T::ALLOWANCE,
            is_edit: T::IS_EDIT,
            logs_start: T::LOGS_START,
            logs_output: T::LOGS_OUTPUT,
            description: T::description,
            schema: schema_for::<T::Arguments>,
            decode: |arguments| serde_json::from_value(arguments).map(T::from_arguments),
        }
    }

    /// Returns the tool's description if it is offered under `setup`.
    fn offer(&self, setup: &ToolSetup<'_>) -> Option<&'static str> {
        let is_core = self.tag.example.is_none();
        if setup.is_small_model && !is_core {
            return None;
        }

        (self.description)(setup)
    }
}

/// Returns the tools to send to a model that calls them natively.
pub fn native_tools(setup: &ToolSetup<'_>) -> Vec<llm::Tool> {
    let mut offered = Vec::new();
    for tool in TOOLS {
        if let Some(description) = tool.offer(setup) {
            offered.push(llm::Tool {
                name: tool.name,
                description,
                schema: (tool.schema)(),
            });
        }
    }

    offered
}

/// Returns a line of instructions for each offered tag that prompts/tags.md does not explain.
pub fn tag_instructions(setup: &ToolSetup<'_>) -> String {
    let mut lines = String::new();
    for tool in TOOLS {
        if let (Some(example), Some(description)) = (tool.tag.example, tool.offer(setup)) {
            let (first_letter, rest) = description.split_at(description.ceil_char_boundary(1));
            let _ = writeln!(lines, "{example} {}{rest}", first_letter.to_lowercase());
        }
    }

    lines
}

/// Finds the tool's tag that is called `name`.
pub fn find_tag(name: &str) -> Option<TagForm> {
    TOOLS
        .iter()
        .map(|tool| tool.tag)
        .find(|tag| tag.name == name)
}

/// Returns the names of all tools.
pub fn names() -> impl Iterator<Item = &'static str> {
    TOOLS.iter().map(|tool| tool.name)
}

/// Returns the name of the tool that a model means. One that was taught the tags calls a tool by
/// the name of its tag.
pub fn name_for(written: &str) -> &str {
    let tool = TOOLS.iter().find(|tool| tool.tag.name == written);
    tool.map_or(written, |tool| tool.name)
}

/// Returns the JSON arguments for a call whose values were all written as text. The tool's schema
/// says which of them are numbers or lists.
pub fn arguments_from_text(name: &str, values: &[(&str, &str)]) -> String {
    let tool = TOOLS.iter().find(|tool| tool.name == name);
    let schema = tool.map(|tool| (tool.schema)()).unwrap_or_default();

    let mut arguments = Map::new();
    for &(key, text) in values {
        let value = match schema["properties"][key]["type"].as_str() {
            _ if key == "path" => text.trim().into(),
            Some("string") | None => text.into(),
            Some(_) => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
        };
        arguments.insert(key.to_owned(), value);
    }

    Value::Object(arguments).to_string()
}

/// Decodes a native call. One that cannot be decoded becomes an action that tells the model why.
///
/// `was_cut` says that the output limit ended the reply. `path` is the path that could be read from
/// the arguments while they streamed, if any.
pub fn decode_call(name: &str, arguments: &str, was_cut: bool, path: Option<&str>) -> Action {
    let tool = TOOLS.iter().find(|tool| tool.name == name);
    let reason = match decode_arguments(tool, name, arguments) {
        Ok(action) => return action,
        Err(reason) => reason,
    };

    if was_cut {
        Action::Cut {
            path: path.map(str::to_owned),
        }
    } else if tool.is_some_and(|tool| tool.is_edit) {
        Action::malformed(path, reason)
    } else {
        Action::Unknown { why: reason }
    }
}

fn decode_arguments(tool: Option<&Definition>, name: &str, json: &str) -> Result<Action, String> {
    // A call with no arguments may come with no text at all.
    let json = if json.is_empty() { "{}" } else { json };
    let arguments = serde_json::from_str(json)
        .map_err(|error| format!("The arguments are not valid JSON: {error}"))?;

    let Some(tool) = tool else {
        let names = names().collect::<Vec<_>>().join("`, `");
        return Err(format!(
            "The call does not fit any tool: unknown name `{name}`, expected one of `{names}`"
        ));
    };

    (tool.decode)(arguments).map_err(|error| format!("The call does not fit any tool: {error}"))
}

/// Returns the schema of a tool's arguments, in the form that every provider accepts.
fn schema_for<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    let mut schema = settings.into_generator().into_root_schema_for::<T>();

    // The type's own doc comment is for us. The model has the tool's description.
    schema.remove("description");
    simplify(schema.as_value())
}

/// Keeps only the keywords that all providers understand. Gemini and strict endpoints refuse
/// others, such as `$schema`, `title` and `format`, and a type that is a union with null.
fn simplify(schema: &Value) -> Value {
    let mut simple = Map::new();

    for keyword in [
        "type",
        "description",
        "enum",
        "items",
        "properties",
        "required",
    ] {
        let Some(value) = schema.get(keyword) else {
            continue;
        };
        let value = match (keyword, value) {
            ("type", Value::Array(types)) => types
                .iter()
                .find(|name| *name != "null")
                .cloned()
                .unwrap_or_default(),
            ("items", _) => simplify(value),
            ("properties", Value::Object(properties)) => properties
                .iter()
                .map(|(name, property)| (name.clone(), simplify(property)))
                .collect(),
            _ => value.clone(),
        };
        simple.insert(keyword.to_owned(), value);
    }

    Value::Object(simple)
}
