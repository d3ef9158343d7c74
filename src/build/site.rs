//! The build: from a project's files to the site that visitors get.

use bytes::Bytes;
use serde::Deserialize;

use super::findings::cause;
use super::template::Framework;
use super::transfer::{self, PROJECT};
use super::{BuildError, Builder, Output, Target};
use crate::files::Tree;
use crate::protocol::{Problem, ProjectPath, Severity, shorten};
use crate::sandbox::Sandbox;
use crate::{config, limits};

const BUILDER: &str = include_str!(concat!(env!("OUT_DIR"), "/guest/builder.js"));
/// Next.js starts one worker fewer than `CIRCLE_NODE_TOTAL`, in place of one a core.
const NEXT: &str =
    "env NEXT_TELEMETRY_DISABLED=1 CIRCLE_NODE_TOTAL=2 SOURCE_MAPS=1 node node_modules/next/dist/bin/next build";

/// Where builds put the files whose names hold a hash.
pub const HASHED: [&str; 2] = ["assets/", "_next/static/"];

const CAUSES: [(&str, &str); 10] = [
    ("force-static", "In a static export, this file needs: export const dynamic = 'force-static'"),
    (
        "unknown utility class",
        "Tailwind 4 has no such class. Define it under @theme, or add @reference to this stylesheet.",
    ),
    ("next/font", "Google fonts are fetched while building, which has no network. Use a @fontsource package."),
    (
        "generateStaticParams",
        "A static export must know each value of a dynamic segment. Use a query parameter for others.",
    ),
    ("Client Component", "A file with state, effects or handlers must start with 'use client'."),
    ("useSearchParams", "The component that reads the query must be inside <Suspense>."),
    (
        "prerendering",
        "Pages also run while building, where there is no window or localStorage. Use those in an effect.",
    ),
    ("resolve", "The file was never written, its path is wrong, or the package is not installed."),
    ("not exported", "The name was guessed, or the export is missing."),
    ("", "The bundler cannot read this file as it is written."),
];

pub struct Site {
    pub files: Tree,
    /// For the browser check alone. They are neither stored nor served.
    pub maps: Vec<(ProjectPath, Bytes)>,
}

#[derive(Deserialize)]
struct Reported {
    message: String,
    path: Option<String>,
    line: Option<u32>,
}

impl Builder {
    /// The inner error is why the project does not build.
    pub async fn build(
        &self,
        target: Target<'_>,
        tree: &Tree,
        output: Output<'_>,
    ) -> Result<Result<Site, Vec<Problem>>, BuildError> {
        if target.template.framework == Framework::Plain {
            // Hidden files, such as .env, and the notes for the agent are not for visitors.
            let mut files = tree.clone();
            files.retain(|path| !path.as_str().split('/').any(|name| name.starts_with('.') && name != ".well-known"));
            files.remove(&ProjectPath::known("AGENTS.md"));
            return Ok(with_index(Site { files, maps: Vec::new() }, Vec::new()));
        }
        let _slot = self.slot().await;
        let mut workspace = self.workspace(target, tree).await?;
        let sandbox = workspace.sandbox();
        let (folder, failure) = match target.template.framework {
            Framework::Next => ("/app/out", self.run_next(sandbox, output).await?),
            _ => ("/tmp/out/site", self.run_vite(sandbox, output).await?),
        };
        match failure {
            None => self.collect(sandbox, folder).await,
            Some(reported) if reported.is_empty() => {
                Err(BuildError::Project("the build crashed, perhaps for want of memory".into()))
            }
            Some(reported) => Ok(Err(reported.into_iter().map(Reported::problem).collect())),
        }
    }

    async fn run_vite(&self, sandbox: &mut Sandbox, output: Output<'_>) -> Result<Option<Vec<Reported>>, BuildError> {
        sandbox.put("/tmp/builder.mjs", BUILDER.as_bytes()).await?;
        let time = config::seconds(self.config.sandbox.build_seconds);
        if sandbox.run(&["node", "/tmp/builder.mjs", "/tmp/out"], PROJECT, time, output).await?.code == Some(0) {
            return Ok(None);
        }
        let report = sandbox.get("/tmp/out/problems.json").await.unwrap_or_default();
        Ok(Some(serde_json::from_slice(&report).unwrap_or_default()))
    }

    async fn run_next(&self, sandbox: &mut Sandbox, output: Output<'_>) -> Result<Option<Vec<Reported>>, BuildError> {
        let (argv, mut said) = (NEXT.split(' ').collect::<Vec<_>>(), String::new());
        let mut both = |text: &str| {
            said.push_str(text);
            output(text);
        };
        // Next.js would prefer these folders to src/app even when all their files are gone.
        sandbox
            .run(
                &["find", "app", "pages", "-type", "d", "-empty", "-delete"],
                PROJECT,
                limits::GUEST_TIMEOUT,
                &mut |_| {},
            )
            .await?;
        let exit = sandbox.run(&argv, PROJECT, config::seconds(self.config.sandbox.build_seconds), &mut both).await?;
        Ok((exit.code != Some(0)).then(|| Reported::by_next(&said).into_iter().collect()))
    }

    async fn collect(&self, sandbox: &mut Sandbox, folder: &str) -> Result<Result<Site, Vec<Problem>>, BuildError> {
        let mut site = Site { files: Tree::default(), maps: Vec::new() };
        let changes = transfer::changes(sandbox, folder, &site.files).await?;
        for (path, bytes) in changes.written {
            if is_source_map(path.as_str()) {
                site.maps.push((path, bytes));
            } else {
                self.files.write(&mut site.files, path, bytes).await?;
            }
        }
        let lost = changes.skipped.iter().filter(|why| !why.split(": ").next().is_some_and(is_source_map));
        Ok(with_index(
            site,
            lost.map(|why| Problem::new(Severity::Error, "build_output", format!("The build made {why}."))).collect(),
        ))
    }
}

fn is_source_map(path: &str) -> bool {
    (path.ends_with(".js.map") || path.ends_with(".css.map")) && HASHED.iter().any(|folder| path.starts_with(folder))
}

fn with_index(site: Site, mut problems: Vec<Problem>) -> Result<Site, Vec<Problem>> {
    if site.files.get("index.html").is_none() {
        problems.push(Problem::new(Severity::Error, "build_output", "The build made no index.html."));
    }
    if problems.is_empty() { Ok(site) } else { Err(problems) }
}

impl Reported {
    /// Next.js reports only in words. Its first error names a place as `src/app/page.tsx:3:7`.
    fn by_next(said: &str) -> Option<Self> {
        let lines = said.lines().skip_while(|line| !line.to_lowercase().contains("error"));
        let ours = lines.filter(|line| !line.trim_start().starts_with("at ") || line.contains("(src/"));
        let message = ours.filter(|line| !line.trim().is_empty()).collect::<Vec<_>>().join("\n");
        let place = message.split([' ', '\n']).find_map(|word| {
            let mut parts = word.trim_start_matches(['(', '.', '/']).split(':');
            Some((parts.next().filter(|path| path.starts_with("src/"))?.to_owned(), parts.next()?.parse().ok()?))
        });
        let (path, line) = place.unzip();
        (!message.is_empty()).then_some(Self { message, path, line })
    }

    fn problem(self) -> Problem {
        Problem {
            path: self.path.map(|path| shorten(&path, limits::PATH_BYTES)),
            line: self.line,
            cause: cause(&self.message, &CAUSES),
            ..Problem::new(Severity::Error, "build_error", self.message)
        }
    }
}
