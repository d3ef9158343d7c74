//! Commands that a model may run: an argv from an allow-list, with its paths inside the project.
//!
//! These rules keep a model on track and give it clear answers. What contains a command is the sandbox.

use super::Role;
use super::transfer::{self, Changes, PROJECT};
use crate::config;
use crate::files::Tree;
use crate::sandbox::Exit;
use crate::toolchain::{BuildError, Output, Target, Toolchain};

const PROGRAMS: [&str; 16] = [
    "cat", "cp", "diff", "find", "grep", "head", "ls", "mkdir", "mv", "node", "rm", "sort", "tail",
    "touch", "tsc", "wc",
];
const OPERATORS: [&str; 9] = ["|", "||", "&", "&&", ";", "<", ">", ">>", "2>&1"];
/// Options that would start a program that is not on the list.
const LAUNCHERS: [&str; 5] = ["-exec", "-execdir", "-ok", "-okdir", "--compress-program"];
pub(crate) const TSC: [&str; 4] = [
    "node",
    "node_modules/typescript/bin/tsc",
    "--pretty",
    "false",
];

/// A command that passed the rules.
#[derive(Debug, PartialEq)]
pub struct CommandLine(Vec<String>);

pub struct Ran {
    pub exit: Exit,
    pub changes: Changes,
}

impl CommandLine {
    pub fn parse(line: &str) -> Result<Self, String> {
        let mut words = shlex::split(line).ok_or("its quotes are not balanced")?;
        if words.starts_with(&["npx".to_owned(), "tsc".to_owned()]) {
            words.remove(0);
        }
        let Some((program, args)) = words.split_first() else {
            return Err("it is empty".into());
        };

        if !PROGRAMS.contains(&program.as_str()) {
            return Err(format!(
                "`{program}` is not allowed. The app is built and served for you. Allowed are: {}",
                PROGRAMS.join(", ")
            ));
        }

        let mut text_follows = false;
        for arg in args {
            if OPERATORS.contains(&arg.as_str()) || arg.starts_with("2>") {
                return Err(format!(
                    "there is no shell, so `{arg}` does not work. Run one program at a time"
                ));
            }

            if program != "grep" && LAUNCHERS.contains(&arg.split('=').next().unwrap_or_default()) {
                return Err(format!("`{arg}` is not allowed"));
            }

            if arg.contains('*') && !matches!(program.as_str(), "find" | "grep" | "node") {
                return Err(format!(
                    "there is no shell, so `{arg}` is not expanded. Name each file"
                ));
            }

            let is_text = text_follows || program == "grep" && is_pattern(args, arg);
            if !is_text && leaves_project(arg) {
                return Err(format!(
                    "`{arg}` is outside the project. Use paths relative to it, without `..`"
                ));
            }

            text_follows = matches!(
                (program.as_str(), arg.as_str()),
                ("node", "-e" | "-p" | "--eval" | "--print") | ("grep", "-e")
            );
        }

        if program == "tsc" {
            words.splice(..1, TSC.map(String::from));
        }

        Ok(Self(words))
    }

    pub fn needs_packages(&self) -> bool {
        self.0[0] == "node"
    }
}

/// grep's first operand is its pattern, unless an option gives one.
fn is_pattern(args: &[String], arg: &String) -> bool {
    let gives_pattern = |arg: &String| match arg.strip_prefix("--") {
        Some(long) => long.starts_with("regexp") || long.split('=').next() == Some("file"),
        None => arg.starts_with('-') && arg.contains(['e', 'f']),
    };
    !args.iter().any(gives_pattern)
        && args
            .iter()
            .find(|arg| !arg.starts_with('-'))
            .is_some_and(|first| std::ptr::eq(first, arg))
}

/// Also looks at a value that is joined to its option, as in `--file=/x` and `-f/x`.
fn leaves_project(arg: &str) -> bool {
    let value = match arg.strip_prefix('-') {
        Some(option) => option
            .trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '-')
            .trim_start_matches('='),
        None => arg,
    };
    value.starts_with(['/', '~']) || value.split('/').any(|name| name == "..")
}

impl Toolchain {
    pub async fn run_command(
        &self,
        target: Target<'_>,
        tree: &Tree,
        command: &CommandLine,
        output: Output<'_>,
    ) -> Result<Ran, BuildError> {
        let tree = &self.files.without_secrets(tree).await?;
        let _slot = self.slot().await;
        let mut workspace = self.workspace(target, Role::Project, tree).await?;
        let sandbox = workspace.sandbox();
        let exit = sandbox
            .run(
                &command.0,
                PROJECT,
                config::seconds(self.config.sandbox.command_seconds),
                output,
            )
            .await?;

        Ok(Ran {
            exit,
            changes: transfer::changes(sandbox, PROJECT, tree).await?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_commands_become_an_argv() {
        for (line, argv) in [
            ("ls -la src", &["ls", "-la", "src"][..]),
            ("cat 'a b.txt' a..b", &["cat", "a b.txt", "a..b"]),
            ("grep -rn /about src", &["grep", "-rn", "/about", "src"]),
            (
                "grep -r -e ../lib src",
                &["grep", "-r", "-e", "../lib", "src"],
            ),
            (
                "node -e '/x/.test(1 > 0)'",
                &["node", "-e", "/x/.test(1 > 0)"],
            ),
            ("npx tsc", &TSC),
        ] {
            assert_eq!(CommandLine::parse(line).unwrap().0, argv);
        }
    }

    #[test]
    fn other_programs_shell_syntax_and_outside_paths_are_refused() {
        for (line, words) in [
            ("sh -c ls", "`sh` is not allowed"),
            ("/bin/ls", "not allowed"),
            ("ls && ls", "no shell"),
            ("cat a > b", "no shell"),
            ("rm -f *.css", "no shell"),
            ("find . -exec sh ;", "`-exec` is not allowed"),
            ("sort --compress-program=sh a", "not allowed"),
            ("cat /etc/passwd", "outside the project"),
            ("cat src/../../x", "outside the project"),
            ("cp a --target-directory=/tmp", "outside the project"),
            ("sort -o/tmp/x a", "outside the project"),
            ("cp -t.. a", "outside the project"),
            ("grep x /etc", "outside the project"),
            ("grep -rf a /etc", "outside the project"),
            ("cat 'a", "quotes"),
        ] {
            let error = CommandLine::parse(line).unwrap_err();
            assert!(error.contains(words), "{line}: {error}");
        }
    }
}
