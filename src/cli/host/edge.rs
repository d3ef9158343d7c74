//! `appkiln edge`.

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;

use super::log::{Log, open_store};
use super::node;
use crate::cli::args::Places;
use crate::cli::host_args::EdgeArgs;
use crate::cli::{interruption, logging};
use crate::meter::Gateway;
use crate::server::edge::{self, Proxy};
use crate::token::Signer;

pub async fn run(places: &Places, args: EdgeArgs) -> Result<ExitCode> {
    let (mut config, folders) = places.load()?;
    let interruption = interruption()?;
    let listener = node::listen(&mut config, args.listen).await?;
    let origin = args.origin.or(config.edge.origin.clone());
    let config = Arc::new(config);
    let mut log = Log::start(
        config.clone(),
        &folders,
        open_store(&config, &folders).await?,
    )?;
    let proxy = origin
        .clone()
        .map(|origin| Proxy::new(config.clone(), origin, log.stop.clone()))
        .transpose()?;
    let realtime = log
        .realtime(config.realtime_secret.as_ref().map(Signer::new))
        .await;
    let gateway = Gateway::new(
        node::open_models(config.clone(), &folders, log.store.clone())?,
        log.events.clone(),
    );
    log.services.spawn(gateway.clone().run(log.stop.clone()));
    log.services
        .spawn(edge::run(realtime, gateway, proxy, listener));

    let front = origin
        .map(|origin| format!(" in front of {origin}"))
        .unwrap_or_default();
    logging::say(
        &config,
        &format!(
            "appkiln is listening on {}, as an edge{front}",
            config.listen
        ),
    );

    if config.realtime_secret.is_none() {
        tracing::warn!(
            "the live channel and the meter answer 503 until `realtime_secret` or APPKILN_REALTIME_SECRET is set"
        );
    }

    interruption.await;
    log.stop().await;
    Ok(ExitCode::SUCCESS)
}
