//! Builds a Next.js project as a static site.
//!
//! It is exported where Next.js can do that. An imported app with server code is built for a server
//! instead, and `guest/next` then saves the pages that this server renders.

use serde_json::Value;

use super::problems::parse_printed_error;
use super::tools::{BuildTool, OUT_DIR, OUT_SITE, ToolResult};
use crate::files::Tree;
use crate::toolchain::BuildError;
use crate::toolchain::checks::needs::{Sources, is_next_api_route};
use crate::toolchain::workspace::transfer::PROJECT_DIR;

const PRERENDER_PROGRAM: &str = include_str!(concat!(env!("OUT_DIR"), "/guest/next.js"));
const CONFIG_WRAPPER: &str = include_str!(concat!(env!("OUT_DIR"), "/guest/next/config.js"));
/// Answers Next.js's requests to Google Fonts, which a sandbox cannot reach.
const FONT_MOCK: &str = include_str!(concat!(env!("OUT_DIR"), "/guest/next/fonts.js"));

const COMMAND: [&str; 6] = [
    "NEXT_TELEMETRY_DISABLED=1",
    "NEXT_IGNORE_INCORRECT_LOCKFILE=1",
    // Next.js starts one worker fewer than this, in place of one for each core.
    "CIRCLE_NODE_TOTAL=2",
    "node",
    "node_modules/next/dist/bin/next",
    "build",
];
/// The extensions of `next.config`, in the order in which Next.js looks for them.
const CONFIG_EXTENSIONS: [&str; 3] = ["js", "mjs", "ts"];

/// Tells our configuration to build for a server.
const FOR_SERVER: &str = "APPKILN_PRERENDER=1";
/// Parts of a path in `app` or `pages`, and parts of any code, that an export may refuse or drop.
/// A false alarm does no harm.
const SERVER_PATHS: [&str; 8] = [
    "[",
    "/route.",
    "/api/",
    "sitemap.",
    "robots.",
    "manifest.",
    "icon.",
    "-image.",
];
const SERVER_CODE: [&str; 10] = [
    "use server",
    "next/headers",
    "next/server",
    "force-dynamic",
    "no-store",
    "earchParams",
    "getServerSideProps",
    "revalidate",
    "redirect",
    "fetch(",
];
/// What Next.js prints when the code compiled, and a page then failed as it ran.
const PAGE_FAILURES: [&str; 2] = ["Error occurred prerendering", "Failed to collect page data"];

