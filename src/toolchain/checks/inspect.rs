//! The static checks: syntax, imports and pages.
//!
//! `guest/inspector` makes them in a sandbox, so no parser of scripts runs in the server.

use std::collections::BTreeMap;

use super::messages::{InspectorAnswer, InspectorJob, ProjectKind, UndeclaredPackage};
use crate::config;
use crate::files::Tree;
use crate::protocol::ids::Digest;
use crate::protocol::projects::ProjectPath;
use crate::protocol::runs::{Problem, Severity};
use crate::protocol::text::{single_line, to_sentence};
use crate::sandbox::Program;
use crate::toolchain::packages::manifest;
use crate::toolchain::templates::{Framework, Template, data_client};
use crate::toolchain::workspace::Role;
use crate::toolchain::{BuildError, BuildTarget, Toolchain};

const INSPECTOR: Program<InspectorJob, InspectorAnswer> = guest!("inspector");
/// The longest name that npm allows a package.
const PACKAGE_NAME_CHARS: usize = 214;

/// The result of the static checks.
#[derive(Default)]
pub struct Inspection {
    /// What was found. A problem with a `repair` has been fixed in `fixed_files`.
    pub problems: Vec<Problem>,
    /// The new text of each file that an automatic fix changed.
    pub fixed_files: BTreeMap<ProjectPath, String>,
    pub undeclared: Vec<UndeclaredPackage>,
    /// The routes that the app's code declares, for the browser check to visit.
    pub routes: Vec<String>,
}

impl Toolchain {
    /// Runs the static checks, and checks the app's data rules. Automatic fixes may change the
    /// files for which `is_fixable` returns true. An app that crashes the checks fails them.
    pub async fn inspect(
        &self,
        target: BuildTarget<'_>,
        tree: &Tree,
        is_fixable: impl Fn(&ProjectPath) -> bool,
    ) -> Result<Inspection, BuildError> {
        let rules_problem = data_client::check_rules(&self.files, tree).await?;

        let needs_index = matches!(
            target.template.framework,
            Framework::Plain | Framework::Vite
        );
        // An imported configuration may keep its page elsewhere, or have a framework make it.
        if needs_index && !target.template.imported && tree.get("index.html").is_none() {
            return Ok(Inspection::incomplete(rules_problem, missing_index()));
        }

        let job = self
            .inspector_job(target.template, tree, is_fixable)
            .await?;
        let mut answer = match self.call_inspector(target, tree, &job).await {
            Ok(answer) => answer,
            Err(BuildError::Project(reason)) => {
                return Ok(Inspection::incomplete(rules_problem, crashed(&reason)));
            }
            // A machine with neither a browser nor the programs for a sandbox checks nothing, and
            // can still serve plain pages.
            Err(error @ BuildError::Sandbox(_))
                if self.browser_unavailable_reason().is_some() && !self.engine.initialized() =>
            {
                return Ok(Inspection::incomplete(rules_problem, skipped(&error)));
            }
            Err(error) => return Err(error),
        };

        // The answer is not trusted to keep to the files that it may change.
        answer.fixed.retain(|path, _| job.fixable.contains(path));
        let mut problems: Vec<_> = answer.findings.into_iter().map(Problem::from).collect();
        problems.extend(rules_problem);

        Ok(Inspection {
            problems,
            fixed_files: answer.fixed,
            undeclared: answer.undeclared,
            routes: answer.routes,
        })
    }

    async fn inspector_job(
        &self,
        template: &Template,
        tree: &Tree,
        is_fixable: impl Fn(&ProjectPath) -> bool,
    ) -> Result<InspectorJob, BuildError> {
        let mut job = InspectorJob {
            kind: project_kind(template),
            files: Vec::new(),
            untouched: Vec::new(),
            fixable: Vec::new(),
            packages: Vec::new(),
        };

        for (path, entry) in tree.iter() {
            if template.protects(path) {
                continue;
            }

            job.files.push(path.clone());
            let original = template.file(path.as_str());
            if original.is_some_and(|bytes| Digest::of(bytes) == entry.hash) {
                job.untouched.push(path.clone());
            }
            if is_fixable(path) {
                job.fixable.push(path.clone());
            }
        }

        if template.has_packages() && !template.imported {
            let declared = manifest::dependencies(&self.read_manifest(tree).await?);
            job.packages = declared.into_iter().map(|package| package.name).collect();
        }

        Ok(job)
    }

    /// Calls the inspector. A reused sandbox that fails is replaced, since an earlier job may be at
    /// fault.
    async fn call_inspector(
        &self,
        target: BuildTarget<'_>,
        tree: &Tree,
        job: &InspectorJob,
    ) -> Result<InspectorAnswer, BuildError> {
        let _slot = self.take_slot().await;
        let timeout = config::seconds(self.config.sandbox.build_seconds);

        loop {
            let mut workspace = self.open_workspace(target, Role::Checker, tree).await?;
            let answer = workspace.sandbox().call(&INSPECTOR, job, timeout).await;
            if !workspace.should_retry(&answer) {
                return Ok(answer?);
            }
        }
    }
}

impl Inspection {
    /// Returns the result of checks that `obstacle` kept from running.
    fn incomplete(rules_problem: Option<Problem>, obstacle: Problem) -> Self {
        let mut inspection = Self::default();
        inspection.problems.extend(rules_problem);
        inspection.problems.push(obstacle);
        inspection
    }

    /// Returns the paths of the files that have a syntax error.
    pub fn unparsable_files(&self) -> Vec<String> {
        self.problems
            .iter()
            .filter(|problem| problem.code == "syntax_error")
            .filter_map(|problem| problem.path.clone())
            .collect()
    }
}

impl UndeclaredPackage {
    /// Describes the missing declaration as a problem at the package's first use.
    pub fn problem(&self, severity: Severity) -> Problem {
        let name = single_line(&self.name, PACKAGE_NAME_CHARS);
        let message = format!("{name} is imported, but is not in package.json.");
        Problem {
            line: self.line,
            ..Problem::new(severity, "undeclared_package", message).with_path(&self.path)
        }
    }
}

fn project_kind(template: &Template) -> ProjectKind {
    if template.imported {
        return ProjectKind::Imported;
    }

    match template.framework {
        Framework::Plain => ProjectKind::Plain,
        Framework::Vite => ProjectKind::Vite,
        Framework::Next => ProjectKind::Next,
        Framework::Script => ProjectKind::Imported,
    }
}

fn missing_index() -> Problem {
    let message = "The app has no index.html.";
    Problem::new(Severity::Error, "missing_entry", message)
        .with_path("index.html")
        .with_cause("It was deleted, or the page was written under another name.")
}

fn crashed(reason: &str) -> Problem {
    let message = to_sentence(&format!("the static checks stopped early: {reason}"));
    Problem::new(Severity::Error, "check_failed", message).with_cause(
        "The app has more code than can be read, such as generated files or copies of libraries.",
    )
}

fn skipped(error: &BuildError) -> Problem {
    let message = to_sentence(&format!("the static checks were skipped: {error}"));
    Problem::new(Severity::Warning, "static_skipped", message)
}
