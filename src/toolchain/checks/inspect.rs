//! The static checks, which guest/inspector makes on syntax trees. No parser of scripts runs in the server.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::json;

use super::findings::Found;
use crate::config;
use crate::files::Tree;
use crate::protocol::ids::Digest;
use crate::protocol::projects::ProjectPath;
use crate::protocol::runs::{Problem, Severity};
use crate::protocol::text::sentence;
use crate::sandbox::Program;
use crate::toolchain::packages::dependencies;
use crate::toolchain::templates::{Framework, data_client};
use crate::toolchain::workspace::Role;
use crate::toolchain::{BuildError, Target, Toolchain};

const INSPECTOR: Program = guest!("inspector");

#[derive(Default)]
pub struct Inspection {
    /// Those with a `repair` are mended in `mended`.
    pub problems: Vec<Problem>,
    pub mended: BTreeMap<ProjectPath, String>,
    pub undeclared: Vec<Undeclared>,
    pub routes: Vec<String>,
}

/// A package that is imported, but is not in package.json.
#[derive(Deserialize)]
pub struct Undeclared {
    pub name: String,
    pub path: ProjectPath,
    pub line: Option<u32>,
}

#[derive(Deserialize)]
struct Answer {
    findings: Vec<Found>,
    mended: BTreeMap<ProjectPath, String>,
    undeclared: Vec<Undeclared>,
    routes: Vec<String>,
}

impl Toolchain {
    /// Rules may change the files that are `mendable`. An app that breaks the checks fails them.
    pub async fn inspect(
        &self,
        target: Target<'_>,
        tree: &Tree,
        mendable: impl Fn(&ProjectPath) -> bool,
    ) -> Result<Inspection, BuildError> {
        let template = target.template;
        let bad_rules = data_client::check_rules(&self.files, tree).await?;
        let only = |problem| {
            Ok(Inspection {
                problems: bad_rules.iter().cloned().chain([problem]).collect(),
                ..Inspection::default()
            })
        };

        if matches!(template.framework, Framework::Plain | Framework::Vite)
            && tree.get("index.html").is_none()
        {
            let problem = Problem::new(
                Severity::Error,
                "missing_entry",
                "The app has no index.html.",
            );
            return only(
                problem
                    .at("index.html")
                    .because("It was deleted, or the page was written under another name."),
            );
        }

        let files: Vec<_> = tree
            .iter()
            .filter(|(path, _)| !template.protects(path))
            .collect();
        let untouched = files.iter().filter(|(path, entry)| {
            template
                .file(path.as_str())
                .is_some_and(|bytes| Digest::of(bytes) == entry.hash)
        });
        let untouched: Vec<_> = untouched.map(|(path, _)| *path).collect();
        let files: Vec<_> = files.into_iter().map(|(path, _)| path).collect();
        let open: Vec<_> = files
            .iter()
            .copied()
            .filter(|path| mendable(path))
            .collect();
        let packages = if template.has_packages() && !template.imported {
            dependencies::names(&self.manifest(tree).await?)
        } else {
            Vec::new()
        };

        let kind = if template.imported {
            json!("imported")
        } else {
            json!(template.framework)
        };
        let job = json!({"kind": kind, "files": files, "untouched": untouched, "mendable": open, "packages": packages});

        let _slot = self.slot().await;
        let time = config::seconds(self.config.sandbox.build_seconds);
        let asked = async {
            loop {
                let mut workspace = self.workspace(target, Role::Checker, tree).await?;
                let answer = workspace.sandbox().call(&INSPECTOR, &job, time).await;
                if !workspace.needs_another_try(&answer) {
                    return Ok(answer?);
                }
            }
        };

        match asked.await {
            Ok(Answer {
                findings,
                mut mended,
                undeclared,
                routes,
            }) => {
                mended.retain(|path, _| open.contains(&path));
                Ok(Inspection {
                    problems: findings
                        .into_iter()
                        .map(Into::into)
                        .chain(bad_rules)
                        .collect(),
                    mended,
                    undeclared,
                    routes,
                })
            }
            Err(BuildError::Project(why)) => {
                let problem = Problem::new(
                    Severity::Error,
                    "check_failed",
                    sentence(&format!("the static checks broke off: {why}")),
                );
                only(
                    problem.because(
                        "The app has more code than can be read, such as generated files or copies of libraries.",
                    ),
                )
            }
            // A machine with neither a browser nor the programs for a sandbox checks nothing, and can still serve plain pages.
            Err(error @ BuildError::Sandbox(_))
                if self.lacks_browser().is_some() && !self.engine.initialized() =>
            {
                let message = sentence(&format!("the static checks were skipped: {error}"));
                only(Problem::new(Severity::Warning, "static_skipped", message))
            }
            Err(error) => Err(error),
        }
    }
}

impl Inspection {
    pub fn unparsed(&self) -> Vec<String> {
        self.problems
            .iter()
            .filter(|problem| problem.code == "syntax_error")
            .filter_map(|problem| problem.path.clone())
            .collect()
    }
}

impl Undeclared {
    pub fn problem(&self, severity: Severity) -> Problem {
        let message = format!(
            "{} is imported, but is not in package.json.",
            crate::protocol::text::title(&self.name, 214)
        );
        Problem {
            line: self.line,
            ..Problem::new(severity, "undeclared_package", message).at(&self.path)
        }
    }
}