impl BuildTool<'_> {
    /// Exports a project of our own template.
    pub async fn run_next(&mut self, tree: &Tree) -> Result<ToolResult, BuildError> {
        self.prepare_next(tree).await?;
        self.export(&COMMAND).await
    }

    /// Builds an imported app with its own Next.js.
    pub async fn run_imported_next(
        &mut self,
        tree: &Tree,
        sources: &Sources,
    ) -> Result<ToolResult, BuildError> {
        // API routes would never run, and many throw without their secrets as soon as they load.
        let mut remove = vec!["rm", "-f", "--"];
        for (path, text) in sources.iter() {
            if is_next_api_route(path, text) {
                remove.push(path);
            }
        }
        self.run_quietly(&remove).await?;

        self.prepare_next(tree).await?;
        self.sandbox
            .write_file("/tmp/fonts.cjs", FONT_MOCK.as_bytes())
            .await?;

        let mut command = COMMAND.to_vec();
        command.insert(0, "NEXT_FONT_GOOGLE_MOCKED_RESPONSES=/tmp/fonts.cjs");
        // Only webpack can use the mock. From 16 on it is not the default, and no linter runs.
        match self.next_major_version().await? {
            Some(16..) => command.push("--webpack"),
            _ => command.push("--no-lint"),
        }

        if needs_server(sources) {
            command.insert(0, FOR_SERVER);
            self.prerender(&command).await
        } else {
            self.export(&command).await
        }
    }

    async fn prepare_next(&mut self, tree: &Tree) -> Result<(), BuildError> {
        // Next.js would prefer these folders to src/app even when all their files are gone.
        self.run_quietly(&["find", "app", "pages", "-type", "d", "-empty", "-delete"])
            .await?;
        self.wrap_config(tree).await
    }

    async fn export(&mut self, command: &[&str]) -> Result<ToolResult, BuildError> {
        if self.run_within_memory(command).await? {
            return Ok(Ok("/app/out"));
        }
        Ok(self.printed_failure())
    }

    /// Builds the app for a server, and saves the pages that it renders.
    async fn prerender(&mut self, command: &[&str]) -> Result<ToolResult, BuildError> {
        if !self.run_within_memory(command).await? {
            let failure = self.printed_failure();
            if !PAGE_FAILURES.iter().any(|text| self.printed.contains(text)) {
                return Ok(failure);
            }

            // One page that needs its database must not cost all the others. In this mode no page
            // is rendered yet, so each can later fail by itself.
            let in_mode = |mode| [command, &["--experimental-build-mode", mode]].concat();
            if !self.run(&in_mode("compile")).await? {
                return Ok(failure);
            }
            // Older versions lack this mode, and have put the variables in already.
            self.run(&in_mode("generate-env")).await?;
        }

        self.printed.clear();
        self.sandbox
            .write_file("/tmp/prerender.mjs", PRERENDER_PROGRAM.as_bytes())
            .await?;
        if self
            .run(&[FOR_SERVER, "node", "/tmp/prerender.mjs", OUT_DIR])
            .await?
        {
            return Ok(Ok(OUT_SITE));
        }
        Ok(self.printed_failure())
    }

    /// Returns the first error that Next.js printed, which is all the report that it gives.
    fn printed_failure(&self) -> ToolResult {
        Err(Vec::from_iter(parse_printed_error(&self.printed)))
    }

    async fn next_major_version(&mut self) -> Result<Option<u32>, BuildError> {
        let manifest = self
            .sandbox
            .read_file("/app/node_modules/next/package.json")
            .await?;
        let manifest: Value = serde_json::from_slice(&manifest).unwrap_or_default();

        let version = manifest["version"].as_str().unwrap_or_default();
        Ok(version
            .split('.')
            .next()
            .and_then(|major| major.parse().ok()))
    }

    /// Moves the project's configuration aside, and puts ours, which imports it, in its place.
    async fn wrap_config(&mut self, tree: &Tree) -> Result<(), BuildError> {
        let extension = CONFIG_EXTENSIONS
            .into_iter()
            .find(|extension| tree.get(&format!("next.config.{extension}")).is_some());
        let moved = format!("next.config.own.{}", extension.unwrap_or("mjs"));

        if let Some(extension) = extension {
            let original = format!("next.config.{extension}");
            self.run_quietly(&["mv", &original, &moved]).await?;
        } else {
            self.sandbox
                .write_file(&format!("{PROJECT_DIR}/{moved}"), b"export default {}")
                .await?;
        }

        let (wrapper_name, import) = match extension {
            Some("ts") => ("next.config.ts", "next.config.own"),
            _ => ("next.config.mjs", moved.as_str()),
        };
        let wrapper = format!("import own from './{import}'\n{CONFIG_WRAPPER}");
        self.sandbox
            .write_file(&format!("{PROJECT_DIR}/{wrapper_name}"), wrapper.as_bytes())
            .await?;
        Ok(())
    }
}

/// Returns whether an app may use something that a static export lacks. One that is set up for an
/// export does not.
fn needs_server(sources: &Sources) -> bool {
    let is_exported = sources.iter().any(|(path, text)| {
        let asks_for_export = |line: &str| {
            let line = line.trim_start().replace('"', "'");
            line.starts_with("output: 'export'")
        };
        path.starts_with("next.config.") && text.lines().any(asks_for_export)
    });

    let has_server_code = sources.iter().any(|(path, text)| {
        let path = path.strip_prefix("src/").unwrap_or(path);
        let is_route = path.starts_with("app/") || path.starts_with("pages/");
        (is_route && SERVER_PATHS.iter().any(|part| path.contains(part)))
            || SERVER_CODE.iter().any(|part| text.contains(part))
    });

    has_server_code && !is_exported
}
