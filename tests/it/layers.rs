//! Holds the source to the layout that ARCHITECTURE.md describes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use regex::Regex;
use walkdir::WalkDir;

/// The most files and folders that may stand beside each other, below the top level.
const MAX_FOLDER_ENTRIES: usize = 15;

/// A Rust file under src/.
struct Source {
    /// Its module's path, such as `["server", "http"]` for server/http/mod.rs.
    module: Vec<String>,
    text: String,
}

impl Source {
    /// Returns the paths that the file names with `crate::` or `super::`, from the crate's root.
    /// Only a path's first two names are returned.
    fn imports(&self) -> Vec<Vec<String>> {
        let code = self.text.split("\nmod tests {").next().unwrap();
        let path = Regex::new(r"\b(crate::|(?:super::)+)((?:\w+::)*)(\w+|\{[^}]*)").unwrap();

        let mut imports = Vec::new();
        for found in path.captures_iter(code) {
            let base = match found[1].matches("super").count() {
                0 => &[],
                levels => &self.module[..self.module.len().saturating_sub(levels)],
            };

            for last in found[3].trim_start_matches('{').split(',') {
                let rest = format!("{}{}", &found[2], last.trim());
                let names = rest.split("::").filter_map(|name| name.split(' ').next());
                let whole = base.iter().map(String::as_str).chain(names);
                imports.push(whole.take(2).map(str::to_owned).collect::<Vec<_>>());
            }
        }

        imports.retain(|import| !import[0].is_empty());
        imports
    }
}

fn src() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

fn sources() -> Vec<Source> {
    let mut sources = Vec::new();
    for entry in WalkDir::new(src()).into_iter().flatten() {
        let path = entry.path().strip_prefix(src()).unwrap().to_str().unwrap();
        let Some(module) = path.strip_suffix(".rs") else {
            continue;
        };

        if !matches!(module, "lib" | "main") {
            let names = module.trim_end_matches("/mod").split('/');
            sources.push(Source {
                module: names.map(str::to_owned).collect(),
                text: std::fs::read_to_string(entry.path()).unwrap(),
            });
        }
    }
    sources
}

/// Returns each top-level module's layer, from the numbered table in ARCHITECTURE.md.
fn layers() -> BTreeMap<String, u32> {
    let page = std::fs::read_to_string(src().with_file_name("ARCHITECTURE.md")).unwrap();

    let mut layers = BTreeMap::new();
    for line in page.lines() {
        let cells: Vec<_> = line.split('|').collect();
        if let ["", number, modules, ..] = cells[..]
            && let Ok(layer) = number.trim().parse()
        {
            let names = modules.split('`').skip(1).step_by(2);
            layers.extend(names.map(|name| (name.to_owned(), layer)));
        }
    }
    layers
}

#[test]
fn a_module_imports_only_from_lower_layers() {
    let layers = layers();
    let layer_of = |module: &str| match layers.get(module) {
        Some(layer) => *layer,
        None => panic!("`{module}` is not in the table of ARCHITECTURE.md"),
    };

    for source in sources() {
        let own = &source.module[0];
        for import in source.imports() {
            assert!(
                import[0] == *own || layer_of(&import[0]) < layer_of(own),
                "{:?} imports `{}`",
                source.module,
                import[0]
            );
        }
    }
}

#[test]
fn only_the_store_knows_sql() {
    for source in sources() {
        let uses_sql = source.text.contains("sqlx");
        assert!(
            source.module[0] == "store" || !uses_sql,
            "{:?} uses SQL",
            source.module
        );
    }
}

#[test]
fn the_pipeline_knows_no_model_and_apps_know_no_http() {
    let forbidden = [
        ("pipeline", "crate::llm"),
        ("pipeline", "crate::meter"),
        ("apps", "axum"),
    ];

    for source in sources() {
        for (module, name) in forbidden {
            assert!(
                source.module[0] != module || !source.text.contains(name),
                "{:?} uses {name}",
                source.module
            );
        }
    }
}

#[test]
fn the_parts_of_the_server_and_of_the_command_line_import_each_other_in_no_circle() {
    for top in ["server", "cli"] {
        let mut imports: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        for source in sources() {
            let [first, part, ..] = &source.module[..] else {
                continue;
            };
            if first != top {
                continue;
            }

            let imported = imports.entry(part.clone()).or_default();
            for import in source.imports() {
                if import[0] == top && import[1] != *part {
                    imported.insert(import[1].clone());
                }
            }
        }
        assert!(imports.values().any(|imported| !imported.is_empty()));

        // Take away the parts that import no remaining part. Only circles can be left.
        while let Some(leaf) = find_leaf(&imports) {
            imports.remove(&leaf);
        }
        assert!(imports.is_empty(), "a circle in {top}: {imports:#?}");
    }
}

/// Returns a part that imports none of the other parts.
fn find_leaf(imports: &BTreeMap<String, BTreeSet<String>>) -> Option<String> {
    imports
        .iter()
        .find(|(_, imported)| imported.iter().all(|part| !imports.contains_key(part)))
        .map(|(part, _)| part.clone())
}

#[test]
fn no_folder_has_too_many_entries_to_take_in() {
    for entry in WalkDir::new(src()).min_depth(1).into_iter().flatten() {
        if let Ok(entries) = entry.path().read_dir() {
            let count = entries.count();
            assert!(
                count <= MAX_FOLDER_ENTRIES,
                "{} has {count} entries: group them",
                entry.path().display()
            );
        }
    }
}
