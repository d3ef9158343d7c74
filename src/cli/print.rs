//! Writing to the terminal. Text from a model or a program is shown, never obeyed.

use std::io::{self, IsTerminal, Write};

use serde::Serialize;

use crate::protocol::billing::Quote;
use crate::protocol::ids::{Micros, RunId, now_millis};
use crate::protocol::log::UsageTotal;
use crate::protocol::runs::{Problem, Run, Severity};
use crate::protocol::text::title;

pub use crate::protocol::text::word;

/// Without the control characters that could move the cursor, retitle the window or fill the clipboard.
pub fn harmless(text: &str) -> String {
    text.chars()
        .filter(|&c| !c.is_control() || c == '\n' || c == '\t')
        .collect()
}

/// In one write, so that a mirrored command's output cannot land before the line's end.
pub fn note(text: &str) {
    let _ = io::stderr().write_all((harmless(text) + "\n").as_bytes());
}

/// Typed unseen on a terminal, else one line of stdin.
pub fn ask_secret(question: &str) -> io::Result<Option<String>> {
    if io::stdin().is_terminal() {
        rpassword::prompt_password(question).map(Some)
    } else {
        io::stdin().lines().next().transpose()
    }
}

pub fn data(text: &str) -> io::Result<()> {
    writeln!(io::stdout(), "{}", harmless(text))
}

pub fn json(value: &impl Serialize) -> io::Result<()> {
    writeln!(io::stdout(), "{}", serde_json::to_string_pretty(value)?)
}

pub fn table<const N: usize>(
    head: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> io::Result<()> {
    let rows: Vec<_> = std::iter::once(head.map(str::to_owned))
        .chain(rows)
        .collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    });

    rows.iter().try_for_each(|row| {
        let cells: Vec<_> = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| format!("{cell:width$}"))
            .collect();
        data(cells.join("  ").trim_end())
    })
}

pub fn status(run: &Run) -> &'static str {
    if run.stale {
        "stale"
    } else {
        run.status.as_str()
    }
}

pub fn problem(problem: &Problem) -> String {
    let mark = match problem.severity {
        Severity::Error => '✗',
        Severity::Warning => '!',
        Severity::Info => '·',
    };
    format!("{mark} {problem}")
}

pub fn quote(quote: &Quote, run: &RunId) -> String {
    let items: String = quote
        .items
        .iter()
        .map(|item| {
            format!(
                "  {} ({}): {}\n",
                item.path,
                item.cost_micros,
                title(&item.prompt, 200)
            )
        })
        .collect();
    format!(
        "? {} ({})\n{items}  Answer with `appkiln runs approve {run}` or `appkiln runs decline {run}`.",
        quote.description, quote.cost_micros
    )
}

pub fn span(start: i64, end: Option<i64>) -> String {
    format!(
        "{:.1} s",
        (end.unwrap_or_else(now_millis) - start) as f64 / 1000.0
    )
}

pub fn age(time: i64) -> String {
    format!(
        "{} ago",
        indicatif::HumanDuration(std::time::Duration::from_millis(
            (now_millis() - time).max(0) as u64
        ))
    )
}

pub fn usage(
    UsageTotal {
        tokens,
        cost_micros,
        estimated,
    }: UsageTotal,
) -> String {
    let cost = cost_micros
        .map(|Micros(cost)| format!(", ${:.4}", cost as f64 / 1e6))
        .unwrap_or_default();
    format!(
        "{}{} tokens in, {} out{cost}",
        if estimated { "about " } else { "" },
        tokens.prompt(),
        tokens.output
    )
}

pub fn spending(run: &Run) -> String {
    let repairs = run
        .repair_usage
        .map(|repairs| format!("; of that, repairs took {}", usage(repairs)));
    usage(run.usage) + &repairs.unwrap_or_default()
}
