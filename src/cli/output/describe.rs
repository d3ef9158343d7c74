//! Turns API values into short text for people.

use std::time::Duration;

use indicatif::{HumanBytes, HumanDuration};

use crate::protocol::billing::Quote;
use crate::protocol::data::CollectionAccess;
use crate::protocol::ids::{Micros, ProjectId, RunId, now_millis};
use crate::protocol::log::UsageTotal;
use crate::protocol::runs::{Problem, Remedy, Run, Severity};
use crate::protocol::text::single_line;

/// Returns a run's status, or "stale" for a mirror that has stopped reporting.
pub fn status(run: &Run) -> &'static str {
    if run.stale {
        "stale"
    } else {
        run.status.as_str()
    }
}

/// Returns a tick for a success and a cross for a failure.
pub fn check_mark(ok: bool) -> char {
    if ok { '✓' } else { '✗' }
}

/// Describes a problem, after a mark for its severity.
pub fn problem(problem: &Problem) -> String {
    let mark = match problem.severity {
        Severity::Error => '✗',
        Severity::Warning => '!',
        Severity::Info => '·',
    };
    format!("{mark} {problem}")
}

/// Describes a remedy as a command for the shell.
pub fn remedy(remedy: &Remedy, project: &ProjectId) -> String {
    match remedy {
        Remedy::SetVariables { names } => {
            let words: Vec<_> = names.iter().map(|name| format!("{name}=VALUE")).collect();
            format!(
                "  To fix it: appkiln projects variables {project} {} && appkiln projects rebuild \
                 {project}",
                words.join(" ")
            )
        }
        Remedy::AskAgent { prompt } => {
            // The prompt names the project's files, so the shell must not interpret it.
            let prompt = single_line(prompt, usize::MAX).replace('\'', "’");
            format!("  To ask the agent: appkiln build --project {project} '{prompt}'")
        }
    }
}

/// Describes a quote that waits for approval, and the commands that answer it.
pub fn quote(quote: &Quote, run: &RunId) -> String {
    let mut text = format!("? {} ({})\n", quote.description, quote.cost_micros);
    for item in &quote.items {
        let prompt = single_line(&item.prompt, 200);
        text += &format!("  {} ({}): {prompt}\n", item.path, item.cost_micros);
    }

    format!("{text}  Answer with `appkiln runs approve {run}` or `appkiln runs decline {run}`.")
}

/// Describes who sees what at `place`, with a line for each collection.
pub fn access(place: &str, collections: &[CollectionAccess]) -> String {
    let mut text = format!("Who sees what {place}:");
    for access in collections {
        let mark = if access.widened {
            " (open to more people)"
        } else {
            ""
        };
        let sentences = access.sentences.join(" ");
        text += &format!("\n  {}{mark}: {sentences}", access.collection);
    }

    text
}

/// Formats milliseconds as seconds, such as "1.5 s".
pub fn duration(millis: i64) -> String {
    format!("{:.1} s", millis as f64 / 1000.0)
}

/// Formats the time between two timestamps. With no `end`, it counts until now.
pub fn elapsed(start: i64, end: Option<i64>) -> String {
    duration(end.unwrap_or_else(now_millis) - start)
}

/// Says how long ago a timestamp was, such as "3 minutes ago".
pub fn age(timestamp: i64) -> String {
    let millis = (now_millis() - timestamp).max(0) as u64;
    format!("{} ago", HumanDuration(Duration::from_millis(millis)))
}

/// Formats a size, such as "1.50 MiB".
pub fn size(bytes: u64) -> String {
    HumanBytes(bytes).to_string()
}

/// Formats a cost in dollars, to four decimal places.
pub fn cost(Micros(micros): Micros) -> String {
    format!("${:.4}", micros as f64 / 1e6)
}

/// Describes token counts and, if it is known, their cost.
pub fn usage(total: UsageTotal) -> String {
    let about = if total.estimated { "about " } else { "" };
    let input = total.tokens.total_input();
    let tokens = format!("{about}{input} tokens in, {} out", total.tokens.output);

    match total.cost_micros {
        Some(micros) => format!("{tokens}, {}", cost(micros)),
        None => tokens,
    }
}

/// Describes a run's usage, and the share of it that went to repairs.
pub fn run_usage(run: &Run) -> String {
    let total = usage(run.usage);
    match run.repair_usage {
        Some(repairs) => format!("{total}; of that, repairs took {}", usage(repairs)),
        None => total,
    }
}

/// Formats a time as its day in UTC, such as `2027-01-31`.
pub fn date(timestamp: i64) -> String {
    let time = chrono::DateTime::from_timestamp_millis(timestamp).unwrap_or_default();
    time.date_naive().to_string()
}

/// Formats a time in UTC, such as `2027-01-31T09:30:00Z`.
pub fn time(timestamp: i64) -> String {
    let time = chrono::DateTime::from_timestamp_millis(timestamp).unwrap_or_default();
    time.to_rfc3339_opts(chrono::SecondsFormat::Secs, true)
}

/// Formats the time at which something expires, or says that it never does.
pub fn expiry(expires_at: Option<i64>) -> String {
    expires_at.map_or("never".to_owned(), time)
}

/// Says how a link that sets a password reaches its recipient.
pub fn link_delivery(recipient: &str, mailed: bool) -> String {
    if mailed {
        format!("This link is also mailed to {recipient}. It works once.")
    } else {
        format!("Send this link to {recipient}. It works once.")
    }
}
