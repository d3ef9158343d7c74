//! The checks and the build. A problem of severity error keeps a draft from becoming a version.

use serde::Deserialize;

use super::command::TSC;
use super::transfer::{self, PROJECT};
use super::{BuildError, Builder, Output, Target};
use crate::files::Tree;
use crate::protocol::{Problem, Severity, shorten};
use crate::{config, limits};

const BUILDER: &str = include_str!(concat!(env!("OUT_DIR"), "/guest/builder.js"));
const OUT: &str = "/tmp/out";

/// `site` is there unless a problem is an error.
pub struct Built {
    pub site: Option<Tree>,
    pub problems: Vec<Problem>,
}

#[derive(Deserialize)]
struct Reported {
    message: String,
    path: Option<String>,
    line: Option<u32>,
}

impl Builder {
    /// Type errors are warnings: an app with one usually works.
    pub async fn check(&self, target: Target<'_>, tree: &Tree) -> Result<Vec<Problem>, BuildError> {
        if tree.get("index.html").is_none() {
            return Ok(vec![
                Problem::new(Severity::Error, "missing_entry", "The app has no index.html.").at("index.html"),
            ]);
        }
        if !target.template.has_packages() {
            return Ok(Vec::new());
        }
        let _slot = self.slot().await;
        let mut said = String::new();
        let time = config::seconds(self.config.sandbox.build_seconds);
        let ran = self
            .workspace(target, tree)
            .await?
            .sandbox()
            .run(&TSC, PROJECT, time, &mut |text| said.push_str(text))
            .await;
        let problems: Vec<_> = said.lines().filter_map(type_error).collect();
        let trouble = match ran {
            Ok(exit) if exit.code == Some(0) || !problems.is_empty() => return Ok(capped(problems)),
            Ok(_) => said,
            Err(error) => error.to_string(),
        };
        Ok(vec![Problem::new(Severity::Warning, "types_unchecked", format!("Types could not be checked: {trouble}"))])
    }

    pub async fn build(&self, target: Target<'_>, tree: &Tree, output: Output<'_>) -> Result<Built, BuildError> {
        if !target.template.has_packages() {
            // Hidden files, such as .env, are not for visitors.
            let mut site = tree.clone();
            site.retain(|path| !path.as_str().split('/').any(|name| name.starts_with('.') && name != ".well-known"));
            return Ok(Built { site: Some(site), problems: Vec::new() });
        }
        let _slot = self.slot().await;
        let mut workspace = self.workspace(target, tree).await?;
        let sandbox = workspace.sandbox();
        sandbox.put("/tmp/builder.mjs", BUILDER.as_bytes()).await?;
        let time = config::seconds(self.config.sandbox.build_seconds);
        if sandbox.run(&["node", "/tmp/builder.mjs", OUT], PROJECT, time, output).await?.code != Some(0) {
            let report = sandbox.get(&format!("{OUT}/problems.json")).await.unwrap_or_default();
            let reported: Vec<Reported> = serde_json::from_slice(&report).unwrap_or_default();
            if reported.is_empty() {
                return Err(BuildError::Project("the build crashed, perhaps for want of memory".into()));
            }
            let problem = |Reported { message, path, line }| Problem {
                path: path.map(|path| shorten(&path, limits::PATH_BYTES)),
                line,
                ..Problem::new(Severity::Error, "build_error", message)
            };
            return Ok(Built { site: None, problems: capped(reported.into_iter().map(problem).collect()) });
        }

        let mut site = Tree::default();
        let changes = transfer::changes(sandbox, &format!("{OUT}/site"), &site).await?;
        for (path, bytes) in changes.written {
            self.files.write(&mut site, path, bytes).await?;
        }
        let mut problems: Vec<_> = changes
            .skipped
            .iter()
            .map(|why| Problem::new(Severity::Error, "build_output", format!("The build made {why}.")))
            .collect();
        if site.get("index.html").is_none() {
            problems.push(Problem::new(Severity::Error, "build_output", "The build made no index.html."));
        }
        Ok(Built { site: problems.is_empty().then_some(site), problems: capped(problems) })
    }
}

/// Reads `src/App.tsx(3,7): error TS2322: message`.
fn type_error(line: &str) -> Option<Problem> {
    let (place, message) = line.split_once("): error ")?;
    let (path, position) = place.rsplit_once('(')?;
    let line = position.split(',').next()?.parse().ok();
    Some(Problem {
        line,
        ..Problem::new(Severity::Warning, "type_error", message).at(shorten(path, limits::PATH_BYTES))
    })
}

/// Keeps the first few, and counts the rest.
pub fn capped(mut problems: Vec<Problem>) -> Vec<Problem> {
    let more = problems.len().saturating_sub(limits::PROBLEMS_PER_CHECK);
    if more > 0 {
        problems.truncate(limits::PROBLEMS_PER_CHECK);
        problems.push(Problem::new(Severity::Info, "more_problems", format!("{more} more problems are left out.")));
    }
    problems
}
