//! Runs a project's own build tool in its sandbox: Vite, Next.js, or its `build` script.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;

use super::messages::{BuildProblem, FailedPage, ViteJob};
use super::problems::{parse_printed_error, ran_out_of_memory};
use crate::files::Tree;
use crate::protocol::sites::BuildPurpose;
use crate::protocol::text::{tail, to_json};
use crate::sandbox::{Exit, Sandbox};
use crate::toolchain::packages::manifest;
use crate::toolchain::packages::monorepo::Monorepo;
use crate::toolchain::templates::Framework;
use crate::toolchain::workspace::transfer::PROJECT_DIR;
use crate::toolchain::{BuildError, BuildTarget, OutputSink, Toolchain};
use crate::{config, limits};

const VITE_PROGRAM: &str = include_str!(concat!(env!("OUT_DIR"), "/guest/vite.js"));
const VITE_PROGRAM_PATH: &str = "/tmp/builder.mjs";
/// Where our programs leave a site, in `site`, and their reports.
pub const OUT_DIR: &str = "/tmp/out";
pub const OUT_SITE: &str = "/tmp/out/site";
const SCRIPT_PATH: &str = "PATH=/app/node_modules/.bin:/opt/node/bin:/usr/bin:/bin";
/// What Next.js prints when a signal has ended one of its workers.
const WORKER_CRASH: &str = "exited with code: null";
/// The folders in which a `build` script may leave its site.
const SCRIPT_OUTPUTS: [&str; 8] = [
    "/app/dist",
    "/app/dist/public",
    "/app/dist/client",
    "/app/out",
    "/app/build",
    "/app/build/client",
    "/app/.output/public",
    "/app/_site",
];

/// The folder of the sandbox that holds the built site, or what went wrong.
pub type ToolResult = Result<&'static str, Vec<BuildProblem>>;

/// One run of a build tool.
pub struct BuildTool<'a> {
    pub sandbox: &'a mut Sandbox,
    /// All that the tool has printed.
    pub printed: String,
    /// The start of every command, which sets the project's variables.
    env_command: Vec<String>,
    /// The folder in which commands run.
    folder: String,
    timeout: Duration,
    memory_mb: u32,
    output: OutputSink<'a>,
}

impl Toolchain {
    /// Runs the build tool of the project's framework, in a sandbox that holds `tree`.
    pub(super) async fn run_build_tool(
        &self,
        sandbox: &mut Sandbox,
        target: BuildTarget<'_>,
        tree: &Tree,
        output: OutputSink<'_>,
    ) -> Result<ToolResult, BuildError> {
        let settings = target.settings;
        let mut env_command = vec!["env".to_owned(), format!("BASE_PATH={}", settings.base)];
        for (name, value) in settings.variables.iter() {
            env_command.push(format!("{name}={value}"));
        }

        let mut tool = BuildTool {
            sandbox,
            printed: String::new(),
            env_command,
            folder: PROJECT_DIR.to_owned(),
            memory_mb: self.config.sandbox.memory_mb,
            timeout: config::seconds(self.config.sandbox.build_seconds),
            output,
        };
        match target.template.framework {
            Framework::Next if target.template.imported => {
                let sources = self.read_sources(tree).await?;
                tool.run_imported_next(tree, &sources).await
            }
            Framework::Next => tool.run_next(tree).await,
            Framework::Script => {
                let manifest = Value::from(self.read_manifest(tree).await?);
                let script = manifest["scripts"]["build"].as_str().unwrap_or("false");
                tool.run_script(script).await
            }
            _ => {
                let (folder, job) = self.plan_vite_build(target, tree).await?;
                tool.folder = folder;
                tool.run_vite(&job).await
            }
        }
    }

    /// Returns the folder of the project's Vite app, and the job that builds it.
    async fn plan_vite_build(
        &self,
        target: BuildTarget<'_>,
        tree: &Tree,
    ) -> Result<(String, ViteJob), BuildError> {
        let mut job = ViteJob {
            out_dir: OUT_DIR.to_owned(),
            is_preview: target.settings.purpose == BuildPurpose::Preview,
            is_imported: target.template.imported,
            project_dir: PROJECT_DIR.to_owned(),
            framework: None,
            links: BTreeMap::new(),
        };
        if !target.template.imported {
            return Ok((PROJECT_DIR.to_owned(), job));
        }

        let root = self.read_manifest(tree).await?;
        let Some(monorepo) = Monorepo::find(&self.files, tree, &root).await? else {
            job.framework = manifest::vite_framework(&root);
            return Ok((PROJECT_DIR.to_owned(), job));
        };

        let absolute = |path: &str| format!("{PROJECT_DIR}/{path}");
        job.framework = monorepo.framework;
        for (link, folder) in &monorepo.links {
            job.links.insert(absolute(link), absolute(folder));
        }
        Ok((absolute(&monorepo.app_folder), job))
    }
}

