//! `appkiln audit`: prints the audit trail.

use anyhow::Result;
use chrono::{DateTime, NaiveDate, NaiveTime, TimeDelta};
use clap::Args;

use crate::cli::args::ListArgs;
use crate::cli::connection::with_client;
use crate::cli::host_args::Need;
use crate::cli::output::list::{Row, print_matching};
use crate::cli::output::{self, describe};
use crate::cli::paths::Paths;
use crate::client::Client;
use crate::protocol::operations::AuditEntry;
use crate::protocol::text::{shorten, single_line, to_json, wire_name};

#[derive(Args)]
pub struct AuditArgs {
    /// Text that the actor contains, such as an email address
    #[arg(long, value_name = "TEXT")]
    actor: Option<String>,
    /// An action such as site.published, or the part before its dot
    #[arg(long, value_name = "ACTION")]
    action: Option<String>,
    /// Text that the subject, its name or the details contain
    #[arg(long, value_name = "TEXT")]
    subject: Option<String>,
    /// The first day, in UTC, such as 2027-01-31. Or an RFC 3339 time
    #[arg(long, value_name = "WHEN", value_parser = parse_start)]
    since: Option<i64>,
    /// The last day, in UTC. Or an RFC 3339 time, before which the entries end
    #[arg(long, value_name = "WHEN", value_parser = parse_end)]
    until: Option<i64>,
    /// Print every matching entry, as CSV that is safe to open in a spreadsheet
    #[arg(long, conflicts_with_all = ["json", "limit"])]
    csv: bool,
    #[command(flatten)]
    list: ListArgs,
}

/// Runs `appkiln audit`.
pub async fn run(paths: &Paths, args: AuditArgs) -> Result<()> {
    with_client(paths, Need::Api, async |client| {
        print_entries(client, args).await
    })
    .await
}

async fn print_entries(client: &Client, args: AuditArgs) -> Result<()> {
    let filters = [
        ("actor", args.actor),
        ("action", args.action),
        ("subject", args.subject),
        ("since", args.since.map(|time| time.to_string())),
        ("until", args.until.map(|time| time.to_string())),
    ];
    let query: Vec<_> = filters
        .iter()
        .filter_map(|(name, value)| Some((*name, value.as_deref()?)))
        .collect();

    if args.csv {
        let csv = client.download(&["audit", "export"], &query).await?;
        return Ok(output::bytes(&csv)?);
    }

    let empty_message = "No entry matches.";
    print_matching::<AuditEntry, _>(client, &["audit"], &query, args.list, empty_message).await
}

fn parse_start(text: &str) -> Result<i64, &'static str> {
    parse_time(text, TimeDelta::zero())
}

/// Parses the end of a period. A day stands for its own end, so that the period includes it.
fn parse_end(text: &str) -> Result<i64, &'static str> {
    parse_time(text, TimeDelta::days(1))
}

/// Parses an RFC 3339 time, or a day, into Unix milliseconds. A day stands for the time that is
/// `into_day` after its start in UTC.
fn parse_time(text: &str, into_day: TimeDelta) -> Result<i64, &'static str> {
    if let Ok(day) = text.parse::<NaiveDate>() {
        let midnight = day.and_time(NaiveTime::MIN).and_utc();
        return Ok(midnight.timestamp_millis() + into_day.num_milliseconds());
    }

    DateTime::parse_from_rfc3339(text)
        .map(|time| time.timestamp_millis())
        .map_err(|_| "write it as 2027-01-31 or 2027-01-31T09:30:00Z")
}

impl Row<5> for AuditEntry {
    const PLURAL: &str = "entries";
    const HEADER: [&str; 5] = ["TIME", "ACTOR", "ACTION", "SUBJECT", "DETAILS"];

    fn cursor(&self) -> String {
        self.id.to_string()
    }

    fn cells(&self) -> [String; 5] {
        // Whoever is refused at the sign-in form has chosen the subject.
        let mut subject = single_line(&self.subject, 80);
        if let Some(name) = &self.subject_name {
            subject += &format!(" ({})", single_line(name, 40));
        }
        let details = match self.details.as_object() {
            Some(details) if !details.is_empty() => shorten(&to_json(details), 200),
            _ => String::new(),
        };

        [
            describe::time(self.at),
            self.actor.as_deref().unwrap_or("-").to_owned(),
            wire_name(self.action),
            subject,
            details,
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_period_includes_its_first_and_its_last_day() {
        assert_eq!(parse_start("1970-01-02"), Ok(86_400_000));
        assert_eq!(parse_end("1970-01-02"), Ok(172_800_000));
    }

    #[test]
    fn a_time_is_taken_as_it_is_in_its_own_zone() {
        assert_eq!(parse_start("1970-01-01T01:00:02+01:00"), Ok(2000));
        assert_eq!(parse_end("1970-01-01T00:00:02Z"), Ok(2000));
    }

    #[test]
    fn what_is_neither_a_day_nor_a_time_is_refused() {
        for text in ["", "yesterday", "2027-02-30", "2027-01-31T09:30"] {
            assert!(parse_start(text).is_err(), "{text}");
        }
    }
}
