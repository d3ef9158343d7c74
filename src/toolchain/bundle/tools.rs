//! Runs a project's own build tool in its sandbox: Vite, Next.js, or whatever its `build` script names.

use serde_json::Value;

use super::messages::{BuildProblem, ViteJob};
use crate::files::Tree;
use crate::protocol::sites::BuildPurpose;
use crate::protocol::text::{tail, to_json};
use crate::sandbox::Sandbox;
use crate::toolchain::templates::Framework;
use crate::toolchain::workspace::transfer::PROJECT;
use crate::toolchain::{BuildError, Output, Target, Toolchain};
use crate::{config, limits};

const VITE: &str = include_str!(concat!(env!("OUT_DIR"), "/guest/vite.js"));
const NEXT_CONFIG: &str = include_str!(concat!(env!("OUT_DIR"), "/guest/next/config.js"));
const NEXT_FONTS: &str = include_str!(concat!(env!("OUT_DIR"), "/guest/next/fonts.js"));
/// Next.js starts one worker fewer than `CIRCLE_NODE_TOTAL`, in place of one a core.
const NEXT: &str = "NEXT_TELEMETRY_DISABLED=1 NEXT_IGNORE_INCORRECT_LOCKFILE=1 CIRCLE_NODE_TOTAL=2 node node_modules/next/dist/bin/next build";
/// In the order in which Next.js looks for them.
const NEXT_CONFIGS: [&str; 3] = ["js", "mjs", "ts"];
const SCRIPT_PATH: &str = "PATH=/app/node_modules/.bin:/opt/node/bin:/usr/bin:/bin";
const SCRIPT_OUTPUTS: [&str; 6] = [
    "/app/dist",
    "/app/out",
    "/app/build",
    "/app/build/client",
    "/app/.output/public",
    "/app/_site",
];

/// The folder that holds the site, or what went wrong.
type Made = Result<&'static str, Vec<BuildProblem>>;

/// One run of a build tool.
struct Tool<'a> {
    sandbox: &'a mut Sandbox,
    /// The start of every command, which sets the project's variables.
    prefix: Vec<String>,
    time: std::time::Duration,
    output: Output<'a>,
    said: String,
}

impl Toolchain {
    pub(crate) async fn run_toolchain(
        &self,
        sandbox: &mut Sandbox,
        target: Target<'_>,
        tree: &Tree,
        output: Output<'_>,
    ) -> Result<Made, BuildError> {
        let variables = target
            .recipe
            .variables
            .iter()
            .map(|(name, value)| format!("{name}={value}"));
        let prefix = [
            "env".to_owned(),
            format!("BASE_PATH={}", target.recipe.base),
        ]
        .into_iter()
        .chain(variables)
        .collect();

        let time = config::seconds(self.config.sandbox.build_seconds);
        let mut tool = Tool {
            sandbox,
            prefix,
            time,
            output,
            said: String::new(),
        };

        match target.template.framework {
            Framework::Next => tool.next(tree, target.template.imported).await,
            Framework::Script => {
                let manifest = Value::from(self.manifest(tree).await?);
                tool.script(manifest["scripts"]["build"].as_str().unwrap_or("false"))
                    .await
            }
            _ => {
                tool.vite(target.recipe.purpose == BuildPurpose::Preview)
                    .await
            }
        }
    }
}

