//! Tells a run's own faults from those that the app had before, by making the same check on the app as it was.
//!
//! That is paid for only by a draft that has faults. It needs no stored report, which an older release would have made by other rules.

use super::Work;
use crate::build::{BuildError, Sight, Site};
use crate::files::Tree;
use crate::protocol::{Problem, Severity, Stage};

impl Work<'_> {
    pub(super) async fn excuse_existing(&mut self, stage: Stage, problems: &mut [Problem]) {
        if !problems.iter().any(Problem::wants_repair) {
            return;
        }
        if !self.baselines.contains_key(&stage) {
            // If the old app cannot be checked, nothing is excused.
            let found = self.baseline(stage).await.unwrap_or_default();
            self.baselines.insert(
                stage,
                found.iter().filter(|problem| problem.wants_repair()).map(|problem| identity(stage, problem)).collect(),
            );
        }
        let mut known = self.baselines[&stage].clone();
        for problem in problems.iter_mut().filter(|problem| problem.wants_repair()) {
            let identity = identity(stage, problem);
            if let Some(at) = known.iter().position(|old| *old == identity) {
                known.swap_remove(at);
                (problem.existing, problem.severity) = (true, Severity::Warning);
            }
        }
    }

    /// Breakage counts as old only if visitors have it already: a head that was never previewed must not reach them this way.
    async fn baseline(&self, stage: Stage) -> Option<Vec<Problem>> {
        let (store, files, builder, project) =
            (&self.agent.store, &self.agent.files, &self.agent.builder, &self.project);
        let version = match stage {
            Stage::Types => project.version?,
            Stage::Static | Stage::Browser => project.preview_version?,
            Stage::Install | Stage::Build => return None,
        };
        let (source, output) = (
            store.version_tree(&project.id, version).await.ok()??,
            store.preview_output(&project.preview_name).await.ok()?,
        );
        let found = async {
            let mut tree = Tree::clone(&*files.tree(&source).await?);
            if self.template.has_packages() {
                builder.install(&mut tree, &mut |_| {}).await?;
            }
            if stage == Stage::Types {
                return builder.check_types(self.target(), &tree).await;
            }
            let inspection = builder.inspect(self.target(), &tree, |_| false).await?;
            let Some(output) = output.filter(|_| stage == Stage::Browser) else { return Ok(inspection.problems) };
            let site = Site { files: Tree::clone(&*files.tree(&output).await?), maps: Vec::new() };
            Ok::<_, BuildError>(builder.tour(&site, &self.origin(), Sight::Routes(&inspection.routes)).await?.problems)
        };
        found.await.ok()
    }
}

/// What stays the same of a fault while the code around it changes: no line, and in the browser no minified name.
fn identity(stage: Stage, problem: &Problem) -> String {
    if stage != Stage::Browser {
        return format!("{} {:?} {}", problem.code, problem.path, problem.message);
    }
    let minified = problem.message.starts_with("TypeError") || problem.message.contains("before initialization");
    let words = problem.message.split(|c: char| !c.is_alphanumeric()).filter(|word| !minified || word.len() > 2);
    format!("{} {:?} {}", problem.code, problem.route, words.collect::<Vec<_>>().join(" "))
}
