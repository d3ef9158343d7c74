//! The type check, by the project's own TypeScript.

use super::command::TSC;
use super::findings::cause;
use super::transfer::PROJECT;
use super::{BuildError, Builder, Framework, Target};
use crate::files::Tree;
use crate::protocol::{Problem, Severity, shorten};
use crate::{config, limits};

const CAUSES: [(&str, &str); 7] = [
    ("TS2304", "The name is used, but is neither declared nor imported."),
    ("TS2305", "The name was guessed, or the export is missing."),
    ("TS2339", "The property's name is wrong, or its type was not updated."),
    ("TS7006", "The parameter needs a type."),
    ("TS7016", "The package has no types of its own. Install its @types package."),
    ("is possibly", "The value may be missing, and that case is not handled."),
    ("", "This use and the declaration that it relies on disagree."),
];

impl Builder {
    /// Type errors are warnings: an app with one usually works. One file that is `unparsed` would hide them all, so those are left out.
    pub async fn check_types(
        &self,
        target: Target<'_>,
        tree: &Tree,
        unparsed: &[String],
    ) -> Result<Vec<Problem>, BuildError> {
        if !target.template.has_packages() {
            return Ok(Vec::new());
        }
        let mut tree = tree.clone();
        tree.retain(|path| !unparsed.iter().any(|broken| broken == path.as_str()));
        let _slot = self.slot().await;
        let mut said = String::new();
        let time = config::seconds(self.config.sandbox.build_seconds);
        let ran = self
            .workspace(target, &tree)
            .await?
            .sandbox()
            .run(&TSC, PROJECT, time, &mut |text| said.push_str(text))
            .await;
        let mut problems: Vec<_> = said.lines().filter_map(type_error).collect();
        let reported = !problems.is_empty();
        // Next.js declares these two only while it builds.
        let generated = |problem: &Problem| {
            ["name 'PageProps'", "name 'LayoutProps'"].iter().any(|name| problem.message.contains(name))
        };
        problems.retain(|problem| target.template.framework != Framework::Next || !generated(problem));
        let trouble = match ran {
            Ok(exit) if exit.code == Some(0) || reported => return Ok(problems),
            Ok(_) => said,
            Err(error) => error.to_string(),
        };
        Ok(vec![Problem::new(Severity::Warning, "types_unchecked", format!("Types could not be checked: {trouble}"))])
    }
}

/// Reads `src/App.tsx(3,7): error TS2322: message`.
fn type_error(line: &str) -> Option<Problem> {
    let (place, message) = line.split_once("): error ")?;
    let (path, position) = place.rsplit_once('(')?;
    let problem = Problem::new(Severity::Warning, "type_error", message).at(shorten(path, limits::PATH_BYTES));
    Some(Problem { line: position.split(',').next()?.parse().ok(), cause: cause(message, &CAUSES), ..problem })
}
