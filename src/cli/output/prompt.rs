//! Asks the user for input.

use std::io::{self, IsTerminal, Write};

/// Asks for a secret without echoing it. If stdin is not a terminal, reads one line of it, and
/// returns `None` if there is none.
pub fn ask_secret(question: &str) -> io::Result<Option<String>> {
    if io::stdin().is_terminal() {
        rpassword::prompt_password(question).map(Some)
    } else {
        read_line()
    }
}

/// Asks for a line of text, and returns `None` at the end of input.
pub fn ask(question: &str) -> io::Result<Option<String>> {
    if io::stdin().is_terminal() {
        write!(io::stderr(), "{question}")?;
    }
    read_line()
}

/// Asks a yes-or-no question. An empty line means yes, and the end of input means no.
pub fn confirm(question: &str) -> io::Result<bool> {
    write!(io::stderr(), "{question}")?;

    let Some(answer) = read_line()? else {
        return Ok(false);
    };
    Ok(matches!(
        answer.trim().to_lowercase().as_str(),
        "" | "y" | "yes"
    ))
}

fn read_line() -> io::Result<Option<String>> {
    io::stdin().lines().next().transpose()
}
