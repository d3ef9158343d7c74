//! Reads data.json. Any mistake is an error, so that a typo never falls back to a default.

use std::collections::BTreeSet;
use std::fmt;

use indexmap::IndexMap;
use serde::de::{DeserializeOwned, Error, MapAccess};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::{FieldRule, Rule, Rules, Who};
use crate::limits;
use crate::protocol::data::document::check_field_name;
use crate::protocol::data::{Collection, ExactJson, FieldSpec, FieldType, Schema};
use crate::protocol::text::{shorten, single_line};

/// An object's entries. In a plain map, a second entry of one name would silently replace the
/// first.
struct Entries(IndexMap<String, Box<RawValue>>);

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenCollection {
    read: Option<Who>,
    write: Option<Who>,
    create: Option<Who>,
    update: Option<Who>,
    delete: Option<Who>,
    fields: Option<Entries>,
    #[serde(default)]
    unique: Vec<FieldNames>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenField {
    r#type: Value,
    default: Option<ExactJson>,
    write: Option<Who>,
    was: Option<FieldNames>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a field's name, or a list of names")]
enum FieldNames {
    One(String),
    Several(Vec<String>),
}

impl Rules {
    /// Parses the contents of `data.json`. An empty file has no rules.
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let text = encoding_rs::UTF_8.decode(bytes).0;
        let mut rules = Self::default();
        if text.trim().is_empty() {
            return Ok(rules);
        }

        let Entries(entries) =
            serde_json::from_str(&text).map_err(|error| shorten(&error.to_string(), 300))?;
        for (name, json) in entries {
            let collection = Collection::try_from(name)?;
            let (rule, schema) = parse_collection(&json)
                .map_err(|message| shorten(&format!("{collection}: {message}"), 300))?;

            rules.access.0.insert(collection.clone(), rule);
            rules.schemas.insert(collection, schema);
        }
        Ok(rules)
    }
}

/// Parses one collection: an object, or access words that apply to every operation.
fn parse_collection(json: &RawValue) -> Result<(Rule, Schema), String> {
    let written = if is_object(json) {
        parse_part(json)?
    } else {
        let who: Who = parse_part(json)?;
        WrittenCollection {
            read: Some(who.clone()),
            write: Some(who),
            ..WrittenCollection::default()
        }
    };

    let write = written.write.unwrap_or_default();
    let mut rule = Rule {
        read: written.read.unwrap_or_default(),
        create: written.create.unwrap_or_else(|| write.clone()),
        update: written.update.unwrap_or_else(|| write.clone()),
        delete: written.delete.unwrap_or(write),
        ..Rule::default()
    };
    let mut schema = Schema {
        fields: None,
        unique: written.unique.into_iter().map(Vec::from).collect(),
    };

    if let Some(Entries(entries)) = written.fields {
        let fields = schema.fields.insert(IndexMap::new());
        for (name, json) in entries {
            check_field_name(&name)?;
            let (spec, write) =
                parse_field(&json).map_err(|message| format!("{name}: {message}"))?;

            if let Some(write) = write {
                let default = spec.default.clone();
                rule.fields
                    .insert(name.clone(), FieldRule { write, default });
            }
            fields.insert(name, spec);
        }
    }

    check_earlier_names(&schema)?;
    check_references(&rule, &schema)?;

    let has_write_rule = |name: &String| {
        let mut protected = schema
            .declared()
            .filter(|(current, _)| rule.fields.contains_key(*current));
        protected.any(|(current, spec)| current == name || spec.was.contains(name))
    };
    rule.fixed = rule
        .naming_fields()
        .into_iter()
        .filter(|name| !has_write_rule(name))
        .cloned()
        .collect();
    Ok((rule, schema))
}

/// Parses one field, and returns it with its `write` rule. It is an object, or only a type.
fn parse_field(json: &RawValue) -> Result<(FieldSpec, Option<Who>), String> {
    let written = if is_object(json) {
        parse_part(json)?
    } else {
        WrittenField {
            r#type: parse_part(json)?,
            ..WrittenField::default()
        }
    };

    let (kind, optional) = parse_type(&written.r#type)?;
    let spec = FieldSpec {
        kind,
        optional,
        default: written.default,
        was: written.was.map(Vec::from).unwrap_or_default(),
    };

    if let Some(default) = &spec.default {
        if spec.kind == FieldType::File {
            return Err("a file can have no default".to_owned());
        }
        if !spec.accepts(&default.value()) {
            return Err(format!("its default must be {}", spec.kind));
        }
    }
    Ok((spec, written.write))
}

/// Returns a type, and whether it is optional.
fn parse_type(written: &Value) -> Result<(FieldType, bool), String> {
    if let Value::Array(values) = written {
        let allowed: Vec<_> = values
            .iter()
            .filter(|value| !value.is_null())
            .cloned()
            .collect();
        let are_plain = allowed
            .iter()
            .all(|value| value.is_string() || value.is_number());
        if allowed.is_empty() || !are_plain {
            return Err("a list of allowed values must hold texts or numbers".to_owned());
        }

        return Ok((FieldType::OneOf(allowed), values.contains(&Value::Null)));
    }

    let text = written.as_str().unwrap_or_default();
    let kind = match text.strip_suffix('?').unwrap_or(text) {
        "text" => FieldType::Text,
        "number" => FieldType::Number,
        "boolean" => FieldType::Boolean,
        "date" => FieldType::Date,
        "file" => FieldType::File,
        "json" => FieldType::Json,
        _ => {
            return Err(format!(
                "{} is no type; they are text, number, boolean, date, file and json, each with ? \
                 after it if it is optional, or a list of allowed values",
                single_line(&written.to_string(), 60)
            ));
        }
    };
    Ok((kind, text.ends_with('?')))
}

/// Checks that each name, present or earlier, stands for one field only.
fn check_earlier_names(schema: &Schema) -> Result<(), String> {
    let mut taken: BTreeSet<_> = schema.declared().map(|(name, _)| name).collect();
    if taken.len() > limits::DOCUMENT_FIELDS {
        return Err(format!(
            "it may have {} fields at most",
            limits::DOCUMENT_FIELDS
        ));
    }

    for (name, spec) in schema.declared() {
        if spec.was.len() > limits::EARLIER_NAMES {
            return Err(format!(
                "{name}: `was` may have {} names at most",
                limits::EARLIER_NAMES
            ));
        }
        for earlier in &spec.was {
            check_field_name(earlier)?;
            if !taken.insert(earlier) {
                return Err(format!(
                    "{name}: `was` names `{earlier}`, which is another field's name"
                ));
            }
        }
    }
    Ok(())
}

/// Checks the fields that `field:` words and `unique` name.
fn check_references(rule: &Rule, schema: &Schema) -> Result<(), String> {
    let is_too_long = |fields: &Vec<String>| !(1..=limits::UNIQUE_SETS).contains(&fields.len());
    if schema.unique.len() > limits::UNIQUE_SETS || schema.unique.iter().any(is_too_long) {
        let max = limits::UNIQUE_SETS;
        return Err(format!(
            "`unique` takes up to {max} lists, each of 1 to {max} fields"
        ));
    }

    let naming_fields = rule.naming_fields();
    if naming_fields.len() > limits::NAMING_FIELDS {
        return Err(format!(
            "its `field:` words may name {} fields at most",
            limits::NAMING_FIELDS
        ));
    }

    for name in schema
        .unique
        .iter()
        .flatten()
        .chain(naming_fields.iter().copied())
    {
        check_field_name(name)?;

        let mut declared = schema.declared();
        match declared.find(|(current, spec)| *current == name || spec.was.contains(name)) {
            None if schema.fields.is_some() => {
                return Err(format!("`{name}` is not among its `fields`"));
            }
            Some((_, spec)) if naming_fields.contains(name) && !can_name_people(&spec.kind) => {
                return Err(format!(
                    "`field:{name}` needs a field that holds an id or an address (text), or a \
                     list of them (json)"
                ));
            }
            _ => {}
        }
    }
    Ok(())
}

fn can_name_people(kind: &FieldType) -> bool {
    matches!(
        kind,
        FieldType::Text | FieldType::Json | FieldType::OneOf(_)
    )
}

fn is_object(json: &RawValue) -> bool {
    json.get().starts_with('{')
}

/// Parses a part of the file. serde counts lines from the start of the part, so its position is
/// dropped.
fn parse_part<T: DeserializeOwned>(json: &RawValue) -> Result<T, String> {
    serde_json::from_str(json.get()).map_err(|error| {
        let message = error.to_string();
        match message.rsplit_once(" at line ") {
            Some((reason, _position)) => reason.to_owned(),
            None => message,
        }
    })
}

impl From<FieldNames> for Vec<String> {
    fn from(names: FieldNames) -> Self {
        match names {
            FieldNames::One(name) => vec![name],
            FieldNames::Several(names) => names,
        }
    }
}

impl<'de> Deserialize<'de> for Entries {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(IndexMap::new()))
    }
}

impl<'de> serde::de::Visitor<'de> for Entries {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object with an entry for each name")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((name, json)) = map.next_entry::<String, _>()? {
            if self.0.insert(name.clone(), json).is_some() {
                return Err(A::Error::custom(format!("{name} is listed twice")));
            }
        }
        Ok(self)
    }
}
