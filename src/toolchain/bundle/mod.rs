//! The build: from a project's files to the site that visitors get.

mod messages;
pub mod quick;
pub mod tools;

use std::collections::HashSet;

use bytes::Bytes;
use lol_html::{HtmlRewriter, Settings, element};

use self::messages::BuildProblem;
use super::checks::findings::likely_cause;
use super::templates::Framework;
use super::workspace::{Role, transfer};
use super::{BuildError, Output, Target, Toolchain};
use crate::files::Tree;
use crate::limits;
use crate::protocol::projects::{ProjectPath, Variables};
use crate::protocol::runs::{Problem, Severity};
use crate::protocol::sites::BuildPurpose;
use crate::protocol::text::shorten;
use crate::sandbox::Sandbox;

/// Where builds put the files whose names hold a hash.
pub const HASHED: [&str; 7] = [
    "assets/",
    "_next/static/",
    "_astro/",
    "_nuxt/",
    "_app/immutable/",
    "static/js/",
    "static/css/",
];

const CAUSES: [(&str, &str); 10] = [
    (
        "force-static",
        "In a static export, this file needs: export const dynamic = 'force-static'",
    ),
    (
        "unknown utility class",
        "Tailwind 4 has no such class. Define it under @theme, or add @reference to this stylesheet.",
    ),
    (
        "next/font",
        "Google fonts are fetched while building, which has no network. Use a @fontsource package.",
    ),
    (
        "generateStaticParams",
        "A static export must know each value of a dynamic segment. Use a query parameter for others.",
    ),
    (
        "Client Component",
        "A file with state, effects or handlers must start with 'use client'.",
    ),
    (
        "useSearchParams",
        "The component that reads the query must be inside <Suspense>.",
    ),
    (
        "prerendering",
        "Pages also run while building, where there is no window or localStorage. Use those in an effect.",
    ),
    (
        "resolve",
        "The file was never written, its path is wrong, or the package is not installed.",
    ),
    (
        "not exported",
        "The name was guessed, or the export is missing.",
    ),
    ("", "The bundler cannot read this file as it is written."),
];

/// What a build depends on beside the files.
#[derive(Clone)]
pub struct Recipe {
    pub purpose: BuildPurpose,
    /// Where visitors get it: an origin, and a path with no slash at its end.
    pub origin: String,
    pub base: String,
    pub variables: Variables,
}

#[derive(Default)]
pub struct Site {
    pub files: Tree,
    /// For the browser check alone. They are neither stored nor served.
    pub maps: Vec<(ProjectPath, Bytes)>,
    /// Its libraries were bundled apart.
    pub quick: bool,
}

impl Toolchain {
    /// The inner error is why the project does not build.
    pub async fn build(
        &self,
        target: Target<'_>,
        tree: &Tree,
        output: Output<'_>,
    ) -> Result<Result<Site, Vec<Problem>>, BuildError> {
        let mut tree = tree.clone();
        if target.template.framework == Framework::Plain {
            tree = self.files.without_secrets(&tree).await?;
            // Hidden files and the notes for the agent are not for visitors.
            tree.retain(|path| {
                !path
                    .as_str()
                    .split('/')
                    .any(|name| name.starts_with('.') && name != ".well-known")
            });

            tree.remove(&ProjectPath::known("AGENTS.md"));
            self.rebase(&mut tree, &target.recipe.base).await?;
            return Ok(with_index(
                Site {
                    files: tree,
                    ..Site::default()
                },
                Vec::new(),
            ));
        }

        // An import may have brought an old build along.
        tree.retain(|path| {
            !["dist/", "out/"]
                .iter()
                .any(|folder| path.as_str().starts_with(folder))
        });

        if let Some(site) = self.build_quickly(target, &tree, &[]).await? {
            output("Built the app's own files. Its libraries are bundled apart.\n");
            return Ok(Ok(site));
        }

        let _slot = self.slot().await;
        let mut workspace = self.workspace(target, Role::Project, &tree).await?;
        let sandbox = workspace.sandbox();
        match self.run_toolchain(sandbox, target, &tree, output).await? {
            Ok(folder) => {
                self.collect(sandbox, folder, &tree, target.template.imported)
                    .await
            }
            Err(reported) if reported.is_empty() => Err(BuildError::Project(
                "the build crashed, perhaps for want of memory".into(),
            )),
            Err(reported) => Ok(Err(reported.into_iter().map(problem).collect())),
        }
    }

