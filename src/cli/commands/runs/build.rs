//! `appkiln build`: builds or changes an app, and prints its preview's URL.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::process::ExitCode;

use anyhow::{Result, anyhow, ensure};
use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use serde_json::json;

use super::save_files::{check_out_folder, save_files};
use crate::cli::args::{Format, parse_serde, parse_usd};
use crate::cli::connection::{Connection, with_connection};
use crate::cli::files::read_bounded;
use crate::cli::host_args::Need;
use crate::cli::output::{self, FinishedRun, exit_code, print_preview_link, prompt, watch_run};
use crate::cli::paths::Paths;
use crate::cli::signals::shutdown_signal;
use crate::cli::start_run::{TargetProject, cancel_run, fetch_example, start_replay};
use crate::client::Client;
use crate::limits;
use crate::protocol::api::Page;
use crate::protocol::ids::RunId;
use crate::protocol::models::{Effort, Model};
use crate::protocol::projects::Project;
use crate::protocol::runs::{
    AttachedFile, Attachment, NewFile, NewImage, NewMessage, Recording, Run,
};
use crate::protocol::text::to_sentence;

const NO_MODEL: &str = "\
no model is set up. Add one with your key:

    appkiln model add anthropic    (or openai, openrouter, ollama, a base URL)

or watch a replay of a scripted example, which needs none:

    appkiln build --replay example
";

#[derive(Args)]
pub struct BuildArgs {
    /// What to build or change
    #[arg(required_unless_present = "replay", value_parser = NonEmptyStringValueParser::new())]
    prompt: Option<String>,
    /// Change this project, instead of creating a new one
    #[arg(long, value_name = "ID")]
    project: Option<String>,
    /// vite-react, nextjs or vanilla [default: chosen from the prompt]
    #[arg(long, value_name = "NAME", conflicts_with = "project")]
    template: Option<String>,
    /// The model to use, if not the default one
    #[arg(long, value_name = "ID", conflicts_with = "replay")]
    model: Option<String>,
    /// How hard the model thinks: low, medium, high or max [default: the model's setting]
    #[arg(long, conflicts_with = "replay", value_parser = parse_serde::<Effort>)]
    effort: Option<Effort>,
    /// The most that the run may spend
    #[arg(long, value_name = "USD", conflicts_with = "replay", value_parser = parse_usd)]
    budget: Option<f64>,
    /// An outside agent from the server's settings, or built-in. A new project keeps it
    #[arg(long, value_name = "ID", conflicts_with = "replay")]
    builder: Option<String>,
    /// Attach a PNG, JPEG or WebP image; up to three
    #[arg(long, value_name = "FILE", conflicts_with = "replay")]
    image: Vec<PathBuf>,
    /// Attach a CSV, xlsx, JSON, PDF or text file; up to five
    #[arg(long, value_name = "FILE", conflicts_with = "replay")]
    file: Vec<PathBuf>,
    /// Keep the project's files, but tell the model nothing of earlier messages
    #[arg(long, requires = "project", conflicts_with = "replay")]
    new_conversation: bool,
    /// Play a recording instead of calling a model; `example` is the bundled one
    #[arg(long, value_name = "FILE")]
    replay: Option<PathBuf>,
    /// Also write the source to this new folder, with the built site in its dist/
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    format: Format,
}

/// What drives the run.
enum Input {
    Prompt,
    /// The recording that is bundled with the server.
    Example,
    Recording(Box<Recording>),
}

impl BuildArgs {
    /// Returns whether a person is watching, who will want to open the preview.
    fn is_interactive(&self) -> bool {
        io::stdout().is_terminal() && !self.format.json
    }
}

/// Runs `appkiln build`. It exits 0 only if the run succeeded.
pub async fn run(paths: &Paths, args: BuildArgs) -> Result<ExitCode> {
    let input = match &args.replay {
        None => Input::Prompt,
        Some(file) if file == Path::new("example") && !file.is_file() => Input::Example,
        Some(file) => Input::Recording(Box::new(read_recording(file)?)),
    };
    if let Some(out) = &args.out {
        check_out_folder(out)?;
    }

    let need = if args.is_interactive() {
        Need::Previews
    } else {
        Need::Runs
    };
    with_connection(paths, need, async |connection| {
        build(connection, input, &args).await
    })
    .await
}

