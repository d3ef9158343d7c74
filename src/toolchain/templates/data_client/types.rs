//! Writes the TypeScript types that follow from an app's data.json.
//!
//! The client cannot import data.json for this, since a JSON module has no literal types.

use std::fmt::Write;

use super::{REACT_CLIENT, TYPES_FILE};
use crate::blob::BlobError;
use crate::files::{Files, Tree};
use crate::protocol::data::{FieldSpec, FieldType, Rules};
use crate::protocol::ids::Digest;
use crate::protocol::text::to_json;

const NO_COLLECTIONS: &str = include_str!("../../../../templates/data/data-client/schema.ts");
/// The part of that file which the collections replace.
const PLACEHOLDER: &str = "Record<never, never>";

/// Returns the text that [`TYPES_FILE`] should have, if a tree uses that file and has other text in
/// it. While data.json has a mistake, the file stays as it is.
pub async fn outdated_types(files: &Files, tree: &Tree) -> Result<Option<String>, BlobError> {
    let mut importers = REACT_CLIENT.iter().filter(|(path, _)| *path != TYPES_FILE);
    if !importers.all(|(path, _)| tree.get(path).is_some()) {
        return Ok(None);
    }
    let Ok(rules) = files.rules(tree).await? else {
        return Ok(None);
    };

    let text = declarations(&rules);
    let stored = tree.get(TYPES_FILE);
    let is_current = stored.is_some_and(|entry| entry.hash == Digest::of(&text));
    Ok((!is_current).then_some(text))
}

/// Returns the text of [`TYPES_FILE`]. Each name and value is written as JSON, which TypeScript
/// reads the same way.
fn declarations(rules: &Rules) -> String {
    if rules.access.0.is_empty() {
        return NO_COLLECTIONS.to_owned();
    }

    let mut collections = "{\n".to_owned();
    for collection in rules.access.0.keys() {
        let name = to_json(collection);
        let schema = rules.schema_for(collection);
        if schema.fields.is_none() {
            let _ = writeln!(collections, "  {name}: unknown");
            continue;
        }

        let mut stored = String::new();
        let mut input = String::new();
        for (field, spec) in schema.declared() {
            stored += &property(field, spec, spec.optional);
            input += &property(field, spec, spec.optional || spec.default.is_some());
        }
        let _ = writeln!(
            collections,
            "  {name}: {{\n    fields: {{\n{stored}    }}\n    input: {{\n{input}    }}\n  }}"
        );
    }
    collections.push('}');

    NO_COLLECTIONS.replace(PLACEHOLDER, &collections)
}

fn property(name: &str, spec: &FieldSpec, may_be_missing: bool) -> String {
    let mut choices = match &spec.kind {
        FieldType::Text | FieldType::Date | FieldType::File => vec!["string".to_owned()],
        FieldType::Number => vec!["number".to_owned()],
        FieldType::Boolean => vec!["boolean".to_owned()],
        FieldType::Json => vec!["unknown".to_owned()],
        FieldType::OneOf(values) => values.iter().map(to_json).collect(),
    };
    if spec.optional {
        choices.push("null".to_owned());
    }

    let mark = if may_be_missing { "?" } else { "" };
    format!("      {}{mark}: {}\n", to_json(&name), choices.join(" | "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stored_and_new_documents_get_their_own_types() {
        let rules = br#"{
            "notes": "members",
            "claims": {"fields": {
                "what": {"type": "text", "was": "title"},
                "due": "date?",
                "size": {"type": [1, 2.5, "a \"b\"\n"], "default": 1}
            }}
        }"#;
        let expected = r#"export type Collections = {
  "claims": {
    fields: {
      "what": string
      "due"?: string | null
      "size": 1 | 2.5 | "a \"b\"\n"
    }
    input: {
      "what": string
      "due"?: string | null
      "size"?: 1 | 2.5 | "a \"b\"\n"
    }
  }
  "notes": unknown
}
"#;

        let text = declarations(&Rules::parse(rules).unwrap());
        assert!(text.ends_with(expected), "{text}");
    }
}
