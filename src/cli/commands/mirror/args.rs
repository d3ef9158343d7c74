//! The arguments of `appkiln mirror`, some of which `appkiln relay` shares.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{ArgGroup, Args};

use crate::cli::args::{parse_assignment, parse_serde, parse_usd};
use crate::mirror::{Sources, Until, ci_labels};
use crate::protocol::runs::NewMirror;
use crate::protocol::text::{shorten, single_line};
use crate::redact::Redactor;
use crate::{limits, transcript};

#[derive(Args)]
#[command(group = source_group())]
pub struct MirrorArgs {
    /// The run's name [default: the command, or the file's name]
    #[arg(long)]
    name: Option<String>,
    /// Print a read-only link that needs no account
    #[arg(long)]
    share: bool,
    /// Send the agent's model calls through the server's meter, which limits them to this amount
    #[arg(long, value_name = "USD", requires = "command", value_parser = parse_usd)]
    pub budget: Option<f64>,
    /// Add a label; repeat it for more
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_assignment)]
    label: Vec<(String, String)>,
    /// Link the run to an earlier one of yours
    #[arg(long, value_name = "ID")]
    resumed_from: Option<String>,
    /// Stop the command too when the run is cancelled on the dashboard
    #[arg(long, requires = "command")]
    pub stop_on_cancel: bool,
    /// Read this journal or agent's output. With a command, it is what APPKILN_JOURNAL names
    #[arg(long, value_name = "FILE")]
    pub journal: Option<PathBuf>,
    /// Keep reading the journal until it ends
    #[arg(long, short, requires = "journal", conflicts_with = "command")]
    pub follow: bool,
    /// Only deliver what earlier mirrors could not
    #[arg(long, conflicts_with_all = ["command", "journal"])]
    flush: bool,
    #[command(flatten)]
    pub decode: DecodeArgs,
    /// The command to run, after `--`
    #[arg(last = true)]
    pub command: Vec<OsString>,
}

/// The flags that say how a source's lines are decoded.
#[derive(Args)]
pub struct DecodeArgs {
    /// claude-code, claude-code-history, codex, gemini-cli, opencode, journal or log
    /// [default: recognised from the lines]
    #[arg(long, value_parser = parse_serde::<transcript::Format>)]
    format: Option<transcript::Format>,
    /// The cap on the log and on each step's transcript, in KiB
    #[arg(long, value_name = "N", default_value_t = limits::DEFAULT_TRANSCRIPT_KB as u16)]
    #[arg(value_parser = parse_transcript_kb)]
    transcript_kb: u16,
}

impl MirrorArgs {
    /// Builds the request that creates the run, with secrets redacted from its name and labels.
    pub fn to_request(&self, default_name: &str) -> NewMirror {
        let redactor = Redactor::shared();

        let name = self.name.as_deref().unwrap_or(default_name);
        let mut name = single_line(&redactor.redact_terminal_output(name), limits::NAME_CHARS);
        if name.is_empty() {
            name = "Mirror".to_owned();
        }

        let labels = ci_labels().into_iter().chain(self.label.iter().cloned());
        let labels = labels.take(limits::LABELS).map(|(name, value)| {
            let name = shorten(&redactor.redact_terminal_output(&name), 50);
            let value = shorten(
                &redactor.redact_terminal_output(&value),
                limits::LABEL_CHARS - 50,
            );
            (name, value)
        });

        NewMirror {
            name,
            labels: labels.collect(),
            share: self.share,
            transcript_kb: Some(self.decode.transcript_kb.into()),
            resumed_from: self.resumed_from.clone().map(Into::into),
            budget_usd: None,
        }
    }
}

impl DecodeArgs {
    /// Returns the sources for reading one journal from its start.
    pub fn journal_sources(&self, journal: PathBuf, until: Until) -> Sources {
        Sources {
            output: None,
            journal,
            journal_offset: 0,
            format: self.format,
            transcript_bytes: usize::from(self.transcript_kb) * 1024,
            until,
        }
    }
}

/// Requires at least one of a command, a journal and `--flush`.
fn source_group() -> ArgGroup {
    ArgGroup::new("source")
        .required(true)
        .multiple(true)
        .args(["command", "journal", "flush"])
}

fn parse_transcript_kb(text: &str) -> Result<u16, String> {
    let range = limits::TRANSCRIPT_KB_RANGE;

    match text.parse::<u16>() {
        Ok(size) if range.contains(&size.into()) => Ok(size),
        _ => Err(format!("must be from {} to {}", range.start(), range.end())),
    }
}
