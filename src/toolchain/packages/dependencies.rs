//! Changes to package.json. The app's packages are taken once the registry confirms them; the toolchain stays.

use futures_util::{StreamExt, stream};
use serde_json::{Map, Value};

use super::registry;
use crate::files::Tree;
use crate::limits;
use crate::protocol::projects::ProjectPath;
use crate::protocol::runs::{Problem, Severity};
use crate::toolchain::{BuildError, Template, Toolchain};

pub const PACKAGE_JSON: &str = "package.json";
pub(crate) const SECTIONS: [&str; 2] = ["dependencies", "devDependencies"];
/// The fields that an agent may set, beside packages. Others, such as scripts, are the toolchain's or a person's.
const DESCRIPTIVE: [&str; 3] = ["name", "version", "description"];

type Manifest = Map<String, Value>;

/// Who wrote a package.json.
#[derive(Clone, Copy, PartialEq)]
pub enum Author {
    Agent,
    /// Everything that a person wrote is kept, but for packages, which are judged as an agent's are.
    Person,
}

struct Wish {
    section: &'static str,
    name: String,
    range: String,
}

impl Toolchain {
    /// Adds packages given as `name` or `name@range`. One that is left out is a problem of severity error.
    pub async fn add_packages(
        &self,
        template: &Template,
        tree: &mut Tree,
        specs: &[String],
    ) -> Result<Vec<Problem>, BuildError> {
        let wishes = specs.iter().map(|spec| {
            let (name, range) = split(spec);
            Wish {
                section: SECTIONS[0],
                name: name.to_owned(),
                range: range.to_owned(),
            }
        });

        let manifest = self.manifest(tree).await?;
        // Granting writes package.json anew, and a bare install is allowed also where that file is locked.
        if specs.is_empty() {
            return Ok(Vec::new());
        }

        self.grant(template, tree, manifest, wishes.collect()).await
    }

    /// Merges a package.json that an agent or a person wrote. A package added since `start` is never dropped:
    /// the file that imports it may be still to come.
    pub async fn merge_package_json(
        &self,
        template: &Template,
        start: &Tree,
        tree: &mut Tree,
        proposed: &[u8],
        author: Author,
    ) -> Result<Vec<Problem>, BuildError> {
        let bytes = proposed;
        let proposed = parse(proposed)?;

        if template.imported {
            // The toolchain is the project's own. The install judges its packages.
            self.files
                .write(
                    tree,
                    ProjectPath::known(PACKAGE_JSON),
                    bytes.to_vec().into(),
                )
                .await?;
            return Ok(Vec::new());
        }

        let mut manifest = self.manifest(tree).await?;
        if author == Author::Person {
            let current = std::mem::replace(&mut manifest, proposed.clone());
            for section in SECTIONS {
                match current.get(section) {
                    Some(packages) => manifest.insert(section.to_owned(), packages.clone()),
                    None => manifest.shift_remove(section),
                };
            }
        }

        for field in DESCRIPTIVE {
            manifest.extend(
                proposed
                    .get(field)
                    .filter(|value| value.is_string())
                    .map(|value| (field.to_owned(), value.clone())),
            );
        }

        let original = parse(template.file(PACKAGE_JSON).unwrap_or_default())?;
        let earlier = self.manifest(start).await?;
        let mut kept = Vec::new();

        for Wish { section, name, .. } in declared(&manifest) {
            if section_of(&proposed, &name).is_some() || section_of(&original, &name).is_some() {
                continue;
            }
            if section_of(&earlier, &name).is_none() || self.is_imported(tree, &name).await? {
                kept.push(name);
            } else if let Some(Value::Object(packages)) = manifest.get_mut(section) {
                packages.shift_remove(&name);
            }
        }

        let mut problems = self
            .grant(template, tree, manifest, declared(&proposed))
            .await?;
        if author == Author::Person && self.manifest(tree).await? == proposed {
            // Nothing had to be changed, so the file keeps its layout too.
            self.files
                .write(
                    tree,
                    ProjectPath::known(PACKAGE_JSON),
                    bytes.to_vec().into(),
                )
                .await?;
        }

        if !kept.is_empty() {
            let problem = Problem::new(
                Severity::Info,
                "package_kept",
                format!("It dropped {}, which the app uses.", kept.join(", ")),
            );
            problems.push(problem.at(PACKAGE_JSON).repaired("They were kept."));
        }

        Ok(problems)
    }

    pub(crate) async fn manifest(&self, tree: &Tree) -> Result<Manifest, BuildError> {
        parse(
            &self
                .files
                .read(tree, PACKAGE_JSON)
                .await?
                .unwrap_or_default(),
        )
    }