    pub(super) async fn collect(
        &self,
        sandbox: &mut Sandbox,
        folder: &str,
        source: &Tree,
        imported: bool,
    ) -> Result<Result<Site, Vec<Problem>>, BuildError> {
        let is_made = |path: &str| source.get(&format!("public/{path}")).is_none();
        let is_map = |path: &str| {
            [".js.map", ".mjs.map", ".css.map"]
                .iter()
                .any(|end| path.ends_with(end))
                && is_made(path)
        };

        let changes = transfer::changes(sandbox, folder, &Tree::default()).await?;
        let (maps, files): (Vec<_>, Vec<_>) = changes
            .written
            .into_iter()
            .partition(|(path, _)| is_map(path.as_str()));
        let files = self.files.store_all(files.into_iter().collect()).await?;
        let mut files = self.files.without_secrets(&files).await?;
        let copied: HashSet<_> = source.iter().map(|(path, _)| path.file_name()).collect();
        let is_hashed = |path: &str| {
            looks_hashed(path) && !copied.contains(path.rsplit('/').next().unwrap_or(path))
        };
        files.mark_immutable(|path| {
            HASHED.iter().any(|folder| path.starts_with(folder))
                && is_made(path)
                && (!imported || is_hashed(path))
        });

        let lost = changes
            .skipped
            .iter()
            .filter(|why| !why.split(": ").next().is_some_and(is_map));
        Ok(with_index(
            Site {
                files,
                maps,
                quick: false,
            },
            lost.map(|why| {
                Problem::new(
                    Severity::Error,
                    "build_output",
                    format!("The build made {why}."),
                )
            })
            .collect(),
        ))
    }

    /// Puts the base path before each address in a page that starts at the root.
    async fn rebase(&self, tree: &mut Tree, base: &str) -> Result<(), BuildError> {
        let pages = tree
            .iter()
            .filter(|(path, _)| !base.is_empty() && path.extension() == "html");
        for (path, hash) in pages
            .map(|(path, entry)| (path.clone(), entry.hash.clone()))
            .collect::<Vec<_>>()
        {
            if let Some(page) = rebased(&self.files.get(&hash).await?, base) {
                self.files.write(tree, path, page.into()).await?;
            }
        }

        Ok(())
    }
}

fn rebased(page: &[u8], base: &str) -> Option<Vec<u8>> {
    let handler = element!("[href], [src], [action], [poster]", |element| {
        for name in ["href", "src", "action", "poster"] {
            if let Some(path) = element
                .get_attribute(name)
                .filter(|path| path.starts_with('/') && !path.starts_with("//"))
            {
                element.set_attribute(name, &format!("{base}{path}"))?;
            }
        }
        Ok(())
    });

    let mut output = Vec::new();
    let settings = Settings::new().append_element_content_handler(handler);
    let mut rewriter = HtmlRewriter::new(settings, |bytes: &[u8]| output.extend_from_slice(bytes));

    rewriter
        .write(page)
        .and_then(|()| rewriter.end())
        .ok()
        .map(|()| output)
}

/// An imported configuration may name files as it likes. A hash has eight characters, and is no word.
fn looks_hashed(path: &str) -> bool {
    let stem = path
        .rsplit_once('.')
        .map_or(path, |(stem, _)| stem)
        .as_bytes();
    let ends_in_one = stem.last_chunk::<9>().is_some_and(|[mark, hash @ ..]| {
        b"-.".contains(mark)
            && (hash.iter().any(u8::is_ascii_digit) || hash[1..].iter().any(u8::is_ascii_uppercase))
    });

    ends_in_one || path.starts_with("_next/")
}

fn with_index(site: Site, mut problems: Vec<Problem>) -> Result<Site, Vec<Problem>> {
    if site.files.get("index.html").is_none() {
        problems.push(Problem::new(
            Severity::Error,
            "build_output",
            "The build made no index.html.",
        ));
    }
    if problems.is_empty() {
        Ok(site)
    } else {
        Err(problems)
    }
}

fn problem(
    BuildProblem {
        message,
        path,
        line,
    }: BuildProblem,
) -> Problem {
    Problem {
        path: path.map(|path| shorten(&path, limits::PATH_BYTES)),
        line,
        cause: likely_cause(&message, &CAUSES),
        ..Problem::new(Severity::Error, "build_error", message)
    }
}
