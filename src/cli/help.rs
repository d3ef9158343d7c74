//! The command line as `--help` and the shells' completions show it.

use std::io::Write;

use clap::{CommandFactory, Subcommand};
use clap_complete::Shell;

use super::args::Cli;
use super::host_args::HostCommand;

const EXAMPLES: &str = include_str!("examples.txt");

pub fn command() -> clap::Command {
    let hide = |command: clap::Command| {
        let absent = !cfg!(feature = "server") && HostCommand::has_subcommand(command.get_name());
        command.hide(absent)
    };
    Cli::command().mut_subcommands(|command| with_examples(hide(command), "appkiln"))
}

pub fn completions(shell: Shell) -> std::io::Result<()> {
    // The generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command(), "appkiln", &mut script);
    std::io::stdout().write_all(&script)
}

/// Each command gets the examples that start with it.
fn with_examples(command: clap::Command, parent: &str) -> clap::Command {
    let name = format!("{parent} {}", command.get_name());
    let own = EXAMPLES
        .lines()
        .filter(|line| format!("{line} ").starts_with(&format!("{name} ")));
    let listed: String = own.map(|line| format!("\n  {line}")).collect();
    let command = command.mut_subcommands(|inner| with_examples(inner, &name));

    if listed.is_empty() {
        command
    } else {
        command.after_help(format!("Examples:{listed}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_has_an_example_and_every_example_parses() {
        for command in command().get_subcommands() {
            assert!(
                command.get_after_help().is_some(),
                "{} has none",
                command.get_name()
            );
        }
        for line in EXAMPLES.lines() {
            let words = shlex::split(line.split(" > ").next().unwrap()).unwrap();
            command()
                .try_get_matches_from(words)
                .unwrap_or_else(|error| panic!("{line}: {error}"));
        }
    }
}
