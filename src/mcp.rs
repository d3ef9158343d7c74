//! The Model Context Protocol on stdin and stdout: tools with which another agent builds apps, through the HTTP API.

use std::time::Duration;

use futures_util::TryStreamExt;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{CallToolResult, ProgressNotificationParam};
use rmcp::service::RequestContext;
use rmcp::{RoleServer, ServerHandler, ServiceExt, schemars, tool, tool_handler, tool_router};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::client::{Client, ClientError};
use crate::limits;
use crate::protocol::ids::RunId;
use crate::protocol::log::{Body, Status};
use crate::protocol::projects::Project;
use crate::protocol::runs::Run;
use crate::protocol::text::{excerpt, root_cause, tail};

/// Clients commonly give up on a call after a minute.
const USUAL_WAIT_SECONDS: u64 = 50;

#[derive(Clone)]
struct Tools(Client);

/// The error is words for the agent that called.
type Answer = Result<CallToolResult, String>;

#[derive(Deserialize, schemars::JsonSchema)]
struct Search {
    /// Only those whose name holds this text.
    query: Option<String>,
}

#[derive(Deserialize, schemars::JsonSchema)]
struct Creation {
    /// If left out, the first message chooses.
    name: Option<String>,
    /// `vite-react`, `nextjs` or `vanilla`. If left out, the first message chooses.
    template: Option<String>,
}

#[derive(Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Message {
    project_id: String,
    /// What to build or change, in plain words.
    content: String,
    /// One of the server's models, if not its default.
    model: Option<String>,
    /// The most that the run may spend, in dollars.
    budget_usd: Option<f64>,
}

#[derive(Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Wait {
    run_id: String,
    /// 50 if left out.
    #[schemars(range(max = limits::MCP_WAIT_SECONDS))]
    timeout_seconds: Option<u64>,
}

#[derive(Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
struct OneRun {
    run_id: String,
}

#[derive(Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Version {
    project_id: String,
    /// The latest if left out.
    version: Option<i64>,
}

#[derive(Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Reading {
    #[serde(flatten)]
    of: Version,
    /// Such as `src/App.tsx`.
    path: String,
    /// How many characters to pass over, for a file that was cut.
    offset: Option<usize>,
}

#[derive(Deserialize, schemars::JsonSchema)]
struct Publication {
    #[serde(flatten)]
    of: Version,
    /// The first part of the site's address: 3 to 63 characters of a-z, 0-9 and inner hyphens.
    name: Option<String>,
    /// Who may open the site: `project`, `members` or `public`. If left out, that stays as it is: at first, members.
    audience: Option<String>,
    /// Set it only after the user has agreed to what an `opens_data` error describes.
    #[serde(default, rename = "confirmAccess")]
    confirm_access: bool,
}

/// Returns when the other agent closes stdin.
pub async fn serve(client: Client) -> Result<(), String> {
    let running = Tools(client)
        .serve(rmcp::transport::stdio())
        .await
        .map_err(|error| root_cause(&error))?;
    running
        .waiting()
        .await
        .map(drop)
        .map_err(|error| root_cause(&error))
}

#[tool_handler(
    name = "appkiln",
    instructions = "appkiln builds web apps from plain words. Call create_project, then send_message, then wait_for_run, \
    which gives the preview's URL. Further messages change the same app. publish puts it at a lasting address."
)]
impl ServerHandler for Tools {}