    async fn grant(
        &self,
        template: &Template,
        tree: &mut Tree,
        mut manifest: Manifest,
        mut wishes: Vec<Wish>,
    ) -> Result<Vec<Problem>, BuildError> {
        wishes.retain(|wish| {
            section_of(&manifest, &wish.name).is_none_or(|section| {
                !wish.range.is_empty() && manifest[section][&wish.name] != wish.range
            })
        });

        let (toolchain, wishes): (Vec<_>, Vec<_>) = wishes
            .into_iter()
            .partition(|wish| template.toolchain.contains(&wish.name.as_str()));
        let new = wishes
            .iter()
            .filter(|wish| section_of(&manifest, &wish.name).is_none())
            .count();
        if declared(&manifest).len() + new > limits::DEPENDENCIES {
            return Err(too_many());
        }

        let mut problems = Vec::new();
        if !toolchain.is_empty() {
            let names: Vec<_> = toolchain.into_iter().map(|wish| wish.name).collect();
            let problem = Problem::new(
                Severity::Info,
                "toolchain_kept",
                format!("The template sets the versions of {}.", names.join(", ")),
            );
            problems.push(problem.at(PACKAGE_JSON).repaired("Its toolchain was kept."));
        }

        let look_up = async |wish: Wish| {
            let resolved = async {
                self.registry()
                    .await?
                    .resolve(&wish.name, &wish.range)
                    .await
            }
            .await;
            (wish, resolved)
        };

        for (
            Wish {
                section,
                name,
                range,
            },
            resolved,
        ) in stream::iter(wishes)
            .map(look_up)
            .buffered(8)
            .collect::<Vec<_>>()
            .await
        {
            let resolved = match resolved {
                Err(BuildError::Project(why)) => {
                    problems.push(
                        Problem::new(Severity::Error, "package_refused", format!("{why}."))
                            .at(PACKAGE_JSON),
                    );
                    continue;
                }
                other => other?,
            };

            if resolved.substitute {
                let problem = Problem::new(
                    Severity::Warning,
                    "version_replaced",
                    format!("{name} has no version {range}."),
                );
                problems.push(
                    problem
                        .at(PACKAGE_JSON)
                        .repaired(format!("The nearest, {}, was taken.", resolved.range)),
                );
            }

            let section = section_of(&manifest, &name).unwrap_or(section);
            if let Value::Object(packages) = manifest.entry(section).or_insert(Map::new().into()) {
                packages.insert(name, resolved.range.into());
                packages.sort_keys();
            }
        }

        let text = format!("{:#}\n", Value::Object(manifest));
        self.files
            .write(tree, ProjectPath::known(PACKAGE_JSON), text.into())
            .await?;
        Ok(problems)
    }

    /// Errs towards yes: any quoted mention of the name counts.
    async fn is_imported(&self, tree: &Tree, name: &str) -> Result<bool, BuildError> {
        let sources: Vec<_> = tree
            .iter()
            .map(|(path, _)| path)
            .filter(|path| !matches!(path.extension(), "json" | "yaml"))
            .collect();
        for path in sources {
            let text = self
                .files
                .read_text(tree, path.as_str())
                .await?
                .unwrap_or_default();
            if text
                .match_indices(name)
                .any(|(at, _)| text[..at].ends_with(['"', '\'']))
            {
                return Ok(true);
            }
        }

        Ok(false)
    }
}

pub(crate) fn parse(bytes: &[u8]) -> Result<Manifest, BuildError> {
    serde_json::from_str(&encoding_rs::UTF_8.decode(bytes).0).map_err(|error| {
        BuildError::Project(format!("package.json is not a valid JSON object: {error}"))
    })
}

fn declared(manifest: &Manifest) -> Vec<Wish> {
    let packages = |section| {
        manifest
            .get(section)
            .and_then(Value::as_object)
            .into_iter()
            .flatten()
            .map(move |entry| (section, entry))
    };

    let wish = |(section, (name, range)): (_, (&String, &Value))| Wish {
        section,
        name: name.clone(),
        range: range.as_str().unwrap_or_default().to_owned(),
    };
    SECTIONS.into_iter().flat_map(packages).map(wish).collect()
}

fn section_of(manifest: &Manifest, name: &str) -> Option<&'static str> {
    SECTIONS.into_iter().find(|section| {
        manifest
            .get(*section)
            .is_some_and(|packages| packages.get(name).is_some())
    })
}

/// A manifest may have come from outside, and so past [`Toolchain::grant`].
pub(crate) fn vet(manifest: &Manifest) -> Result<(), BuildError> {
    let wishes = declared(manifest);
    if wishes.len() > limits::DEPENDENCIES {
        return Err(too_many());
    }

    wishes.iter().try_for_each(
        |Wish { name, range, .. }| match range.strip_prefix("npm:") {
            Some(alias) => {
                let (other, range) = split(alias);
                registry::check_form(name, "").and(registry::check_form(other, range))
            }
            None => registry::check_form(name, range),
        },
    )
}

/// `name` or `name@range`.
fn split(spec: &str) -> (&str, &str) {
    let at = spec.match_indices('@').map(|(at, _)| at).find(|&at| at > 0);
    at.map_or((spec, ""), |at| (&spec[..at], &spec[at + 1..]))
}

fn too_many() -> BuildError {
    BuildError::Project(format!(
        "a project may depend on {} packages at most",
        limits::DEPENDENCIES
    ))
}

pub(crate) fn names(manifest: &Manifest) -> Vec<String> {
    declared(manifest)
        .into_iter()
        .map(|wish| wish.name)
        .collect()
}
