//! `appkiln token`: signs a token for one run's live channel.

use anyhow::{Context, Result};
use secrecy::SecretString;

use super::args::TokenArgs;
use crate::cli::host::{data_folder, node};
use crate::cli::output;
use crate::cli::paths::Paths;
use crate::config::{Config, Folders};
use crate::limits;
use crate::protocol::log::RunScope;
use crate::token::Holder;

/// Prints a token. It needs the server's secret, but no running server.
pub fn run(paths: &Paths, args: TokenArgs) -> Result<()> {
    let (config, folders) = paths.load_config()?;
    let signer = node::signer(&config, || existing_secret_key(&config, &folders))?;

    let lifetime = if args.scope == RunScope::Publish && !args.relay {
        limits::PUBLISH_TOKEN_TTL
    } else {
        args.scope.lifetime()
    };
    let holder = args.user.map(Holder::named);
    let token = signer.mint(&args.run, args.scope, lifetime, holder.as_ref());

    Ok(output::json_or_line(args.format, &token, &token.token)?)
}

/// Returns the server's secret key. It never generates one, since no server would accept a token
/// that was signed with it.
fn existing_secret_key(config: &Config, folders: &Folders) -> Result<SecretString> {
    if let Some(key) = &config.secret_key {
        return Ok(key.clone());
    }

    data_folder::existing_secret_key(&folders.data)?.context(
        "there is no secret to sign with. Set APPKILN_REALTIME_SECRET, or pass the server's \
         --config and --data-dir",
    )
}
