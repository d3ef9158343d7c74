//! Reads the versions that an imported project forces on its indirect dependencies.
//!
//! npm and bun call them `overrides`, and yarn `resolutions`. All are put into pnpm's form.

use std::collections::BTreeMap;

use serde_json::Value;

use super::manifest::{self, Manifest};
use super::monorepo::yaml_section;
use super::registry::is_package_name;

/// A project's overrides.
#[derive(Default)]
pub struct Overrides {
    /// The range for each selector, which is `name`, `name@range` or `parent>name`.
    pub ranges: BTreeMap<String, String>,
    /// The selectors of those that cannot be used, since they name no version in the registry.
    pub ignored: Vec<String>,
}

impl Overrides {
    /// Reads them from a manifest and from the text of pnpm-workspace.yaml, which may be empty.
    pub fn read(manifest: &Manifest, pnpm_settings: &str) -> Self {
        let mut overrides = Self::default();

        for (path, range) in entries(manifest.get("resolutions")) {
            overrides.add(manifest, &yarn_selector(path), range);
        }
        for (name, rule) in entries(manifest.get("overrides")) {
            overrides.add_npm_rule(manifest, None, name, rule);
        }

        let pnpm_field = manifest.get("pnpm").and_then(|pnpm| pnpm.get("overrides"));
        for (selector, range) in entries(pnpm_field) {
            overrides.add(manifest, selector, range);
        }
        for (selector, range) in yaml_section(pnpm_settings, "overrides") {
            overrides.add(manifest, &selector, &range.into());
        }

        overrides
    }

    /// Adds one of npm's rules. It is a range, or rules for the package's own dependencies.
    fn add_npm_rule(
        &mut self,
        manifest: &Manifest,
        parent: Option<&str>,
        name: &str,
        rule: &Value,
    ) {
        let selector = match parent {
            Some(parent) => format!("{parent}>{name}"),
            None => name.to_owned(),
        };
        let Value::Object(nested) = rule else {
            self.add(manifest, &selector, rule);
            return;
        };

        for (child, rule) in nested {
            if child == "." {
                self.add(manifest, &selector, rule);
            } else {
                self.add_npm_rule(manifest, Some(name), child, rule);
            }
        }
    }

    fn add(&mut self, manifest: &Manifest, selector: &str, range: &Value) {
        let mut range = range.as_str();
        // `$react` stands for the range with which the project itself declares react.
        if let Some(name) = range.and_then(|range| range.strip_prefix('$')) {
            let section = manifest::section_of(manifest, name);
            range = section.and_then(|section| manifest[section][name].as_str());
        }

        let first_package = selector.split('>').next().unwrap_or_default();
        let (name, _) = manifest::split_spec(first_package);
        match range {
            Some(range) if is_package_name(name) && manifest::check_range(name, range).is_ok() => {
                self.ranges.insert(selector.to_owned(), range.to_owned());
            }
            _ => self.ignored.push(selector.to_owned()),
        }
    }
}

fn entries(field: Option<&Value>) -> impl Iterator<Item = (&String, &Value)> {
    field.and_then(Value::as_object).into_iter().flatten()
}

/// Turns a path such as `**/a/@scope/b` into a selector, which names one parent at most.
fn yarn_selector(path: &str) -> String {
    let mut names: Vec<String> = Vec::new();
    for segment in path.split('/').filter(|segment| *segment != "**") {
        match names.last_mut() {
            Some(scope) if scope.starts_with('@') && !scope.contains('/') => {
                *scope = format!("{scope}/{segment}");
            }
            _ => names.push(segment.replace("@npm:", "@")),
        }
    }

    names[names.len().saturating_sub(2)..].join(">")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(manifest: Value, pnpm_settings: &str) -> Overrides {
        Overrides::read(manifest.as_object().unwrap(), pnpm_settings)
    }

    #[test]
    fn every_package_managers_overrides_become_selectors() {
        let manifest = json!({
            "dependencies": {"react": "^18"},
            "overrides": {"a": {".": "1", "b": {"c": "2"}}, "react": "$react"},
            "resolutions": {"**/d": "3", "e/@s/f/**/g": "npm:h@4"},
            "pnpm": {"overrides": {"i@<2>j": "5"}},
        });
        let overrides = read(manifest, "overrides:\n  'k>l': \"-\"\n");

        let expected = json!({
            "a": "1", "b>c": "2", "react": "^18", "d": "3", "@s/f>g": "npm:h@4", "i@<2>j": "5",
            "k>l": "-",
        });
        assert_eq!(json!(overrides.ranges), expected);
        assert!(overrides.ignored.is_empty());
    }

    #[test]
    fn an_override_can_name_nothing_outside_the_registry() {
        let manifest = json!({"overrides": {
            "a": "file:/work/store", "b": "user/repo", "c": "npm:d@https://a.test/d.tgz",
            "e": "$undeclared", "f": 1, "../g": "1",
        }});
        let overrides = read(manifest, "");

        assert!(overrides.ranges.is_empty());
        assert_eq!(overrides.ignored, ["a", "b", "c", "e", "f", "../g"]);
    }
}
