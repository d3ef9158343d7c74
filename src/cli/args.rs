//! The flags and value parsers that several commands share.

use clap::Args;
use serde::de::DeserializeOwned;
use url::Url;

use crate::protocol::ids::Micros;

/// The `--json` flag.
#[derive(Args, Clone, Copy)]
pub struct Format {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

/// The flags of a command that prints a paginated list.
#[derive(Args, Clone, Copy)]
pub struct ListArgs {
    /// How many to print, newest first
    #[arg(long, default_value_t = 50, value_name = "N")]
    pub limit: usize,
    #[command(flatten)]
    pub format: Format,
}

/// The flags of a command that lists either the user's own items or those shared with them.
#[derive(Args, Clone, Copy)]
pub struct OwnedListArgs {
    /// List those that others have shared with you
    #[arg(long)]
    pub shared: bool,
    #[command(flatten)]
    pub list: ListArgs,
}

/// Parses `NAME=VALUE`.
pub fn parse_assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

/// Parses a value from the string that stands for it in the API's JSON.
pub fn parse_serde<T: DeserializeOwned>(text: &str) -> Result<T, serde_json::Error> {
    serde_json::from_value(text.into())
}

/// Parses an amount of US dollars, with or without a leading `$`.
pub fn parse_usd(text: &str) -> Result<f64, &'static str> {
    match text.trim().trim_start_matches('$').parse() {
        Ok(usd) if Micros::checked_from_usd(usd).is_some() => Ok(usd),
        _ => Err("must be an amount of US dollars, such as 5 or 0.50"),
    }
}

/// Parses an `http://` or `https://` URL.
pub fn parse_http_url(text: &str) -> Result<Url, &'static str> {
    match Url::parse(text.trim()) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => Err("must start with http:// or https://"),
    }
}