#[tool_router]
impl Tools {
    #[tool(
        description = "List the user's 50 newest projects.",
        annotations(read_only_hint = true)
    )]
    async fn list_projects(&self, Parameters(Search { query }): Parameters<Search>) -> Answer {
        let filter = [("q", query.as_deref().unwrap_or_default())];
        let (items, more) = self
            .0
            .list_where::<Project>(&["projects"], &filter, limits::LIST_PAGE)
            .await?;
        answer(json!({"projects": Vec::from_iter(items.iter().map(brief_project)), "more": more}))
    }

    #[tool(
        description = "Make an empty project. send_message then builds its app.",
        annotations(destructive_hint = false)
    )]
    async fn create_project(
        &self,
        Parameters(Creation { name, template }): Parameters<Creation>,
    ) -> Answer {
        answer(brief_project(
            &self
                .0
                .post(&["projects"], &json!({"name": name, "template": template}))
                .await?,
        ))
    }

    #[tool(
        description = "Ask the builder to write or change a project's app. This spends money, and starts a run: call wait_for_run next.",
        annotations(destructive_hint = false)
    )]
    async fn send_message(&self, Parameters(message): Parameters<Message>) -> Answer {
        let body = json!({"content": message.content, "model": message.model, "budgetUsd": message.budget_usd});
        answer(
            self.brief_run(
                &self
                    .0
                    .post(&["projects", &message.project_id, "messages"], &body)
                    .await?,
            ),
        )
    }

    #[tool(
        description = "Wait until a run ends or needs a person's approval, and give its outcome, the builder's reply and the app's URLs. \
        If its status is still queued or running, call this again.",
        annotations(read_only_hint = true)
    )]
    async fn wait_for_run(
        &self,
        Parameters(wait): Parameters<Wait>,
        call: RequestContext<RoleServer>,
    ) -> Answer {
        let id = RunId::from(wait.run_id);
        let mut reply = String::new();
        let time = Duration::from_secs(
            wait.timeout_seconds
                .unwrap_or(USUAL_WAIT_SECONDS)
                .min(limits::MCP_WAIT_SECONDS),
        );
        let following = tokio::time::timeout(time, self.follow(&id, &mut reply, &call));
        call.ct
            .run_until_cancelled(following)
            .await
            .and_then(Result::ok)
            .transpose()?;
        let run: Run = self.0.get(&["runs", id.as_str()]).await?;
        let mut outcome = self.brief_run(&run);
        outcome["reply"] = tail(reply.trim(), limits::RESULT_CHARS).into();

        if let Some(project) = &run.project_id {
            outcome["project"] = brief_project(&self.0.get(&["projects", project.as_str()]).await?);
        }

        answer(outcome)
    }

    #[tool(
        description = "Stop a run. The preview stays as it was.",
        annotations(idempotent_hint = true)
    )]
    async fn cancel_run(&self, Parameters(OneRun { run_id }): Parameters<OneRun>) -> Answer {
        answer(self.brief_run(&self.0.post(&["runs", &run_id, "cancel"], &()).await?))
    }

    #[tool(
        description = "List a project's source files, with their sizes in bytes.",
        annotations(read_only_hint = true)
    )]
    async fn list_files(&self, Parameters(of): Parameters<Version>) -> Answer {
        let listed = self
            .0
            .download(
                &["projects", &of.project_id, "files"],
                &[("version", of.version)],
            )
            .await?;
        let listed: Value = serde_json::from_slice(&listed).map_err(|error| error.to_string())?;
        let files = listed["items"].as_array().into_iter().flatten();

        answer(
            json!({"files": Vec::from_iter(files.map(|file| json!({"path": file["path"], "size": file["size"]})))}),
        )
    }

    #[tool(
        description = "Read one of a project's text files.",
        annotations(read_only_hint = true)
    )]
    async fn read_file(
        &self,
        Parameters(Reading { of, path, offset }): Parameters<Reading>,
    ) -> Result<String, String> {
        let path = crate::protocol::projects::ProjectPath::new(&path)
            .map_err(|fault| format!("The path is not valid: {fault}"))?;
        let route = Vec::from_iter(
            ["projects", &of.project_id, "files"]
                .into_iter()
                .chain(path.as_str().split('/')),
        );
        let bytes = self.0.download(&route, &[("version", of.version)]).await?;
        let text = std::str::from_utf8(&bytes)
            .map_err(|_| format!("{path} is no text. It has {} bytes.", bytes.len()))?;

        Ok(excerpt(
            &String::from_iter(text.chars().skip(offset.unwrap_or(0))),
            limits::RESULT_CHARS,
        ))
    }

    #[tool(
        description = "Build a version for production and move the project's site to it. This starts a run: wait_for_run gives the siteUrl."
    )]
    async fn publish(
        &self,
        Parameters(Publication {
            of,
            name,
            audience,
            confirm_access,
        }): Parameters<Publication>,
    ) -> Answer {
        let body = json!({"version": of.version, "name": name, "audience": audience, "confirmAccess": confirm_access});
        answer(
            self.brief_run(
                &self
                    .0
                    .post(&["projects", &of.project_id, "publish"], &body)
                    .await?,
            ),
        )
    }
}

impl Tools {
    async fn follow(
        &self,
        id: &RunId,
        reply: &mut String,
        call: &RequestContext<RoleServer>,
    ) -> Result<(), ClientError> {
        let mut events = std::pin::pin!(self.0.follow(id));
        let mut told = 0.0;

        while let Some(received) = events.try_next().await? {
            match received.event.map(|event| event.body) {
                Some(Body::Text { text }) => reply.push_str(&text),
                // Only the last turn's words are the reply.
                Some(Body::Step(step)) if step.id.starts_with("turn") && step.state.is_open() => {
                    reply.clear()
                }
                Some(Body::Progress { text }) => {
                    told += 1.0;
                    if let Some(token) = call.meta.get_progress_token() {
                        let news = ProgressNotificationParam::new(token, told).with_message(text);
                        let _ = call.peer.notify_progress(news).await;
                    }
                }
                // The log is read from its start, so this wait may be over.
                Some(Body::Status(change))
                    if change.status == Status::Waiting
                        && self.0.get::<Run>(&["runs", id.as_str()]).await?.status
                            == Status::Waiting =>
                {
                    break;
                }
                _ => {}
            }
        }

        Ok(())
    }

    /// There is no tool that approves a quote: a person does, on the run's page.
    fn brief_run(&self, run: &Run) -> Value {
        json!({
            "runId": run.id, "status": run.status, "reason": run.reason, "error": run.error, "progress": run.progress,
            "problems": run.report.as_ref().map(|report| &report.problems), "costMicros": run.usage.cost_micros,
            "needsApproval": run.quote, "pageUrl": self.0.page(&run.id),
        })
    }
}

fn brief_project(project: &Project) -> Value {
    let Project {
        id,
        name,
        template,
        version,
        preview_url,
        site_url,
        ..
    } = project;
    json!({"projectId": id, "name": name, "template": template, "version": version, "previewUrl": preview_url, "siteUrl": site_url})
}

fn answer(value: Value) -> Answer {
    Ok(CallToolResult::structured(value))
}

impl From<ClientError> for String {
    fn from(error: ClientError) -> Self {
        error.to_string()
    }
}
