//! The type check, by the project's own TypeScript.

use std::collections::BTreeMap;

use serde_json::json;

use super::findings::cause;
use crate::files::Tree;
use crate::protocol::runs::{Problem, Severity};
use crate::protocol::text::shorten;
use crate::sandbox::{Program, SandboxError};
use crate::toolchain::packages::dependencies;
use crate::toolchain::workspace::Role;
use crate::toolchain::workspace::command::TSC;
use crate::toolchain::workspace::transfer::PROJECT;
use crate::toolchain::{BuildError, Framework, Target, Toolchain};
use crate::{config, limits};

const CHECKER: Program = guest!("checker");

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

impl Toolchain {
    /// Type errors are warnings: an app with one usually works. One file that is `unparsed` would hide them all, so those are left out.
    pub async fn check_types(
        &self,
        target: Target<'_>,
        tree: &Tree,
        unparsed: &[String],
    ) -> Result<Vec<Problem>, BuildError> {
        // Vite's own starter has the app's settings in the first of these, and only references in the second.
        let settings = ["tsconfig.app.json", "tsconfig.json"]
            .into_iter()
            .find(|name| tree.get(name).is_some());
        let Some(settings) = settings.filter(|_| target.template.has_packages()) else {
            return Ok(Vec::new());
        };

        let argv: Vec<_> = TSC
            .into_iter()
            .chain(
                ["--noEmit", "--project", settings]
                    .into_iter()
                    .filter(|_| target.template.imported),
            )
            .collect();
        if !dependencies::names(&self.manifest(tree).await?)
            .iter()
            .any(|name| name == "typescript")
        {
            return Ok(Vec::new());
        }

        let mut tree = tree.clone();
        tree.retain(|path| !unparsed.iter().any(|broken| broken == path.as_str()));
        let _slot = self.slot().await;
        let mut said = String::new();
        let time = config::seconds(self.config.sandbox.build_seconds);
        let mut workspace = self.workspace(target, Role::Checker, &tree).await?;
        let files: BTreeMap<_, _> = tree
            .iter()
            .map(|(path, entry)| (path, &entry.hash))
            .collect();
        let job = json!({"settings": settings, "files": files});
        let ran = match target.warm {
            true => {
                workspace
                    .sandbox()
                    .call::<Option<String>>(&CHECKER, &job, time)
                    .await
            }
            false => Ok(None),
        };

        let ran = match ran {
            Ok(Some(answer)) => {
                said = answer;
                Ok(true)
            }
            Err(error @ SandboxError::TimedOut(_)) => Err(error),
            _ => {
                drop(workspace);
                let mut workspace = self.workspace(target, Role::Project, &tree).await?;
                let exit = workspace
                    .sandbox()
                    .run(&argv, PROJECT, time, &mut |text| said.push_str(text))
                    .await;
                exit.map(|exit| exit.code == Some(0))
            }
        };

        let mut problems: Vec<_> = said.lines().filter_map(type_error).collect();
        let reported = !problems.is_empty();

        // Next.js declares these two only while it builds.
        let generated = |problem: &Problem| {
            ["name 'PageProps'", "name 'LayoutProps'"]
                .iter()
                .any(|name| problem.message.contains(name))
        };

        problems
            .retain(|problem| target.template.framework != Framework::Next || !generated(problem));
        let trouble = match ran {
            Ok(passed) if passed || reported => return Ok(problems),
            Ok(_) => said,
            Err(error) => error.to_string(),
        };

        Ok(vec![Problem::new(
            Severity::Warning,
            "types_unchecked",
            format!("Types could not be checked: {trouble}"),
        )])
    }
}

/// Reads `src/App.tsx(3,7): error TS2322: message`.
fn type_error(line: &str) -> Option<Problem> {
    let (place, message) = line.split_once("): error ")?;
    let (path, position) = place.rsplit_once('(')?;
    let problem = Problem::new(Severity::Warning, "type_error", message)
        .at(shorten(path, limits::PATH_BYTES));

    Some(Problem {
        line: position.split(',').next()?.parse().ok(),
        cause: cause(message, &CAUSES),
        ..problem
    })
}
