//! `appkiln build`.

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, anyhow, bail, ensure};
use serde_json::json;

use super::args::{BuildArgs, Places};
use super::connect::{Connection, Need};
use super::{exit_code, interruption, print, projects, read_file, watch};
use crate::client::{Client, ClientError};
use crate::limits;
use crate::protocol::api::Page;
use crate::protocol::log::{BuildNews, Status};
use crate::protocol::models::Model;
use crate::protocol::projects::{FileEntry, NewProject, Project};
use crate::protocol::runs::{Attachment, NewImage, NewMessage, Recording, Run};
use crate::protocol::text::title;

const NAME_CHARS: usize = 60;

const NO_MODEL: &str = "no model is set up. Add one with your key:\n\n    appkiln model add anthropic    (or openai, openrouter, ollama, a base URL)\n\n\
    or watch a replay of a scripted example, which needs none:\n\n    appkiln build --replay example\n";

pub async fn run(places: &Places, args: BuildArgs) -> Result<ExitCode> {
    let is_example = |file: &&Path| *file == Path::new("example") && !file.is_file();
    let recording = args
        .replay
        .as_deref()
        .filter(|file| !is_example(file))
        .map(read_recording)
        .transpose()?;

    if let Some(out) = &args.out {
        let is_empty = out
            .read_dir()
            .is_ok_and(|mut entries| entries.next().is_none());
        ensure!(
            !out.exists() || is_empty,
            "{} is not an empty folder; give --out a new one",
            out.display()
        );
    }

    let on_terminal = io::stdout().is_terminal() && !args.format.json;
    Connection::with(
        places,
        if on_terminal {
            Need::Previews
        } else {
            Need::Runs
        },
        async |connection| {
            let client = &connection.client;
            let recording = match recording {
                None if args.replay.is_some() => Some(example(client).await?),
                other => other,
            };
            let run = match recording {
                Some(recording) => {
                    let own = &recording.header.template;
                    ensure!(
                        args.template.as_ref().is_none_or(|asked| asked == own),
                        "the recording is for the template {own}"
                    );
                    start_replay(client, args.project.as_deref(), &recording).await?
                }
                None => start_message(client, &args).await?,
            };

            let project_id = run
                .project_id
                .as_ref()
                .map(ToString::to_string)
                .unwrap_or_default();
            print::note(&format!("Project {project_id}, run {}", run.id));

            let mut watching = std::pin::pin!(watch::progress(client, &run.id));
            let watched = tokio::select! {
                watched = &mut watching => watched?,
                () = interruption()? => {
                    client.post::<Run>(&["runs", run.id.as_str(), "cancel"], &json!({})).await?;
                    watching.await?
                }
            };
            let succeeded = watched.run.status == Status::Succeeded;
            let project: Project = client.get(&["projects", &project_id]).await?;

            if let (Some(out), true) = (&args.out, succeeded) {
                save(client, &project, watched.build.as_ref(), out).await?;
            }

            let url = project.preview_url.as_ref().filter(|_| succeeded);
            if url.is_some() && connection.is_in_process() {
                print::note(if on_terminal {
                    "Serving the preview until Ctrl-C."
                } else {
                    "No server is running: `appkiln serve` shows the preview."
                });
            }

            if args.format.json {
                print::json(&json!({"project": project, "run": watched.run}))?;
            } else if url.is_some() {
                projects::print_preview_link(client, &project_id).await?;
            } else if !succeeded {
                print::note(&format!(
                    "To go on from here: appkiln build --project {project_id} \"…\""
                ));
                if project.has_draft {
                    let show = if watched
                        .run
                        .report
                        .as_ref()
                        .is_some_and(|report| report.built)
                    {
                        format!("\nTo see them anyway: appkiln projects show-draft {project_id}")
                    } else {
                        String::new()
                    };
                    print::note(&format!(
                        "To throw its changes away: appkiln projects drop-draft {project_id}{show}"
                    ));
                }
            }

            if url.is_some() && connection.is_in_process() && on_terminal {
                interruption()?.await;
            }

            Ok(exit_code(succeeded))
        },
    )
    .await
}

pub async fn start_replay(
    client: &Client,
    given: Option<&str>,
    recording: &Recording,
) -> Result<Run> {
    let project = project_or_new(
        client,
        given,
        &recording.header.prompt,
        Some(&recording.header.template),
        None,
    )
    .await?;

    let started = client
        .upload(
            &["projects", &project, "replays"],
            &(),
            recording.to_lines().into(),
        )
        .await;
    tidy_up(client, given.is_none().then_some(&project), started).await
}

