//! `appkiln serve`: runs the server.

use std::io;
use std::pin::pin;

use anyhow::Result;

use super::args::ServeArgs;
use crate::cli::host::node::{self, Node};
use crate::cli::host::{data_folder, local_client};
use crate::cli::host_args::Role;
use crate::cli::logging;
use crate::cli::output::{self, print_preview_link, watch_run};
use crate::cli::paths::Paths;
use crate::cli::signals::shutdown_signal;
use crate::cli::start_run::{fetch_example, start_replay};
use crate::config::{Config, Folders, LogFormat};
use crate::sandbox;

/// Serves until a signal asks it to stop.
pub async fn run(paths: &Paths, args: ServeArgs) -> Result<()> {
    let (mut config, folders) = paths.load_config()?;
    let mut shutdown = pin!(shutdown_signal()?);
    let listener = node::listen(&mut config, args.listen).await?;

    let is_temporary = false;
    let node = tokio::select! {
        node = Node::start(config.clone(), &folders, args.role, is_temporary, listener) => node?,
        () = &mut shutdown => return Ok(()),
    };

    let serves_api = args.role != Role::Worker;
    let _address_file = if serves_api {
        Some(data_folder::publish_address(&folders.data, node.address)?)
    } else {
        None
    };

    let origin = config.public_origin();
    let message = format!("appkiln is listening on {}, as {origin}", config.listen);
    logging::announce(&config, &message);
    if serves_api {
        print_sign_in_advice(&config, &node)?;
    }
    warn_about_settings(&config);

    tokio::select! {
        () = &mut shutdown => {}
        () = run_startup_tasks(&args, &config, &folders, &node) => shutdown.await,
    }

    node.stop().await;
    Ok(())
}

fn sign_in_advice(config: &Config, node: &Node) -> String {
    match &node.setup_link {
        Some(link) => format!("Open this link to make the first administrator:\n\n    {link}\n"),
        None => format!("Sign in at {}", config.public_origin()),
    }
}

fn print_sign_in_advice(config: &Config, node: &Node) -> io::Result<()> {
    match (&config.log_format, &node.setup_link) {
        (LogFormat::Text, _) => output::note(&sign_in_advice(config, node)),
        // The link is a secret, so it goes to stdout and not to a log that is shipped elsewhere.
        (LogFormat::Json, Some(link)) => output::line(link)?,
        (LogFormat::Json, None) => {}
    }
    Ok(())
}

fn warn_about_settings(config: &Config) {
    if let Some(advice) = config.address_advice() {
        tracing::warn!("{advice}");
    }

    if config.is_https() && config.trusted_proxies.is_empty() {
        tracing::warn!(
            "trusted_proxies is empty: everyone behind your proxy shares one address's rate \
             limits, and http is not redirected"
        );
    }
}

/// Tests the sandbox, and plays the example if asked to. A failure of either is only logged.
async fn run_startup_tasks(args: &ServeArgs, config: &Config, folders: &Folders, node: &Node) {
    if args.role != Role::Api
        && let Err(error) = sandbox::self_test(&config.sandbox, &folders.cache).await
    {
        tracing::error!("{error}. Until that is fixed, runs that need a sandbox fail");
    }

    if args.example
        && args.role != Role::Worker
        && let Err(error) = play_example(config, folders, node).await
    {
        tracing::error!("the example could not be played: {error}");
    }
}

/// Replays the bundled example, unless the server has been set up or has a preview already.
async fn play_example(config: &Config, folders: &Folders, node: &Node) -> Result<()> {
    if node.setup_link.is_none() || node.store.has_previews().await? {
        return Ok(());
    }

    let token = data_folder::local_token(&folders.data, &node.store).await?;
    let client = local_client(node.address, token)?;
    let run = start_replay(&client, None, &fetch_example(&client).await?).await?;
    let finished = watch_run(&client, &run.id).await?;

    if finished.build.is_some()
        && let Some(project) = &run.project_id
    {
        output::note("The example is ready.");
        print_preview_link(&client, project.as_str(), None).await?;
    }

    // The example's progress has scrolled the first copy out of sight.
    output::note(&format!("\n{}", sign_in_advice(config, node)));
    Ok(())
}
