//! The examples in `--help`, and `appkiln completions`.

use std::io;

use clap::Command;
use clap_complete::Shell;

use crate::cli::output;

/// One example command on each line.
pub const EXAMPLES: &str = include_str!("examples.txt");

/// Adds to the help of a command, and of each of its subcommands, the examples that start with it.
/// `parent` holds the words that come before the command's name.
pub fn add_examples(command: Command, parent: &str) -> Command {
    let name = format!("{parent} {}", command.get_name());
    let command = command.mut_subcommands(|subcommand| add_examples(subcommand, &name));

    let prefix = format!("{name} ");
    let examples: Vec<_> = EXAMPLES
        .lines()
        .filter(|line| *line == name || line.starts_with(&prefix))
        .collect();
    if examples.is_empty() {
        return command;
    }

    command.after_help(format!("Examples:\n  {}", examples.join("\n  ")))
}

/// Prints a shell's completion script.
pub fn print_completions(shell: Shell, mut command: Command) -> io::Result<()> {
    // The script is buffered because the generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "appkiln", &mut script);
    output::bytes(&script)
}
