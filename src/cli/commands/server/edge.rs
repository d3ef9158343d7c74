//! `appkiln edge`: runs only the live channel and the meter, in front of another application.

use std::sync::Arc;

use anyhow::Result;

use super::args::EdgeArgs;
use crate::cli::host::log::{EventLog, open_store};
use crate::cli::host::node;
use crate::cli::logging;
use crate::cli::paths::Paths;
use crate::cli::signals::shutdown_signal;
use crate::meter::Gateway;
use crate::server::edge::{self, Proxy};
use crate::token::Signer;

/// Serves until a signal asks it to stop.
pub async fn run(paths: &Paths, args: EdgeArgs) -> Result<()> {
    let (mut config, folders) = paths.load_config()?;
    let shutdown = shutdown_signal()?;
    let listener = node::listen(&mut config, args.listen).await?;
    let config = Arc::new(config);

    let store = open_store(&config, &folders).await?;
    let mut log = EventLog::start(config.clone(), &folders, store)?;

    let origin = args.origin.or(config.edge.origin.clone());
    let proxy = match origin.clone() {
        Some(origin) => Some(Proxy::new(config.clone(), origin, log.stop.clone())?),
        None => None,
    };
    let signer = config.realtime_secret.as_ref().map(Signer::new);
    let realtime = log.start_realtime(signer).await;
    let models = node::open_models(config.clone(), &folders, log.store.clone())?;
    let gateway = Gateway::new(models, log.events.clone());

    log.services.spawn(gateway.clone().run(log.stop.clone()));
    log.services
        .spawn(edge::run(realtime, gateway, proxy, listener));

    let mut message = format!("appkiln is listening on {}, as an edge", config.listen);
    if let Some(origin) = origin {
        message += &format!(" in front of {origin}");
    }
    logging::announce(&config, &message);

    if config.realtime_secret.is_none() {
        tracing::warn!(
            "the live channel and the meter answer 503 until `realtime_secret` or \
             APPKILN_REALTIME_SECRET is set"
        );
    }

    shutdown.await;
    log.stop().await;
    Ok(())
}