/// A project that was made for a run which the server then refused is of no use.
pub async fn tidy_up(
    client: &Client,
    made: Option<&String>,
    started: Result<Run, ClientError>,
) -> Result<Run> {
    if let (Some(project), Err(ClientError::Refused(..))) = (made, &started) {
        let _ = client.delete(&["projects", project]).await;
    }
    Ok(started?)
}

async fn start_message(client: &Client, args: &BuildArgs) -> Result<Run> {
    let content = args.prompt.clone().unwrap_or_default();
    ensure!(
        !content.trim().is_empty(),
        "the prompt is empty; say what to build or change"
    );
    let images = args
        .image
        .iter()
        .map(|file| read_image(file))
        .collect::<Result<Vec<_>>>()?;
    let models: Page<Model> = client.get(&["models"]).await?;

    if models.items.is_empty() && args.builder.is_none() && args.project.is_none() {
        if !(io::stdin().is_terminal() && io::stderr().is_terminal()) {
            bail!(NO_MODEL);
        }

        print::note(&crate::protocol::text::sentence(NO_MODEL));
        ensure!(
            confirm("\nReplay the example now? [Y/n] ")?,
            "nothing was built"
        );
        return start_replay(client, None, &example(client).await?).await;
    }

    let project = project_or_new(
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
        images: Some(images).filter(|images| !images.is_empty()),
        new_conversation: args.new_conversation,
        budget_usd: args.budget,
        builder: args.builder.clone(),
    };

    let started = client
        .post(&["projects", &project, "messages"], &message)
        .await;
    tidy_up(client, args.project.is_none().then_some(&project), started).await
}

async fn project_or_new(
    client: &Client,
    project: Option<&str>,
    prompt: &str,
    template: Option<&str>,
    builder: Option<String>,
) -> Result<String> {
    if let Some(id) = project {
        return Ok(id.to_owned());
    }

    // Without a template, the first message chooses both.
    let new = NewProject {
        name: template.map(|_| title(prompt, NAME_CHARS)),
        template: template.map(str::to_owned),
        builder,
    };

    Ok(client
        .post::<Project>(&["projects"], &new)
        .await?
        .id
        .to_string())
}

pub async fn example(client: &Client) -> Result<Recording> {
    Ok(Recording::parse(
        &client.download(&["example"], &()).await?,
    )?)
}

fn read_recording(file: &Path) -> Result<Recording> {
    Ok(Recording::parse(&read_file(
        file,
        "recording",
        limits::RECORDING_BYTES,
    )?)?)
}

fn read_image(file: &Path) -> Result<NewImage> {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let bytes = read_file(file, "image", limits::IMAGE_BYTES)?;
    Attachment::of(&name, &bytes).map_err(|error| anyhow!("{} {error}", file.display()))?;
    Ok(NewImage::of(&name, &bytes))
}

fn confirm(question: &str) -> io::Result<bool> {
    write!(io::stderr(), "{question}")?;
    let answer = io::stdin().lines().next().transpose()?;
    Ok(answer
        .is_some_and(|answer| matches!(answer.trim().to_lowercase().as_str(), "" | "y" | "yes")))
}

/// A listed path has been parsed as a `ProjectPath`, so no server can make this write outside `out`.
async fn save(
    client: &Client,
    project: &Project,
    build: Option<&BuildNews>,
    out: &Path,
) -> Result<()> {
    let source = (["projects", project.id.as_str()], "files", out.to_owned());
    let site = build.map(|build| {
        (
            ["builds", build.build_id.as_str()],
            "manifest",
            out.join("dist"),
        )
    });

    let version: Vec<_> = project
        .version
        .map(|version| ("version", version))
        .into_iter()
        .collect();
    for (owner, listing, folder) in std::iter::once(source).chain(site) {
        let listed: Page<FileEntry> = serde_json::from_slice(
            &client
                .download(&[owner[0], owner[1], listing], &version)
                .await?,
        )?;
        for FileEntry { path, .. } in listed.items {
            let route: Vec<_> = owner
                .into_iter()
                .chain(["files"])
                .chain(path.as_str().split('/'))
                .collect();
            let bytes = client.download(&route, &version).await?;
            let file = folder.join(path.as_str());
            let written = std::fs::create_dir_all(file.parent().unwrap_or(out))
                .and_then(|()| std::fs::write(&file, bytes));
            written.map_err(|error| anyhow!("cannot write {}: {error}", file.display()))?;
        }
    }

    print::note(&format!("The files are in {}", out.display()));
    Ok(())
}
