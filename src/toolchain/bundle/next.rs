//! Builds a Next.js project as a static export.

use serde_json::Value;

use super::messages::BuildProblem;
use super::tools::{BuildTool, ToolResult};
use crate::files::Tree;
use crate::toolchain::BuildError;
use crate::toolchain::workspace::transfer::PROJECT_DIR;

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

impl BuildTool<'_> {
    /// Runs `next build`, with the settings that a sandbox and a static export need.
    pub async fn run_next(
        &mut self,
        tree: &Tree,
        is_imported: bool,
    ) -> Result<ToolResult, BuildError> {
        // Next.js would prefer these folders to src/app even when all their files are gone.
        self.run_quietly(&["find", "app", "pages", "-type", "d", "-empty", "-delete"])
            .await?;
        self.wrap_config(tree).await?;

        let mut command = COMMAND.to_vec();
        if is_imported {
            self.sandbox
                .write_file("/tmp/fonts.cjs", FONT_MOCK.as_bytes())
                .await?;
            command.insert(0, "NEXT_FONT_GOOGLE_MOCKED_RESPONSES=/tmp/fonts.cjs");

            // Only webpack can use the mock. From 16 on it is not the default, and no linter runs.
            match self.next_major_version().await? {
                Some(16..) => command.push("--webpack"),
                _ => command.push("--no-lint"),
            }
        }

        if self.run(&command).await? {
            return Ok(Ok("/app/out"));
        }
        Ok(Err(Vec::from_iter(parse_error(&self.printed))))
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

/// Finds the first error in what Next.js printed, which is all the report that it gives.
fn parse_error(printed: &str) -> Option<BuildProblem> {
    let is_foreign_frame =
        |line: &str| line.trim_start().starts_with("at ") && !line.contains("(src/");
    let lines: Vec<_> = printed
        .lines()
        .skip_while(|line| !line.to_lowercase().contains("error"))
        .filter(|line| !line.trim().is_empty() && !is_foreign_frame(line))
        .collect();
    if lines.is_empty() {
        return None;
    }

    let message = lines.join("\n");
    let (path, line) = message.split([' ', '\n']).find_map(parse_place).unzip();
    Some(BuildProblem {
        message,
        path,
        line,
    })
}

/// Parses a word such as `./src/app/page.tsx:3:7` into its path and its line.
fn parse_place(word: &str) -> Option<(String, u32)> {
    let mut parts = word.trim_start_matches(['(', '.', '/']).split(':');
    let path = parts.next()?;
    let line = parts.next()?.parse().ok()?;
    path.starts_with("src/").then(|| (path.to_owned(), line))
}
