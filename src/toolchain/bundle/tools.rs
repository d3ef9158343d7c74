//! Runs a project's own build tool in its sandbox: Vite, Next.js, or its `build` script.

use std::time::Duration;

use serde_json::Value;

use super::messages::{BuildProblem, ViteJob};
use crate::files::Tree;
use crate::protocol::sites::BuildPurpose;
use crate::protocol::text::{tail, to_json};
use crate::sandbox::Sandbox;
use crate::toolchain::templates::Framework;
use crate::toolchain::workspace::transfer::PROJECT_DIR;
use crate::toolchain::{BuildError, BuildTarget, OutputSink, Toolchain};
use crate::{config, limits};

const VITE_PROGRAM: &str = include_str!(concat!(env!("OUT_DIR"), "/guest/vite.js"));
const VITE_PROGRAM_PATH: &str = "/tmp/builder.mjs";
const SCRIPT_PATH: &str = "PATH=/app/node_modules/.bin:/opt/node/bin:/usr/bin:/bin";
/// The folders in which a `build` script may leave its site.
const SCRIPT_OUTPUTS: [&str; 6] = [
    "/app/dist",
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
    timeout: Duration,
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
            timeout: config::seconds(self.config.sandbox.build_seconds),
            output,
        };
        match target.template.framework {
            Framework::Next => tool.run_next(tree, target.template.imported).await,
            Framework::Script => {
                let manifest = Value::from(self.read_manifest(tree).await?);
                let script = manifest["scripts"]["build"].as_str().unwrap_or("false");
                tool.run_script(script).await
            }
            _ => tool.run_vite(settings.purpose).await,
        }
    }
}

impl BuildTool<'_> {
    async fn run_vite(&mut self, purpose: BuildPurpose) -> Result<ToolResult, BuildError> {
        self.sandbox
            .write_file(VITE_PROGRAM_PATH, VITE_PROGRAM.as_bytes())
            .await?;

        let job = to_json(&ViteJob {
            out_dir: "/tmp/out".to_owned(),
            is_preview: purpose == BuildPurpose::Preview,
        });
        if self.run(&["node", VITE_PROGRAM_PATH, &job]).await? {
            return Ok(Ok("/tmp/out/site"));
        }

        // A build that crashed has left no report.
        let report = self.sandbox.read_file("/tmp/out/problems.json").await;
        let problems = serde_json::from_slice(&report.unwrap_or_default());
        Ok(Err(problems.unwrap_or_default()))
    }

    async fn run_script(&mut self, script: &str) -> Result<ToolResult, BuildError> {
        if !self.run(&[SCRIPT_PATH, "sh", "-c", script]).await? {
            let last_output = tail(&self.printed, limits::PROBLEM_CHARS / 2);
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
        let mut argv: Vec<&str> = self.env_command.iter().map(String::as_str).collect();
        argv.extend(command);

        let mut on_output = |text: &str| {
            self.printed.push_str(text);
            (self.output)(text);
        };
        let exit = self
            .sandbox
            .run(&argv, PROJECT_DIR, self.timeout, &mut on_output)
            .await?;
        Ok(exit.code == Some(0))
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