async fn build(connection: &Connection, input: Input, args: &BuildArgs) -> Result<ExitCode> {
    let client = &connection.client;
    let run = match input {
        Input::Prompt => send_prompt(client, args).await?,
        Input::Example => replay(client, &fetch_example(client).await?, args).await?,
        Input::Recording(recording) => replay(client, &recording, args).await?,
    };

    let project_id = run.project_id.as_ref().map_or("", |id| id.as_str());
    output::note(&format!("Project {project_id}, run {}", run.id));

    let finished = watch_or_cancel(client, &run.id).await?;
    let succeeded = finished.succeeded();
    let project: Project = client.get(&["projects", project_id]).await?;

    if succeeded && let Some(out) = &args.out {
        save_files(client, &project, finished.build.as_ref(), out).await?;
    }

    let has_preview = succeeded && project.preview_url.is_some();
    let is_only_server = has_preview && connection.is_in_process();
    let keeps_serving = is_only_server && args.is_interactive();
    if keeps_serving {
        output::note("Serving the preview until Ctrl-C.");
    } else if is_only_server {
        output::note("No server is running: `appkiln serve` shows the preview.");
    }

    if args.format.json {
        output::json(&json!({"project": project, "run": finished.run}))?;
    } else if has_preview {
        print_preview_link(client, project_id, None).await?;
    } else if !succeeded {
        suggest_next_steps(&project, &finished.run);
    }

    if keeps_serving {
        shutdown_signal()?.await;
    }
    Ok(exit_code(succeeded))
}

/// Watches the run to its end. Ctrl-C cancels the run, which is then watched until it has stopped.
async fn watch_or_cancel(client: &Client, id: &RunId) -> Result<FinishedRun> {
    let mut watching = pin!(watch_run(client, id));

    tokio::select! {
        finished = &mut watching => finished,
        () = shutdown_signal()? => {
            cancel_run(client, id).await?;
            watching.await
        }
    }
}

/// Tells the user what they can do after a run that did not succeed.
fn suggest_next_steps(project: &Project, run: &Run) {
    let id = &project.id;
    output::note(&format!(
        "To go on from here: appkiln build --project {id} \"…\""
    ));
    if !project.has_draft {
        return;
    }

    output::note(&format!(
        "To throw its changes away: appkiln projects drop-draft {id}"
    ));
    if run.report.as_ref().is_some_and(|report| report.built) {
        output::note(&format!(
            "To see them anyway: appkiln projects show-draft {id}"
        ));
    }
}

async fn replay(client: &Client, recording: &Recording, args: &BuildArgs) -> Result<Run> {
    let recorded = &recording.header.template;
    if let Some(requested) = &args.template {
        ensure!(
            requested == recorded,
            "the recording is for the template {recorded}"
        );
    }

    start_replay(client, args.project.as_deref(), recording).await
}

async fn send_prompt(client: &Client, args: &BuildArgs) -> Result<Run> {
    let content = args.prompt.clone().unwrap_or_default();
    ensure!(
        !content.trim().is_empty(),
        "the prompt is empty; say what to build or change"
    );

    let mut images = Vec::new();
    for file in &args.image {
        images.push(read_image(file)?);
    }
    let mut files = Vec::new();
    for file in &args.file {
        files.push(read_attached_file(file)?);
    }

    let models: Page<Model> = client.get(&["models"]).await?;
    if models.items.is_empty() && args.builder.is_none() && args.project.is_none() {
        return offer_example(client).await;
    }

    let project = TargetProject::existing_or_new(
        client,
        args.project.as_deref(),
        &content,
        args.template.as_deref(),
        args.builder.clone(),
    )
    .await?;

    let message = NewMessage {
        content,
        model: args.model.clone(),
        effort: args.effort,
        images: (!images.is_empty()).then_some(images),
        files: (!files.is_empty()).then_some(files),
        new_conversation: args.new_conversation,
        budget_usd: args.budget,
        builder: args.builder.clone(),
    };
    let started = client
        .post(&["projects", &project.id, "messages"], &message)
        .await;
    project.delete_if_rejected(client, started).await
}

/// Explains that no model is set up and, on a terminal, offers to replay the example instead.
async fn offer_example(client: &Client) -> Result<Run> {
    let can_ask = io::stdin().is_terminal() && io::stderr().is_terminal();
    ensure!(can_ask, NO_MODEL);

    output::note(&to_sentence(NO_MODEL));
    let accepted = prompt::confirm("\nReplay the example now? [Y/n] ")?;
    ensure!(accepted, "nothing was built");

    start_replay(client, None, &fetch_example(client).await?).await
}

fn read_recording(file: &Path) -> Result<Recording> {
    let bytes = read_bounded(file, "recording", limits::RECORDING_BYTES)?;
    Ok(Recording::parse(&bytes)?)
}

/// Reads an image and checks it as the server will, so that an error can name the file.
fn read_image(file: &Path) -> Result<NewImage> {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let bytes = read_bounded(file, "image", limits::IMAGE_BYTES)?;

    Attachment::from_bytes(&name, &bytes).map_err(|error| anyhow!("{} {error}", file.display()))?;
    Ok(NewImage::from_bytes(&name, &bytes))
}

/// Reads any other file, and checks it in the same way.
fn read_attached_file(file: &Path) -> Result<NewFile> {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let bytes = read_bounded(file, "file", limits::ATTACHED_FILE_BYTES)?;

    AttachedFile::from_bytes(&name, &bytes)
        .map_err(|error| anyhow!("{} {error}", file.display()))?;
    Ok(NewFile::from_bytes(&name, &bytes))
}
