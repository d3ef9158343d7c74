//! Prepares for the checks while a draft is still being written, by installing its packages and
//! warming up the project's sandboxes.
//!
//! It works on a copy of the draft and logs nothing, so a run has the same result without it.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;

use super::{Draft, Pipeline};
use crate::files::Tree;
use crate::toolchain::{BuildError, BuildTarget, PACKAGE_JSON, Template, Toolchain};

/// How long to wait before starting. Changes that arrive sooner leave no time to make use of.
const START_DELAY: Duration = Duration::from_millis(200);

/// Tells the background work of [`Pipeline::prepare_in_background`] what to prepare for.
#[derive(Default)]
pub struct Preparer {
    plan: watch::Sender<Option<Plan>>,
}

/// A draft, and the packages that are about to be added to it.
#[derive(Clone)]
struct Plan {
    tree: Tree,
    installs: Vec<Vec<String>>,
}

impl<'a> Pipeline<'a> {
    /// Returns the handle that steers [`Self::prepare_in_background`].
    pub fn preparer(&self) -> &Arc<Preparer> {
        &self.preparer
    }

    /// Returns a future that prepares for the checks for as long as it is polled.
    pub fn prepare_in_background(
        &self,
        draft: &Draft<'_>,
    ) -> impl Future<Output = Infallible> + use<'a> {
        let toolchain = self.context.toolchain;
        let preparer = self.preparer.clone();
        let project = self.project.clone();
        let template = self.template;
        let settings = self.settings.clone();
        let warm = self.warm_lease.is_some();
        let already_warm_for = match &self.warm_lease {
            Some(lease) if !lease.is_new => Some(draft.tree.clone()),
            _ => None,
        };

        async move {
            let target = BuildTarget {
                project: &project,
                template,
                settings: &settings,
                warm,
            };
            preparer
                .follow_plans(toolchain, target, already_warm_for.as_ref())
                .await
        }
    }
}

impl Preparer {
    /// Starts preparing for changes to `tree`, which are on their way.
    pub fn expect_changes(&self, tree: &Tree) {
        self.plan.send_replace(Some(Plan {
            tree: tree.clone(),
            installs: Vec::new(),
        }));
    }

    /// Adds an install that the coming changes are known to include.
    pub fn expect_install(&self, packages: &[String]) {
        self.plan.send_modify(|plan| {
            if let Some(plan) = plan {
                plan.installs.push(packages.to_vec());
            }
        });
    }

    /// Drops the work that has not started, which would only compete with the checks.
    pub(super) fn pause(&self) {
        self.plan.send_replace(None);
    }

    async fn follow_plans(
        &self,
        toolchain: &Toolchain,
        target: BuildTarget<'_>,
        already_warm_for: Option<&Tree>,
    ) -> Infallible {
        let package_json = |tree: &Tree| tree.get(PACKAGE_JSON).cloned();
        let mut warm_for = already_warm_for.map(package_json);
        let mut plans = self.plan.subscribe();
        plans.mark_changed();

        loop {
            let _ = plans.changed().await;
            tokio::time::sleep(START_DELAY).await;

            let Some(plan) = plans.borrow_and_update().clone() else {
                continue;
            };
            let Ok(tree) = plan.install(toolchain, target.template).await else {
                continue;
            };

            let is_current = matches!(plans.has_changed(), Ok(false));
            let packages = Some(package_json(&tree));
            if target.warm && is_current && warm_for != packages {
                warm_for = packages;
                toolchain.warm_up(target, &tree).await;
            }
        }
    }
}

impl Plan {
    /// Installs in the same steps that the run will take, so that it finds each of them cached.
    async fn install(
        self,
        toolchain: &Toolchain,
        template: &'static Template,
    ) -> Result<Tree, BuildError> {
        let mut tree = self.tree;
        if !template.has_packages() {
            return Ok(tree);
        }

        for packages in &self.installs {
            toolchain
                .add_packages(template, &mut tree, packages)
                .await?;
            toolchain.install(template, &mut tree, &mut |_| {}).await?;
        }
        toolchain.install(template, &mut tree, &mut |_| {}).await?;

        Ok(tree)
    }
}
