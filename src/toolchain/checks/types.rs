//! The type check, which uses the project's own TypeScript.

use super::findings::likely_cause;
use super::messages::{CheckerAnswer, CheckerJob};
use crate::files::Tree;
use crate::protocol::runs::{Problem, Severity};
use crate::protocol::text::shorten;
use crate::sandbox::{Program, SandboxError};
use crate::toolchain::packages::manifest;
use crate::toolchain::workspace::Role;
use crate::toolchain::workspace::command::TSC;
use crate::toolchain::workspace::transfer::PROJECT_DIR;
use crate::toolchain::{BuildError, BuildTarget, Framework, Toolchain};
use crate::{config, limits};

const CHECKER: Program<CheckerJob, CheckerAnswer> = guest!("checker");

/// In order of preference. Vite's own starter has the app's settings in the first, and only
/// references in the second.
const TSCONFIGS: [&str; 2] = ["tsconfig.app.json", "tsconfig.json"];

/// Writes the types that the routes of React Router's framework mode import.
const ROUTE_TYPEGEN: [&str; 2] = ["node_modules/.bin/react-router", "typegen"];

/// Parts of error messages, each with the likely cause. The last matches any message.
const CAUSES: [(&str, &str); 7] = [
    (
        "TS2304",
        "The name is used, but is neither declared nor imported.",
    ),
    ("TS2305", "The name was guessed, or the export is missing."),
    (
        "TS2339",
        "The property's name is wrong, or its type was not updated.",
    ),
    ("TS7006", "The parameter needs a type."),
    (
        "TS7016",
        "The package has no types of its own. Install its @types package.",
    ),
    (
        "is possibly",
        "The value may be missing, and that case is not handled.",
    ),
    (
        "",
        "This use and the declaration that it relies on disagree.",
    ),
];

/// What the compiler printed, and how it ended.
struct CompilerRun {
    output: String,
    /// Whether it ended without a failure, or else why its sandbox stopped it.
    succeeded: Result<bool, SandboxError>,
}

impl Toolchain {
    /// Returns the project's type errors. They are warnings, since an app with one usually works.
    ///
    /// The `unparsable` files are left out, because one syntax error would hide every type error.
    pub async fn check_types(
        &self,
        target: BuildTarget<'_>,
        tree: &Tree,
        unparsable: &[String],
    ) -> Result<Vec<Problem>, BuildError> {
        let Some(tsconfig) = TSCONFIGS.into_iter().find(|name| tree.get(name).is_some()) else {
            return Ok(Vec::new());
        };
        if !target.template.has_packages() || !self.has_typescript(tree).await? {
            return Ok(Vec::new());
        }

        let mut tree = tree.clone();
        tree.retain(|path| !unparsable.iter().any(|broken| broken == path.as_str()));

        let _slot = self.take_slot().await;
        let run = match self.run_warm_checker(target, &tree, tsconfig).await? {
            Some(run) => run,
            None => self.run_tsc(target, &tree, tsconfig).await?,
        };

        Ok(run.into_problems(target.template.framework))
    }

    async fn has_typescript(&self, tree: &Tree) -> Result<bool, BuildError> {
        Ok(manifest::declares(
            &self.read_manifest(tree).await?,
            "typescript",
        ))
    }

    /// Asks the checker that a warm project keeps running. Returns `None` if `tsc` must be run.
    async fn run_warm_checker(
        &self,
        target: BuildTarget<'_>,
        tree: &Tree,
        tsconfig: &str,
    ) -> Result<Option<CompilerRun>, BuildError> {
        if !target.warm {
            return Ok(None);
        }

        let job = CheckerJob {
            tsconfig: tsconfig.to_owned(),
            files: tree
                .iter()
                .map(|(path, entry)| (path.clone(), entry.hash.clone()))
                .collect(),
        };
        let timeout = config::seconds(self.config.sandbox.build_seconds);
        let mut workspace = self.open_workspace(target, Role::Checker, tree).await?;

        match workspace.sandbox().call(&CHECKER, &job, timeout).await {
            Ok(CheckerAnswer(Some(output))) => Ok(Some(CompilerRun {
                output,
                succeeded: Ok(true),
            })),
            // `tsc` would be no faster.
            Err(error @ SandboxError::TimedOut(_)) => Ok(Some(CompilerRun {
                output: String::new(),
                succeeded: Err(error),
            })),
            Ok(CheckerAnswer(None)) | Err(_) => Ok(None),
        }
    }

    async fn run_tsc(
        &self,
        target: BuildTarget<'_>,
        tree: &Tree,
        tsconfig: &str,
    ) -> Result<CompilerRun, BuildError> {
        let mut argv: Vec<&str> = TSC.to_vec();
        if target.template.imported {
            argv.extend(["--noEmit", "--project", tsconfig]);
        }

        let timeout = config::seconds(self.config.sandbox.build_seconds);
        let mut workspace = self.open_workspace(target, Role::Project, tree).await?;
        if manifest::declares(&self.read_manifest(tree).await?, "@react-router/dev") {
            // If it fails, the compiler says which types are missing.
            let sandbox = workspace.sandbox();
            let _ = sandbox
                .run(&ROUTE_TYPEGEN, PROJECT_DIR, timeout, &mut |_| {})
                .await;
        }

        let mut output = String::new();
        let exit = workspace
            .sandbox()
            .run(&argv, PROJECT_DIR, timeout, &mut |text| {
                output.push_str(text)
            })
            .await;

        Ok(CompilerRun {
            output,
            succeeded: exit.map(|exit| exit.code == Some(0)),
        })
    }
}

impl CompilerRun {
    /// Returns the type errors, or one problem that says why types could not be checked.
    fn into_problems(self, framework: Framework) -> Vec<Problem> {
        let mut problems: Vec<_> = self.output.lines().filter_map(parse_type_error).collect();
        match self.succeeded {
            Err(error) => return vec![unchecked(&error.to_string())],
            Ok(false) if problems.is_empty() => return vec![unchecked(&self.output)],
            Ok(_) => {}
        }

        if framework == Framework::Next {
            problems.retain(|problem| !is_about_generated_type(problem));
        }
        problems
    }
}

fn unchecked(reason: &str) -> Problem {
    let message = format!("Types could not be checked: {reason}");
    Problem::new(Severity::Warning, "types_unchecked", message)
}

/// Returns whether an error is about one of the types that Next.js declares only while it builds.
fn is_about_generated_type(problem: &Problem) -> bool {
    problem.message.contains("name 'PageProps'") || problem.message.contains("name 'LayoutProps'")
}

/// Parses a line such as `src/App.tsx(3,7): error TS2322: message`.
fn parse_type_error(line: &str) -> Option<Problem> {
    let (location, message) = line.split_once("): error ")?;
    let (path, position) = location.rsplit_once('(')?;
    let path = shorten(path, limits::PATH_BYTES);

    Some(Problem {
        line: position.split(',').next()?.parse().ok(),
        cause: likely_cause(message, &CAUSES),
        ..Problem::new(Severity::Warning, "type_error", message).with_path(path)
    })
}
