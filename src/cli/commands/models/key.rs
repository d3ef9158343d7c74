//! Asks for a provider's key, and for the headers that go with it.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};

use anyhow::{Result, anyhow, bail};
use clap::Args;

use crate::cli::output::prompt;
use crate::client::ClientError;
use crate::protocol::models::{Headers, WORKSPACE_HEADER};

#[derive(Args)]
pub struct HeaderArgs {
    /// An extra header for every call, such as anthropic-workspace-id:ID. It may be repeated
    #[arg(long = "header", value_name = "NAME:VALUE")]
    headers: Vec<String>,
}

impl HeaderArgs {
    pub fn parse(&self) -> Result<Headers> {
        let mut headers = BTreeMap::new();
        for header in &self.headers {
            let Some((name, value)) = header.split_once(':') else {
                bail!("--header needs a name, a colon and a value");
            };
            headers.insert(name.to_owned(), value.to_owned());
        }

        Headers::try_from(headers).map_err(|message| anyhow!(message))
    }
}

/// Asks for a key, or reads it from stdin. A service account's key is a whole JSON file.
///
/// A key never comes from a flag, which other users and the shell's history would see. Nor is it
/// taken from the environment, which the user did not ask for.
pub fn ask_for_key(question: &str) -> Result<Option<String>> {
    let Some(mut key) = prompt::ask_secret(question)? else {
        return Ok(None);
    };

    if key.trim_start_matches('\u{feff}').trim() == "{" {
        if io::stdin().is_terminal() {
            bail!("give a key file on stdin: end the command with `< key.json`");
        }
        key.push_str(&io::read_to_string(io::stdin())?);
    }
    Ok(Some(key))
}

/// Sends a request with `headers`. If the provider answers that the key needs a workspace, it asks
/// for one and sends the request again.
pub async fn with_workspace<T>(
    headers: Headers,
    send: impl AsyncFn(Headers) -> Result<T, ClientError>,
) -> Result<T> {
    let result = send(headers.clone()).await;
    if !matches!(&result, Err(ClientError::Api(_, error)) if error.code == "model_workspace") {
        return Ok(result?);
    }

    let question = "This key needs a workspace. Its id, from Settings in the Claude Console: ";
    let Some(id) = prompt::ask(question)?.filter(|id| !id.trim().is_empty()) else {
        return result.map_err(|error| anyhow!("{error} Pass `--header {WORKSPACE_HEADER}:ID`."));
    };
    let workspace = HeaderArgs {
        headers: vec![format!("{WORKSPACE_HEADER}:{id}")],
    };
    Ok(send(headers.merged(&workspace.parse()?)).await?)
}
