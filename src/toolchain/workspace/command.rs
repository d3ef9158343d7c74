//! The commands that a model may run: a program from an allow-list, on paths inside the project.
//!
//! These rules keep a model on track and give it clear answers. It is the sandbox, and not these
//! rules, that contains a command.

use super::Role;
use super::transfer::{self, PROJECT_DIR, SandboxChanges};
use crate::config;
use crate::files::Tree;
use crate::sandbox::Exit;
use crate::toolchain::{BuildError, BuildTarget, OutputSink, Toolchain};

const PROGRAMS: [&str; 16] = [
    "cat", "cp", "diff", "find", "grep", "head", "ls", "mkdir", "mv", "node", "rm", "sort", "tail",
    "touch", "tsc", "wc",
];
/// A shell's operators, which would reach the program as plain arguments.
const OPERATORS: [&str; 9] = ["|", "||", "&", "&&", ";", "<", ">", ">>", "2>&1"];
/// Options that would start a program that is not on the list.
const LAUNCHERS: [&str; 5] = ["-exec", "-execdir", "-ok", "-okdir", "--compress-program"];
/// The command that runs the project's own TypeScript compiler.
pub const TSC: [&str; 4] = [
    "node",
    "node_modules/typescript/bin/tsc",
    "--pretty",
    "false",
];

/// A command that has passed the rules, as a program and its arguments.
#[derive(Debug, PartialEq)]
pub struct CommandLine(Vec<String>);

/// How a command ended, and what it did to the project's files.
pub struct CommandOutcome {
    pub exit: Exit,
    pub changes: SandboxChanges,
}

impl CommandLine {
    /// Splits a line into words as a shell would. The error tells a model why it cannot be run.
    pub fn parse(line: &str) -> Result<Self, String> {
        let mut words = shlex::split(line).ok_or("its quotes are not balanced")?;
        if words.starts_with(&["npx".to_owned(), "tsc".to_owned()]) {
            words.remove(0);
        }
        let Some((program, args)) = words.split_first() else {
            return Err("it is empty".into());
        };

        if !PROGRAMS.contains(&program.as_str()) {
            let allowed = PROGRAMS.join(", ");
            return Err(format!(
                "`{program}` is not allowed. The app is built and served for you. \
                 Allowed are: {allowed}"
            ));
        }

        for (index, arg) in args.iter().enumerate() {
            check_needs_no_shell(program, arg)?;
            if !is_text(program, args, index) && leaves_project(arg) {
                return Err(format!(
                    "`{arg}` is outside the project. Use paths relative to it, without `..`"
                ));
            }
        }

        if program == "tsc" {
            words.splice(..1, TSC.map(String::from));
        }
        Ok(Self(words))
    }

    /// Returns whether the project's packages must be installed before it runs.
    pub fn needs_packages(&self) -> bool {
        self.0[0] == "node"
    }
}

/// Refuses an argument that only a shell would understand, or that would start another program.
fn check_needs_no_shell(program: &str, arg: &str) -> Result<(), String> {
    if OPERATORS.contains(&arg) || arg.starts_with("2>") {
        return Err(format!(
            "there is no shell, so `{arg}` does not work. Run one program at a time"
        ));
    }

    let option = arg.split('=').next().unwrap_or_default();
    if program != "grep" && LAUNCHERS.contains(&option) {
        return Err(format!("`{arg}` is not allowed"));
    }

    if arg.contains('*') && !matches!(program, "find" | "grep" | "node") {
        return Err(format!(
            "there is no shell, so `{arg}` is not expanded. Name each file"
        ));
    }
    Ok(())
}

/// Returns whether the argument at `index` is a script or a pattern, and so no path.
fn is_text(program: &str, args: &[String], index: usize) -> bool {
    let previous = args[..index].last().map_or("", String::as_str);
    match program {
        "node" => matches!(previous, "-e" | "-p" | "--eval" | "--print"),
        "grep" => previous == "-e" || grep_pattern_index(args) == Some(index),
        _ => false,
    }
}

/// Finds grep's first operand, which is its pattern unless an option gives one.
fn grep_pattern_index(args: &[String]) -> Option<usize> {
    let gives_pattern = |arg: &String| match arg.strip_prefix("--") {
        Some(long) => long.starts_with("regexp") || long.split('=').next() == Some("file"),
        None => arg.starts_with('-') && arg.contains(['e', 'f']),
    };
    if args.iter().any(gives_pattern) {
        return None;
    }
    args.iter().position(|arg| !arg.starts_with('-'))
}

/// Returns whether an argument is a path outside the project. That includes a value which is joined
/// to its option, as in `--file=/x` and `-f/x`.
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
    /// Runs a command on `tree` in the project's sandbox, and passes on its output as it comes.
    pub async fn run_command(
        &self,
        target: BuildTarget<'_>,
        tree: &Tree,
        command: &CommandLine,
        output: OutputSink<'_>,
    ) -> Result<CommandOutcome, BuildError> {
        let tree = &self.files.without_secrets(tree).await?;
        let _slot = self.take_slot().await;
        let mut workspace = self.open_workspace(target, Role::Project, tree).await?;
        let sandbox = workspace.sandbox();

        let timeout = config::seconds(self.config.sandbox.command_seconds);
        let exit = sandbox
            .run(&command.0, PROJECT_DIR, timeout, output)
            .await?;
        let changes = transfer::read_changes(sandbox, PROJECT_DIR, tree).await?;
        Ok(CommandOutcome { exit, changes })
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
        for (line, reason) in [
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
            assert!(error.contains(reason), "{line}: {error}");
        }
    }
}
