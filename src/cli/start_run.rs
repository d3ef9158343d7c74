//! Starts and cancels runs for the commands that build apps, creating a project if needed.

use anyhow::Result;
use serde_json::json;

use crate::client::{Client, ClientError};
use crate::protocol::ids::RunId;
use crate::protocol::projects::{NewProject, Project};
use crate::protocol::runs::{Recording, Run};
use crate::protocol::text::single_line;

/// The longest project name that is made from a prompt.
const NAME_CHARS: usize = 60;

/// The project that a run is about to start in.
pub struct TargetProject {
    pub id: String,
    /// Whether the project was created just for this run.
    is_new: bool,
}

impl TargetProject {
    /// Creates a project for a run.
    pub async fn create(client: &Client, request: &NewProject) -> Result<Self> {
        let project: Project = client.post(&["projects"], request).await?;
        Ok(Self {
            id: project.id.to_string(),
            is_new: true,
        })
    }

    /// Uses the project with the given id, or else creates one for the prompt.
    pub async fn existing_or_new(
        client: &Client,
        id: Option<&str>,
        prompt: &str,
        template: Option<&str>,
        builder: Option<String>,
    ) -> Result<Self> {
        if let Some(id) = id {
            return Ok(Self {
                id: id.to_owned(),
                is_new: false,
            });
        }

        // Without a template, the first message chooses both the template and the name.
        let request = NewProject {
            name: template.map(|_| single_line(prompt, NAME_CHARS)),
            template: template.map(str::to_owned),
            builder,
        };
        Self::create(client, &request).await
    }

    /// Passes on the result of starting the run. If the server rejected the run, a project that
    /// was created for it is of no use, and is deleted.
    pub async fn delete_if_rejected(
        self,
        client: &Client,
        started: Result<Run, ClientError>,
    ) -> Result<Run> {
        if self.is_new && matches!(started, Err(ClientError::Api(..))) {
            let _ = client.delete(&["projects", &self.id]).await;
        }
        Ok(started?)
    }
}

/// Starts a replay of a recording, in the given project or else in a new one.
pub async fn start_replay(
    client: &Client,
    project_id: Option<&str>,
    recording: &Recording,
) -> Result<Run> {
    let prompt = &recording.header.prompt;
    let template = Some(recording.header.template.as_str());
    let project =
        TargetProject::existing_or_new(client, project_id, prompt, template, None).await?;

    let route = ["projects", &project.id, "replays"];
    let started = client
        .upload(&route, &(), recording.to_lines().into())
        .await;
    project.delete_if_rejected(client, started).await
}

/// Downloads the example recording that is bundled with the server.
pub async fn fetch_example(client: &Client) -> Result<Recording> {
    let bytes = client.download(&["example"], &()).await?;
    Ok(Recording::parse(&bytes)?)
}

/// Asks the server to cancel a run.
pub async fn cancel_run(client: &Client, id: &RunId) -> Result<Run, ClientError> {
    client
        .post(&["runs", id.as_str(), "cancel"], &json!({}))
        .await
}