/// Returns the pages that a build has reported as failed. Most builds leave no such report.
pub async fn read_failed_pages(sandbox: &mut Sandbox) -> Vec<FailedPage> {
    let report = sandbox.read_file("/tmp/out/failed-pages.json").await;
    serde_json::from_slice(&report.unwrap_or_default()).unwrap_or_default()
}

impl BuildTool<'_> {
    async fn run_vite(&mut self, job: &ViteJob) -> Result<ToolResult, BuildError> {
        self.sandbox
            .write_file(VITE_PROGRAM_PATH, VITE_PROGRAM.as_bytes())
            .await?;

        if self
            .run(&["node", VITE_PROGRAM_PATH, &to_json(job)])
            .await?
        {
            return Ok(Ok(OUT_SITE));
        }

        // A build that crashed has left no report, and neither has a framework's own command.
        let report = self.sandbox.read_file("/tmp/out/problems.json").await;
        let mut problems: Vec<_> =
            serde_json::from_slice(&report.unwrap_or_default()).unwrap_or_default();
        if problems.is_empty() && job.framework.is_some() {
            problems.extend(parse_printed_error(&self.printed));
        }
        Ok(Err(problems))
    }

    async fn run_script(&mut self, script: &str) -> Result<ToolResult, BuildError> {
        // An earlier build's files are gone, but a script may also expect its folders to be.
        let remove_empty = [
            &["find"],
            &SCRIPT_OUTPUTS[..],
            &["-type", "d", "-empty", "-delete"],
        ];
        self.run_quietly(&remove_empty.concat()).await?;

        if !self.run(&[SCRIPT_PATH, "sh", "-c", script]).await? {
            let lines: Vec<_> = self
                .printed
                .lines()
                .filter(|line| !line.trim_start().starts_with("at "))
                .collect();
            let without_frames = lines.join("\n");
            let last_output = tail(&without_frames, limits::PROBLEM_CHARS / 2);
            return Ok(failure(format!("The build script failed.\n{last_output}")));
        }

        for folder in SCRIPT_OUTPUTS {
            let front_page = format!("{folder}/index.html");
            if self.run_quietly(&["test", "-f", &front_page]).await? {
                return Ok(Ok(folder));
            }
        }

        let message = "The build script left no index.html in dist, out, build, .output/public \
                       or _site. Only static sites can be served.";
        Ok(failure(message.to_owned()))
    }

    /// Runs a command with the project's variables, and returns whether it succeeded. It may start
    /// with further `NAME=value` words.
    pub async fn run(&mut self, command: &[&str]) -> Result<bool, BuildError> {
        Ok(self.run_to_exit(command).await?.code == Some(0))
    }

    async fn run_to_exit(&mut self, command: &[&str]) -> Result<Exit, BuildError> {
        let mut argv: Vec<&str> = self.env_command.iter().map(String::as_str).collect();
        argv.extend(command);

        let mut on_output = |text: &str| {
            self.printed.push_str(text);
            (self.output)(text);
        };
        let exit = self
            .sandbox
            .run(&argv, &self.folder, self.timeout, &mut on_output)
            .await?;
        Ok(exit)
    }

    /// Works like [`Self::run`], but if Node.js runs out of memory, tries again in a way that needs
    /// less: slower, and with no source maps. Later commands run that way too.
    pub async fn run_within_memory(&mut self, command: &[&str]) -> Result<bool, BuildError> {
        let exit = self.run_to_exit(command).await?;
        if exit.code == Some(0) {
            return Ok(true);
        }

        // Native code that is refused memory often dies of a signal, and says nothing.
        let has_crashed = exit.code.is_none() || self.printed.contains(WORKER_CRASH);
        if !has_crashed && !ran_out_of_memory(&self.printed) {
            return Ok(false);
        }

        // Node.js sizes its heap by the machine's memory, and so collects garbage too late.
        let heap_mb = self.memory_mb / 8 * 5;
        self.env_command.extend([
            format!("NODE_OPTIONS=--max-old-space-size={heap_mb}"),
            "APPKILN_SAVE_MEMORY=1".to_owned(),
        ]);
        self.printed.clear();
        (self.output)("Building again, with less memory.\n");
        self.run(command).await
    }

    /// Runs a short command whose output is of no interest, and returns whether it succeeded.
    pub async fn run_quietly(&mut self, argv: &[&str]) -> Result<bool, BuildError> {
        let exit = self
            .sandbox
            .run(argv, PROJECT_DIR, limits::GUEST_TIMEOUT, &mut |_| {})
            .await?;
        Ok(exit.code == Some(0))
    }
}

fn failure(message: String) -> ToolResult {
    Err(vec![BuildProblem {
        message,
        path: None,
        line: None,
    }])
}
