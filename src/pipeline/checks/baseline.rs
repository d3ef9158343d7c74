//! Tells the faults that a run introduced from those that the app already had, by running the same
//! check on the app as it was.
//!
//! Only a draft that has faults pays for this. Stored reports are not used, because an older
//! release would have made them by other rules.

use std::collections::HashMap;

use super::Round;
use crate::files::Tree;
use crate::protocol::runs::{Problem, Severity, Stage};
use crate::store::AppAddress;
use crate::toolchain::{BrowserScope, BuildSettings, BuildTarget, BuiltSite};

/// The codes of a check that did not finish. A new fault could hide behind the old one that stopped
/// it.
const INCOMPLETE_CHECK_CODES: [&str; 5] = [
    "check_failed",
    "check_incomplete",
    "out_of_memory",
    "out_of_time",
    "page_crashes",
];

/// The fingerprints of the faults that the app had before the run, by the stage that finds them.
pub type Baselines = HashMap<Stage, Vec<String>>;

impl Round<'_, '_> {
    /// Turns each problem that the app already had into a warning, and marks it as existing.
    pub(super) async fn downgrade_existing(&mut self, stage: Stage, problems: &mut [Problem]) {
        let is_incomplete = problems
            .iter()
            .any(|problem| INCOMPLETE_CHECK_CODES.contains(&problem.code.as_str()));
        if is_incomplete || !problems.iter().any(Problem::needs_repair) {
            return;
        }

        if !self.pipeline.baselines.contains_key(&stage) {
            // If the old app cannot be checked, every fault counts as new.
            let baseline = self.find_baseline(stage).await.unwrap_or_default();
            self.pipeline.baselines.insert(stage, baseline);
        }

        let mut unmatched = self.pipeline.baselines[&stage].clone();
        for problem in problems {
            if !problem.needs_repair() {
                continue;
            }

            let fingerprint = self.fingerprint(stage, problem, &self.draft.tree).await;
            if let Some(index) = unmatched.iter().position(|old| *old == fingerprint) {
                unmatched.swap_remove(index);
                problem.existing = true;
                problem.severity = Severity::Warning;
            }
        }
    }

    /// Runs `stage` on the app as it was, and returns the fingerprints of its faults.
    async fn find_baseline(&self, stage: Stage) -> Option<Vec<String>> {
        let toolchain = self.context.toolchain;
        let target = self.pipeline.toolchain_target();
        let tree = self.load_baseline_files(stage).await?;

        let inspection = toolchain.inspect(target, &tree, |_| false).await.ok()?;
        let problems = match stage {
            Stage::Types => toolchain
                .check_types(target, &tree, &inspection.unparsable_files())
                .await
                .ok()?,
            Stage::Browser => {
                self.find_old_browser_faults(&tree, &inspection.routes)
                    .await?
            }
            _ => inspection.problems,
        };

        let mut fingerprints = Vec::new();
        for problem in &problems {
            if problem.needs_repair() {
                fingerprints.push(self.fingerprint(stage, problem, &tree).await);
            }
        }

        Some(fingerprints)
    }

    /// Loads the version that `stage` compares with, and installs its packages.
    ///
    /// Breakage counts as old only if visitors already have it. Otherwise a broken head that was
    /// never previewed could reach them this way.
    async fn load_baseline_files(&self, stage: Stage) -> Option<Tree> {
        let project = &self.draft.project;
        let template = self.draft.template;
        let number = match stage {
            Stage::Types => project.version?,
            Stage::Static | Stage::Browser => project.preview_version?,
            Stage::Install | Stage::Build => return None,
        };

        let version = self
            .context
            .store
            .version(&project.id, number)
            .await
            .ok()??;
        if version.template != template.name {
            return None;
        }

        let mut tree = self.context.load_tree(&version.tree).await.ok()?;
        if template.has_packages() {
            self.context
                .toolchain
                .install(template, &mut tree, &mut |_| {})
                .await
                .ok()?;
        }

        Some(tree)
    }

    /// Returns the faults that the browser finds both in the preview and in a new build of its
    /// files.
    async fn find_old_browser_faults(
        &self,
        source: &Tree,
        routes: &[String],
    ) -> Option<Vec<Problem>> {
        let toolchain = self.context.toolchain;
        let target = self.pipeline.toolchain_target();
        let pages = BrowserScope::Routes { routes, source };

        // The old files may fail only with today's variables, which visitors do not have yet.
        let previewed = self.find_faults_in_preview(pages).await?;
        if previewed.is_empty() {
            return None;
        }

        // The stored build has no source maps, which are needed to tell one line's error from
        // another's.
        let site = toolchain
            .build(target.cold(), source, &mut |_| {})
            .await
            .ok()?
            .ok()?;
        let mut faults = toolchain
            .check_in_browser(target, &site, pages)
            .await
            .ok()?
            .problems;
        faults.retain(|fault| previewed.iter().any(|old| is_same_fault(old, fault)));

        Some(faults)
    }

    /// Returns what the browser finds on the pages of the very build that the preview serves.
    async fn find_faults_in_preview(&self, pages: BrowserScope<'_>) -> Option<Vec<Problem>> {
        let address = AppAddress::Name(&self.draft.project.preview_name);
        let preview = self.context.store.app(address).await.ok()??;

        let site = BuiltSite {
            files: self.context.load_tree(&preview.output).await.ok()?,
            ..BuiltSite::default()
        };
        let settings = BuildSettings {
            base: preview.base,
            ..self.pipeline.settings.clone()
        };
        let target = BuildTarget {
            settings: &settings,
            ..self.pipeline.toolchain_target()
        };

        let mut problems = self
            .context
            .toolchain
            .check_in_browser(target, &site, pages)
            .await
            .ok()?
            .problems;
        problems.retain(|problem| problem.route.is_some());

        Some(problems)
    }

    /// Returns what stays the same about a fault while the code around it changes. It has no line
    /// number and, for the browser, no minified name.
    async fn fingerprint(&self, stage: Stage, problem: &Problem, tree: &Tree) -> String {
        let Problem {
            code,
            path,
            line,
            route,
            message,
            ..
        } = problem;
        if stage != Stage::Browser {
            return format!("{code} {path:?} {message}");
        }

        let path = path.as_deref().unwrap_or_default();
        let source = match self.context.files.read_text(tree, path).await {
            Ok(Some(source)) => source,
            Ok(None) | Err(_) => String::new(),
        };
        let statement = line
            .and_then(|line| source.lines().nth(line.saturating_sub(1) as usize))
            .map(str::trim);

        let has_minified_names =
            message.starts_with("TypeError") || message.contains("before initialization");
        let words = if has_minified_names {
            long_words(message)
        } else {
            message.replace(|c: char| !c.is_alphanumeric(), " ")
        };

        format!("{code} {route:?} {statement:?} {words}")
    }
}

/// Compares a fault of the stored preview with one of a new build. The preview has no source maps,
/// so its fault may be worded as a mere warning.
fn is_same_fault(previewed: &Problem, rebuilt: &Problem) -> bool {
    previewed.route == rebuilt.route
        && long_words(&previewed.message).contains(&long_words(&rebuilt.message))
}

/// Drops a message's short words. They may be minified names, which differ between builds.
fn long_words(message: &str) -> String {
    let words: Vec<_> = message
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| word.len() > 2)
        .collect();
    words.join(" ")
}