impl Tool<'_> {
    async fn vite(&mut self, for_editor: bool) -> Result<Made, BuildError> {
        self.sandbox
            .write_file("/tmp/builder.mjs", VITE.as_bytes())
            .await?;
        let job = ViteJob {
            out_dir: "/tmp/out".to_owned(),
            is_preview: for_editor,
        };
        if self
            .run(&["node", "/tmp/builder.mjs", &to_json(&job)])
            .await?
        {
            return Ok(Ok("/tmp/out/site"));
        }

        let report = self
            .sandbox
            .read_file("/tmp/out/problems.json")
            .await
            .unwrap_or_default();
        Ok(Err(serde_json::from_slice(&report).unwrap_or_default()))
    }

    async fn next(&mut self, tree: &Tree, imported: bool) -> Result<Made, BuildError> {
        // Next.js would prefer these folders to src/app even when all their files are gone.
        self.quietly(&["find", "app", "pages", "-type", "d", "-empty", "-delete"])
            .await?;
        self.wrap_next_config(tree).await?;
        let mut argv: Vec<_> = NEXT.split(' ').collect();

        if imported {
            self.sandbox
                .write_file("/tmp/fonts.cjs", NEXT_FONTS.as_bytes())
                .await?;
            argv.insert(0, "NEXT_FONT_GOOGLE_MOCKED_RESPONSES=/tmp/fonts.cjs");
            let own = self
                .sandbox
                .read_file("/app/node_modules/next/package.json")
                .await?;
            let own: Value = serde_json::from_slice(&own).unwrap_or_default();
            let major = own["version"]
                .as_str()
                .and_then(|version| version.split('.').next()?.parse::<u32>().ok());

            // Only webpack can take the fonts' stand-in. From 16 on it is not the default, and no linter runs.
            argv.push(if major < Some(16) {
                "--no-lint"
            } else {
                "--webpack"
            });
        }

        Ok(if self.run(&argv).await? {
            Ok("/app/out")
        } else {
            Err(BuildProblem::by_next(&self.said).into_iter().collect())
        })
    }

    /// Ours takes its place, and imports it.
    async fn wrap_next_config(&mut self, tree: &Tree) -> Result<(), BuildError> {
        let kind = NEXT_CONFIGS
            .into_iter()
            .find(|kind| tree.get(&format!("next.config.{kind}")).is_some());
        let own = format!("next.config.own.{}", kind.unwrap_or("mjs"));

        match kind {
            Some(kind) => drop(
                self.quietly(&["mv", &format!("next.config.{kind}"), &own])
                    .await?,
            ),
            None => {
                self.sandbox
                    .write_file(&format!("{PROJECT}/{own}"), b"export default {}")
                    .await?
            }
        }

        let (name, import) = if kind == Some("ts") {
            ("ts", "next.config.own")
        } else {
            ("mjs", own.as_str())
        };
        let text = format!("import own from './{import}'\n{NEXT_CONFIG}");
        Ok(self
            .sandbox
            .write_file(&format!("{PROJECT}/next.config.{name}"), text.as_bytes())
            .await?)
    }

    async fn script(&mut self, script: &str) -> Result<Made, BuildError> {
        let failed = |message: &str| {
            Ok(Err(vec![BuildProblem {
                message: message.to_owned(),
                path: None,
                line: None,
            }]))
        };

        if !self.run(&[SCRIPT_PATH, "sh", "-c", script]).await? {
            return failed(&format!(
                "The build script failed.\n{}",
                tail(&self.said, limits::PROBLEM_CHARS / 2)
            ));
        }

        for folder in SCRIPT_OUTPUTS {
            if self
                .quietly(&["test", "-f", &format!("{folder}/index.html")])
                .await?
            {
                return Ok(Ok(folder));
            }
        }

        failed(
            "The build script left no index.html in dist, out, build, .output/public or _site. Only static sites can be served.",
        )
    }

    async fn run(&mut self, argv: &[&str]) -> Result<bool, BuildError> {
        let argv: Vec<_> = self
            .prefix
            .iter()
            .map(String::as_str)
            .chain(argv.iter().copied())
            .collect();

        let mut both = |text: &str| {
            self.said.push_str(text);
            (self.output)(text);
        };

        Ok(self
            .sandbox
            .run(&argv, PROJECT, self.time, &mut both)
            .await?
            .code
            == Some(0))
    }

    async fn quietly(&mut self, argv: &[&str]) -> Result<bool, BuildError> {
        Ok(self
            .sandbox
            .run(argv, PROJECT, limits::GUEST_TIMEOUT, &mut |_| {})
            .await?
            .code
            == Some(0))
    }
}

impl BuildProblem {
    /// Next.js reports only in words. Its first error names a place as `src/app/page.tsx:3:7`.
    fn by_next(said: &str) -> Option<Self> {
        let lines = said
            .lines()
            .skip_while(|line| !line.to_lowercase().contains("error"));
        let ours =
            lines.filter(|line| !line.trim_start().starts_with("at ") || line.contains("(src/"));
        let message = ours
            .filter(|line| !line.trim().is_empty())
            .collect::<Vec<_>>()
            .join("\n");
        let place = message.split([' ', '\n']).find_map(|word| {
            let mut parts = word.trim_start_matches(['(', '.', '/']).split(':');
            Some((
                parts
                    .next()
                    .filter(|path| path.starts_with("src/"))?
                    .to_owned(),
                parts.next()?.parse().ok()?,
            ))
        });

        let (path, line) = place.unzip();
        (!message.is_empty()).then_some(Self {
            message,
            path,
            line,
        })
    }
}
