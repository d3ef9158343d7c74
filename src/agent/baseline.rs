//! Tells a run's own faults from those that the app had before, by making the same check on the app as it was.
//!
//! That is paid for only by a draft that has faults. It needs no stored report, which an older release would have made by other rules.

use super::Work;
use crate::files::Tree;
use crate::protocol::runs::{Problem, Severity, Stage};
use crate::store::AppAddress;
use crate::toolchain::{Recipe, Sight, Site, Target};

/// The codes of a check that did not reach its end. A new fault could hide behind the old one that stopped it.
const UNFINISHED: [&str; 5] = [
    "check_failed",
    "check_incomplete",
    "out_of_memory",
    "out_of_time",
    "page_crashes",
];

impl Work<'_> {
    pub(super) async fn excuse_existing(&mut self, stage: Stage, problems: &mut [Problem]) {
        let is_unfinished = problems
            .iter()
            .any(|problem| UNFINISHED.contains(&problem.code.as_str()));
        if is_unfinished || !problems.iter().any(Problem::wants_repair) {
            return;
        }

        if !self.baselines.contains_key(&stage) {
            // If the old app cannot be checked, nothing is excused.
            let known = self.baseline(stage).await.unwrap_or_default();
            self.baselines.insert(stage, known);
        }

        let mut known = self.baselines[&stage].clone();
        for problem in problems.iter_mut().filter(|problem| problem.wants_repair()) {
            let identity = self.identity(stage, problem, &self.draft).await;
            if let Some(at) = known.iter().position(|old| *old == identity) {
                known.swap_remove(at);
                (problem.existing, problem.severity) = (true, Severity::Warning);
            }
        }
    }

    /// Breakage counts as old only if visitors have it already: a head that was never previewed must not reach them this way.
    async fn baseline(&self, stage: Stage) -> Option<Vec<String>> {
        let toolchain = &self.agent.toolchain;
        let target = self.target();
        let version = match stage {
            Stage::Types => self.project.version?,
            Stage::Static | Stage::Browser => self.project.preview_version?,
            Stage::Install | Stage::Build => return None,
        };

        let source = self
            .agent
            .store
            .version(&self.project.id, version)
            .await
            .ok()??;
        let source = (source.template == self.template.name).then_some(source.tree)?;
        let mut tree = Tree::clone(&*self.agent.files.tree(&source).await.ok()?);

        if self.template.has_packages() {
            toolchain
                .install(self.template, &mut tree, &mut |_| {})
                .await
                .ok()?;
        }

        let inspection = toolchain.inspect(target, &tree, |_| false).await.ok()?;
        let found = match stage {
            Stage::Types => toolchain
                .check_types(target, &tree, &inspection.unparsed())
                .await
                .ok()?,
            Stage::Browser => {
                let sight = Sight::Routes {
                    routes: &inspection.routes,
                    source: &tree,
                };

                // The old files may fail only with today's variables, which visitors do not have yet.
                let previewed = self.faults_in_preview(sight).await?;
                if previewed.is_empty() {
                    return None;
                }

                // Its stored site has no source maps, which tell one line's error from another's.
                let site = toolchain
                    .build(target.cold(), &tree, &mut |_| {})
                    .await
                    .ok()?
                    .ok()?;
                let mut found = toolchain.tour(target, &site, sight).await.ok()?.problems;
                found.retain(|fault| previewed.iter().any(|shown| is_same_fault(shown, fault)));

                found
            }
            _ => inspection.problems,
        };

        let mut known = Vec::new();
        for problem in found
            .into_iter()
            .filter(Problem::wants_repair)
            .collect::<Vec<_>>()
        {
            known.push(self.identity(stage, &problem, &tree).await);
        }

        Some(known)
    }

    /// Gives what the browser finds on the pages of the very build that the preview shows.
    async fn faults_in_preview(&self, sight: Sight<'_>) -> Option<Vec<Problem>> {
        let preview = self
            .agent
            .store
            .app(AppAddress::Name(&self.project.preview_name))
            .await
            .ok()??;
        let files = self.agent.files.tree(&preview.output).await.ok()?;
        let site = Site {
            files: Tree::clone(&files),
            ..Site::default()
        };

        let recipe = Recipe {
            base: preview.base,
            ..self.recipe.clone()
        };

        let target = Target {
            recipe: &recipe,
            ..self.target()
        };

        let mut problems = self
            .agent
            .toolchain
            .tour(target, &site, sight)
            .await
            .ok()?
            .problems;
        problems.retain(|problem| problem.route.is_some());
        Some(problems)
    }

    /// What stays the same of a fault while the code around it changes: no line number, and in the browser no minified name.
    async fn identity(
        &self,
        stage: Stage,
        Problem {
            code,
            path,
            line,
            route,
            message,
            ..
        }: &Problem,
        tree: &Tree,
    ) -> String {
        if stage != Stage::Browser {
            return format!("{code} {path:?} {message}");
        }

        let source = self
            .agent
            .files
            .read_text(tree, path.as_deref().unwrap_or_default())
            .await
            .ok()
            .flatten()
            .unwrap_or_default();

        let statement = line
            .and_then(|line| source.lines().nth(line.saturating_sub(1) as usize))
            .map(str::trim);
        let minified =
            message.starts_with("TypeError") || message.contains("before initialization");
        let words = message
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !minified || word.len() > 2);

        format!(
            "{code} {route:?} {statement:?} {}",
            words.collect::<Vec<_>>().join(" ")
        )
    }
}

/// Compares a fault of the stored preview with one of a new build. With no source maps, the first may be worded as a mere warning.
fn is_same_fault(shown: &Problem, rebuilt: &Problem) -> bool {
    // Shorter words may be minified names, which differ between builds.
    let long_words = |problem: &Problem| {
        let words = problem
            .message
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| word.len() > 2);
        words.collect::<Vec<_>>().join(" ")
    };
    shown.route == rebuilt.route && long_words(shown).contains(&long_words(rebuilt))
}
