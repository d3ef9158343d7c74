//! Gets ready for the checks while the model is still writing: installs what it has asked for, and warms the project up.
//!
//! It works on a copy of the draft and logs nothing, so a run comes out the same with or without it.

use std::time::Duration;

use tokio::sync::watch;

use crate::files::Tree;
use crate::toolchain::{BuildError, PACKAGE_JSON, Target, Toolchain};

/// A reply that comes sooner leaves no time to use.
const HEAD_START: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct Ahead(watch::Sender<Option<Plan>>);

#[derive(Clone)]
struct Plan {
    draft: Tree,
    installs: Vec<Vec<String>>,
}

impl Ahead {
    /// A reply to this draft is on its way.
    pub fn expect(&self, draft: &Tree) {
        self.0.send_replace(Some(Plan {
            draft: draft.clone(),
            installs: Vec::new(),
        }));
    }

    pub fn install(&self, packages: &[String]) {
        self.0.send_modify(|plan| {
            plan.iter_mut()
                .for_each(|plan| plan.installs.push(packages.to_vec()))
        });
    }

    /// The checks begin, so what has not begun would only be in the way.
    pub fn rest(&self) {
        self.0.send_replace(None);
    }

    /// `ready` is a draft that the project is warm for. Never returns.
    pub async fn work(
        &self,
        toolchain: &Toolchain,
        target: Target<'_>,
        ready: Option<&Tree>,
    ) -> std::convert::Infallible {
        let packages = |tree: &Tree| tree.get(PACKAGE_JSON).cloned();
        let mut plans = self.0.subscribe();
        let mut warm_for = ready.map(packages);
        plans.mark_changed();

        loop {
            let _ = plans.changed().await;
            tokio::time::sleep(HEAD_START).await;
            let Some(plan) = plans.borrow_and_update().clone() else {
                continue;
            };

            if let Ok(draft) = plan.install(toolchain, target).await
                && target.warm
                && plans.has_changed().is_ok_and(|changed| !changed)
                && warm_for.replace(packages(&draft)) != Some(packages(&draft))
            {
                toolchain.warm_up(target, &draft).await;
            }
        }
    }
}

impl Plan {
    /// In the steps that the run itself will take, so that it finds each of them done.
    async fn install(
        mut self,
        toolchain: &Toolchain,
        Target { template, .. }: Target<'_>,
    ) -> Result<Tree, BuildError> {
        if template.has_packages() {
            for packages in &self.installs {
                toolchain
                    .add_packages(template, &mut self.draft, packages)
                    .await?;
                toolchain
                    .install(template, &mut self.draft, &mut |_| {})
                    .await?;
            }
            toolchain
                .install(template, &mut self.draft, &mut |_| {})
                .await?;
        }
        Ok(self.draft)
    }
}
