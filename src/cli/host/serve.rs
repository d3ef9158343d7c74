//! `appkiln serve`.

use std::process::ExitCode;

use anyhow::Result;

use super::node::{self, Node};
use super::{data_folder, local};
use crate::cli::args::Places;
use crate::cli::host_args::{Role, ServeArgs};
use crate::cli::{build, interruption, logging, print, projects, watch};
use crate::config::{Folders, LogFormat};
use crate::sandbox;

pub async fn run(places: &Places, args: ServeArgs) -> Result<ExitCode> {
    let (mut config, folders) = places.load()?;
    let mut interrupted = std::pin::pin!(interruption()?);
    let listener = node::listen(&mut config, args.listen).await?;

    let node = tokio::select! {
        node = Node::start(config.clone(), &folders, args.role, false, listener) => node?,
        () = &mut interrupted => return Ok(ExitCode::SUCCESS),
    };

    let _announcement = (args.role != Role::Worker)
        .then(|| data_folder::announce(&folders.data, node.address))
        .transpose()?;
    logging::say(
        &config,
        &format!(
            "appkiln is listening on {}, as {}",
            config.listen,
            config.public_origin()
        ),
    );

    let invitation = match &node.setup_link {
        Some(link) => format!("Open this link to make the first administrator:\n\n    {link}\n"),
        None => format!("Sign in at {}", config.public_origin()),
    };

    match config.log_format {
        _ if args.role == Role::Worker => {}
        LogFormat::Text => print::note(&invitation),
        // The link is a secret, which a log that is shipped elsewhere must not hold.
        LogFormat::Json => node
            .setup_link
            .iter()
            .try_for_each(|link| print::data(link))?,
    }

    if let Some(advice) = config.address_advice() {
        tracing::warn!("{advice}");
    }

    if config.is_https() && config.trusted_proxies.is_empty() {
        tracing::warn!(
            "trusted_proxies is empty: everyone behind your proxy shares one address's rate limits, and http is not redirected"
        );
    }

    let start_up = async {
        if args.role != Role::Api
            && let Err(error) = sandbox::try_one(&config.sandbox, &folders.cache).await
        {
            tracing::error!("{error}. Until that is mended, runs that need a sandbox fail");
        }

        if args.example
            && args.role != Role::Worker
            && let Err(error) = first_example(&node, &folders, &invitation).await
        {
            tracing::error!("the example could not be played: {error}");
        }

        std::future::pending().await
    };

    tokio::select! {
        () = interrupted => {}
        () = start_up => {}
    }

    node.stop().await;
    Ok(ExitCode::SUCCESS)
}

async fn first_example(node: &Node, folders: &Folders, invitation: &str) -> Result<()> {
    if node.setup_link.is_none() || node.store.has_previews().await? {
        return Ok(());
    }

    let client = local::client(
        node.address,
        data_folder::local_token(&folders.data, &node.store).await?,
    )?;
    let run = build::start_replay(&client, None, &build::example(&client).await?).await?;
    let built = watch::progress(&client, &run.id).await?.build.is_some();
    if let Some(project) = run.project_id.filter(|_| built) {
        print::note("The example is ready.");
        projects::print_preview_link(&client, project.as_str()).await?;
    }

    print::note(&format!("\n{invitation}"));
    Ok(())
}
