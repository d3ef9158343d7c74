//! What a warm project gets: the quick build of guest/bundler, and its programs started before they are needed.

use std::time::Duration;

use super::messages::BundlerJob;
use crate::config;
use crate::files::Tree;
use crate::protocol::ids::ProjectId;
use crate::protocol::runs::Problem;
use crate::protocol::sites::BuildPurpose;
use crate::protocol::text::to_json;
use crate::sandbox::Program;
use crate::toolchain::workspace::{Role, Warmth};
use crate::toolchain::{BuildError, Framework, Sight, Site, Target, Template, Toolchain};

const BUNDLER: Program<BundlerJob, bool> = guest!("bundler");
const OUT: &str = "/tmp/site";
/// After this the full build is tried, with all of its own time.
const BUNDLING_TIME: Duration = Duration::from_secs(60);

/// What a project is expected to take, until it has been weighed.
const CHECKER_MB: u64 = 100;
const TYPES_MB: u64 = 200;
const BUNDLER_MB: u64 = 350;
const BROWSER_MB: u64 = 200;

impl Toolchain {
    pub fn warm(&self, project: &ProjectId, template: &Template) -> Option<Warmth> {
        let needs = [
            (CHECKER_MB, true),
            (TYPES_MB, template.has_packages()),
            (BUNDLER_MB, template.framework == Framework::Vite),
            (BROWSER_MB, self.config.checks.browser),
        ];
        self.workspaces.warm(
            project,
            needs.iter().filter(|need| need.1).map(|need| need.0).sum(),
        )
    }

    /// Runs each program once, on a draft whose packages are installed. What fails here is left for the checks to find.
    pub async fn warm_up(&self, target: Target<'_>, tree: &Tree) {
        let bundle = async {
            // An imported app uses few of the many packages that it names.
            let manifest = self
                .manifest(tree)
                .await
                .ok()
                .filter(|_| !target.template.imported)
                .unwrap_or_default();
            let declared = manifest
                .get("dependencies")
                .and_then(|packages| packages.as_object());
            let expected: Vec<_> = declared
                .into_iter()
                .flat_map(|packages| packages.keys())
                .cloned()
                .collect();

            self.build_quickly(target, tree, &expected).await.map(drop)
        };

        let check = async {
            self.inspect(target, tree, |_| false).await?;
            self.check_types(target, tree, &[]).await?;
            if self.lacks_browser().is_none() {
                self.tour(target, &Site::default(), Sight::Nothing).await?;
            }
            Ok::<_, BuildError>(())
        };
        let _ = tokio::join!(bundle, check);
    }

    /// The type check and the build: side by side, where each has a sandbox of its own.
    pub async fn check_types_and_build(
        &self,
        target: Target<'_>,
        tree: &Tree,
        unparsed: &[String],
        output: crate::toolchain::Output<'_>,
    ) -> (
        Result<Vec<Problem>, BuildError>,
        Result<Result<Site, Vec<Problem>>, BuildError>,
    ) {
        let types = self.check_types(target, tree, unparsed);
        let build = self.build(target, tree, output);
        if target.warm {
            tokio::join!(types, build)
        } else {
            (types.await, build.await)
        }
    }

    /// None leaves it to the full build, which alone reports faults.
    pub(crate) async fn build_quickly(
        &self,
        target: Target<'_>,
        tree: &Tree,
        expected: &[String],
    ) -> Result<Option<Site>, BuildError> {
        let Target {
            template,
            recipe,
            warm,
            ..
        } = target;
        if !warm || template.framework != Framework::Vite || recipe.purpose != BuildPurpose::Preview
        {
            return Ok(None);
        }

        let job = BundlerJob {
            out_dir: OUT.to_owned(),
            base: recipe.base.clone(),
            variables: recipe.variables.clone(),
            expected_packages: expected.to_vec(),
        };
        let time = config::seconds(self.config.sandbox.build_seconds).min(BUNDLING_TIME);
        let _slot = self.slot().await;
        let built = async {
            let mut workspace = self.workspace(target, Role::Bundler, tree).await?;
            Ok(
                match workspace.sandbox().call(&BUNDLER, &job, time).await? {
                    true => self
                        .collect(workspace.sandbox(), OUT, tree, template.imported)
                        .await?
                        .ok(),
                    false => None,
                },
            )
        };

        match built.await {
            Err(BuildError::Project(why)) => {
                tracing::debug!(why, "the quick build gave way to the full one");
                Ok(None)
            }
            built => Ok(built?.map(|site| Site {
                quick: true,
                ..site
            })),
        }
    }
}

/// What a running program may have read once and for all. When it changes, the program starts afresh.
pub fn setting(Target { recipe, .. }: Target<'_>, tree: &Tree) -> String {
    let configures = |path: &str| {
        !path.contains('/') && (path.starts_with('.') || path.contains("config"))
            || ["package.json", "tsconfig.json"]
                .iter()
                .any(|name| path.ends_with(name))
    };

    let files: Vec<_> = tree
        .iter()
        .filter(|(path, _)| configures(path.as_str()))
        .collect();
    to_json(&(files, &recipe.base, &recipe.variables))
}
