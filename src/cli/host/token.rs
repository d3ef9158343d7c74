//! `appkiln token`.

use std::process::ExitCode;

use anyhow::{Context, Result};

use super::{data_folder, node};
use crate::cli::args::Places;
use crate::cli::host_args::TokenArgs;
use crate::cli::print;
use crate::limits;
use crate::protocol::log::RunScope;

pub fn run(
    places: &Places,
    TokenArgs {
        run,
        scope,
        relay,
        user,
        format,
    }: TokenArgs,
) -> Result<ExitCode> {
    let (config, folders) = places.load()?;
    let signer = node::signer(&config, || {
        let key = config.secret_key.clone().map_or_else(
            || data_folder::made_secret_key(&folders.data),
            |key| Ok(Some(key)),
        )?;
        key.context("there is no secret to sign with. Set APPKILN_REALTIME_SECRET, or pass the server's --config and --data-dir")
    })?;

    let life = if scope == RunScope::Publish && !relay {
        limits::PUBLISH_LIFE
    } else {
        scope.life()
    };

    let token = signer.mint(
        &run,
        scope,
        life,
        user.map(crate::token::Holder::named).as_ref(),
    );

    if format.json {
        print::json(&token)
    } else {
        print::data(&token.token)
    }?;

    Ok(ExitCode::SUCCESS)
}
