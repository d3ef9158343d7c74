//! The build: from a project's files to the site that visitors get.

mod messages;
mod next;
mod output;
mod plain;
mod problems;
mod quick;
mod tools;

use bytes::Bytes;

use super::templates::Framework;
use super::workspace::Role;
use super::{BuildError, BuildTarget, OutputSink, Toolchain};
use crate::files::Tree;
use crate::protocol::projects::{ProjectPath, Variables};
use crate::protocol::runs::Problem;
use crate::protocol::sites::BuildPurpose;

pub use self::output::HASHED_FOLDERS;

/// The folders in which an import may have brought an old build along.
const OLD_BUILD_FOLDERS: [&str; 2] = ["dist/", "out/"];

/// What a build depends on, apart from the project's files.
#[derive(Clone)]
pub struct BuildSettings {
    pub purpose: BuildPurpose,
    /// The origin at which visitors get the site.
    pub origin: String,
    /// The path that the site is served under, with no slash at its end.
    pub base: String,
    /// The project's environment variables.
    pub variables: Variables,
}

/// The output of a build.
#[derive(Default)]
pub struct BuiltSite {
    pub files: Tree,
    /// The files that it was built from, where the browser check finds its data.json and seeds.
    pub source: Tree,
    /// Its source maps, which are for the browser check alone. They are never stored or published.
    pub source_maps: Vec<(ProjectPath, Bytes)>,
    /// Whether the quick build made it.
    pub is_quick: bool,
    /// A warning for the pages that could not be rendered, if there were any.
    pub warnings: Vec<Problem>,
}

impl Toolchain {
    /// Builds a project. The inner error says why the project does not build.
    pub async fn build(
        &self,
        target: BuildTarget<'_>,
        tree: &Tree,
        output: OutputSink<'_>,
    ) -> Result<Result<BuiltSite, Vec<Problem>>, BuildError> {
        let built = self
            .build_from(target, &tree.without_seeds(), output)
            .await?;
        Ok(built.map(|site| BuiltSite {
            source: tree.clone(),
            ..site
        }))
    }

    async fn build_from(
        &self,
        target: BuildTarget<'_>,
        tree: &Tree,
        output: OutputSink<'_>,
    ) -> Result<Result<BuiltSite, Vec<Problem>>, BuildError> {
        if target.template.framework == Framework::Plain {
            let site = self.build_plain(tree, &target.settings.base).await?;
            return Ok(problems::check_output(site, &[]));
        }

        let mut tree = tree.clone();
        tree.retain(|path| {
            let is_in = |folder: &&str| path.as_str().starts_with(folder);
            !OLD_BUILD_FOLDERS.iter().any(is_in)
        });

        if let Some(site) = self.build_quickly(target, &tree, &[]).await? {
            output("Built the app's own files. Its libraries are bundled apart.\n");
            return Ok(Ok(site));
        }

        let _slot = self.take_slot().await;
        let mut workspace = self.open_workspace(target, Role::Project, &tree).await?;
        let sandbox = workspace.sandbox();
        match self.run_build_tool(sandbox, target, &tree, output).await? {
            Ok(folder) => {
                let failed_pages = tools::read_failed_pages(sandbox).await;
                let warnings = match problems::check_pages(&failed_pages) {
                    Ok(warnings) => warnings,
                    Err(errors) => return Ok(Err(errors)),
                };

                let site = self
                    .collect_site(sandbox, folder, &tree, target.template)
                    .await?;
                Ok(site.map(|site| BuiltSite { warnings, ..site }))
            }
            Err(reported) if reported.is_empty() => Err(BuildError::Project(
                "the build crashed, perhaps for want of memory".into(),
            )),
            Err(reported) => Ok(Err(reported.into_iter().map(Problem::from).collect())),
        }
    }
}
