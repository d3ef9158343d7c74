//! A Model Context Protocol server on stdin and stdout. Its tools let another agent build apps
//! through the HTTP API.
//!
//! The doc comments on the fields of the tools' arguments are shown to that agent.

use std::pin::pin;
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
use crate::protocol::api::Page;
use crate::protocol::ids::RunId;
use crate::protocol::log::{EventBody, Status};
use crate::protocol::projects::{FileEntry, Project, ProjectPath};
use crate::protocol::runs::{NewFile, Run};
use crate::protocol::sites::NewPublication;
use crate::protocol::text::{excerpt, root_cause, tail};

/// How long `wait_for_run` waits by default. Clients commonly give up on a call after a minute.
const DEFAULT_WAIT_SECONDS: u64 = 50;

#[derive(Clone)]
struct McpServer {
    client: Client,
}

/// A tool's result. An error is a message for the calling agent.
type ToolResult = Result<CallToolResult, String>;

#[derive(Deserialize, schemars::JsonSchema)]
struct ListProjectsArgs {
    /// Only those whose name holds this text.
    query: Option<String>,
}

#[derive(Deserialize, schemars::JsonSchema)]
struct CreateProjectArgs {
    /// If left out, the first message chooses.
    name: Option<String>,
    /// `vite-react`, `nextjs` or `vanilla`. If left out, the first message chooses.
    template: Option<String>,
}

#[derive(Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SendMessageArgs {
    project_id: String,
    /// What to build or change, in plain words.
    content: String,
    /// One of the server's models, if not its default.
    model: Option<String>,
    /// How hard the model thinks: `low`, `medium`, `high` or `max`.
    effort: Option<String>,
    /// The most that the run may spend, in dollars.
    budget_usd: Option<f64>,
    /// Up to five CSV, JSON or text files. The builder can load a table's rows into the app.
    files: Option<Vec<TextFile>>,
}

#[derive(Deserialize, schemars::JsonSchema)]
#[schemars(inline)]
struct TextFile {
    /// Such as `stock.csv`.
    name: String,
    text: String,
}

#[derive(Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
struct WaitForRunArgs {
    run_id: String,
    /// 50 if left out.
    #[schemars(range(max = limits::MCP_WAIT_SECONDS))]
    timeout_seconds: Option<u64>,
}

#[derive(Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
struct CancelRunArgs {
    run_id: String,
}

#[derive(Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
struct VersionArgs {
    project_id: String,
    /// The latest if left out.
    version: Option<i64>,
}

#[derive(Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ReadFileArgs {
    #[serde(flatten)]
    source: VersionArgs,
    /// Such as `src/App.tsx`.
    path: String,
    /// How many characters to skip, for a file that was cut short.
    offset: Option<usize>,
}

#[derive(Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
struct PublishArgs {
    #[serde(flatten)]
    source: VersionArgs,
    /// The first part of the site's address: 3 to 63 characters of a-z, 0-9 and inner hyphens.
    name: Option<String>,
    /// Who may open the site: `project`, `chosen`, `members` or `public`.
    /// If left out, that stays as it is: at first, members.
    audience: Option<String>,
    /// Set it only after the user has agreed to what an `opens_data` error describes.
    #[serde(default)]
    confirm_access: bool,
    /// Set it only after the user has agreed to what a `data_misfit` error describes.
    #[serde(default)]
    confirm_misfits: bool,
    /// What a site that was never published starts with: `empty`, or `preview` for a copy of the
    /// preview's data. If the preview has data, ask the user.
    data: Option<String>,
}

/// Serves the tools until the calling agent closes stdin.
pub async fn serve(client: Client) -> Result<(), String> {
    let service = McpServer { client }
        .serve(rmcp::transport::stdio())
        .await
        .map_err(|error| root_cause(&error))?;

    service
        .waiting()
        .await
        .map_err(|error| root_cause(&error))?;
    Ok(())
}

#[tool_handler(
    name = "appkiln",
    instructions = "appkiln builds web apps from plain words. Call create_project, then \
    send_message, then wait_for_run, which gives the preview's URL. Further messages change the \
    same app. publish puts it at a lasting address."
)]
impl ServerHandler for McpServer {}

#[tool_router]
impl McpServer {
    #[tool(
        description = "List the user's 50 newest projects.",
        annotations(read_only_hint = true)
    )]
    async fn list_projects(&self, Parameters(args): Parameters<ListProjectsArgs>) -> ToolResult {
        let query = [("q", args.query.as_deref().unwrap_or_default())];
        let listed = self
            .client
            .list::<Project>(&["projects"], &query, limits::LIST_PAGE)
            .await?;

        let projects: Vec<_> = listed.items.iter().map(summarize_project).collect();
        respond(json!({"projects": projects, "more": listed.has_more}))
    }

    #[tool(
        description = "Make an empty project. send_message then builds its app.",
        annotations(destructive_hint = false)
    )]
    async fn create_project(&self, Parameters(args): Parameters<CreateProjectArgs>) -> ToolResult {
        let body = json!({"name": args.name, "template": args.template});
        let project = self.client.post(&["projects"], &body).await?;

        respond(summarize_project(&project))
    }

    #[tool(
        description = "Ask the builder to write or change a project's app. This spends money, and \
        starts a run: call wait_for_run next.",
        annotations(destructive_hint = false)
    )]
    async fn send_message(&self, Parameters(args): Parameters<SendMessageArgs>) -> ToolResult {
        let route = ["projects", &args.project_id, "messages"];
        let files = args.files.iter().flatten();
        let files = files.map(|file| NewFile::from_bytes(&file.name, file.text.as_bytes()));
        let body = json!({
            "content": args.content,
            "model": args.model,
            "effort": args.effort,
            "budgetUsd": args.budget_usd,
            "files": files.collect::<Vec<_>>(),
        });

        let run = self.client.post(&route, &body).await?;
        respond(self.summarize_run(&run))
    }

    #[tool(
        description = "Wait until a run ends or needs a person's approval, and give its outcome, \
        the builder's reply and the app's URLs. If its status is still queued or running, call \
        this again.",
        annotations(read_only_hint = true)
    )]
    async fn wait_for_run(
        &self,
        Parameters(args): Parameters<WaitForRunArgs>,
        context: RequestContext<RoleServer>,
    ) -> ToolResult {
        let id = RunId::from(args.run_id);
        let seconds = args.timeout_seconds.unwrap_or(DEFAULT_WAIT_SECONDS);
        let timeout = Duration::from_secs(seconds.min(limits::MCP_WAIT_SECONDS));

        // After a timeout or a cancelled call, the run is reported as it is at that moment.
        let mut reply = String::new();
        let following = tokio::time::timeout(timeout, self.follow_run(&id, &mut reply, &context));
        if let Some(Ok(result)) = context.ct.run_until_cancelled(following).await {
            result?;
        }

        let run: Run = self.client.get(&["runs", id.as_str()]).await?;
        let mut summary = self.summarize_run(&run);
        summary["reply"] = tail(reply.trim(), limits::RESULT_CHARS).into();

        if let Some(project_id) = &run.project_id {
            let project = self.client.get(&["projects", project_id.as_str()]).await?;
            summary["project"] = summarize_project(&project);
        }
        respond(summary)
    }

    #[tool(
        description = "Stop a run. The preview stays as it was.",
        annotations(idempotent_hint = true)
    )]
    async fn cancel_run(&self, Parameters(args): Parameters<CancelRunArgs>) -> ToolResult {
        let route = ["runs", &args.run_id, "cancel"];
        let run = self.client.post(&route, &()).await?;

        respond(self.summarize_run(&run))
    }

    #[tool(
        description = "List a project's source files, with their sizes in bytes.",
        annotations(read_only_hint = true)
    )]
    async fn list_files(&self, Parameters(args): Parameters<VersionArgs>) -> ToolResult {
        let route = ["projects", &args.project_id, "files"];
        let query = [("version", args.version)];
        let body = self.client.download(&route, &query).await?;
        let page: Page<FileEntry> =
            serde_json::from_slice(&body).map_err(|error| error.to_string())?;

        let files: Vec<_> = page
            .items
            .iter()
            .map(|file| json!({"path": file.path, "size": file.size}))
            .collect();
        respond(json!({"files": files}))
    }

    #[tool(
        description = "Read one of a project's text files.",
        annotations(read_only_hint = true)
    )]
    async fn read_file(
        &self,
        Parameters(args): Parameters<ReadFileArgs>,
    ) -> Result<String, String> {
        let VersionArgs {
            project_id,
            version,
        } = args.source;
        let path = ProjectPath::new(&args.path)
            .map_err(|error| format!("The path is not valid: {error}"))?;

        let bytes = self
            .client
            .download_project_file(&project_id, &path, version)
            .await?;
        let Ok(text) = str::from_utf8(&bytes) else {
            return Err(format!("{path} is no text. It has {} bytes.", bytes.len()));
        };

        let rest: String = text.chars().skip(args.offset.unwrap_or(0)).collect();
        Ok(excerpt(&rest, limits::RESULT_CHARS))
    }

    #[tool(
        description = "Build a version for production and move the project's site to it. This \
        starts a run: wait_for_run gives the siteUrl. Tell the user what the result's plan says: \
        who sees what, and any role that nobody has."
    )]
    async fn publish(&self, Parameters(args): Parameters<PublishArgs>) -> ToolResult {
        let project = args.source.project_id.as_str();
        let request = json!({
            "version": args.source.version,
            "name": args.name,
            "audience": args.audience,
            "confirmAccess": args.confirm_access,
            "confirmMisfits": args.confirm_misfits,
            "data": args.data.as_deref().unwrap_or("empty"),
        });
        let mut request: NewPublication =
            serde_json::from_value(request).map_err(|error| error.to_string())?;

        let plan = self.client.publish_plan(project, &request).await?;
        if plan.offers_data() && args.data.is_none() {
            return Err(format!(
                "This is the site's first publication, and the preview has documents ({}). Ask \
                 the user whether the site starts empty or with a copy of them, and call again \
                 with `data` set to `empty` or `preview`.",
                plan.preview_documents
            ));
        }

        request.version = Some(plan.version);
        let route = ["projects", project, "publish"];
        let run = self.client.post(&route, &request).await?;

        let mut summary = self.summarize_run(&run);
        summary["plan"] = json!(plan);
        respond(summary)
    }
}

impl McpServer {
    /// Follows a run until it ends or waits for approval. Meanwhile it reports progress to the
    /// caller, and collects the text of the model's last turn in `reply`.
    async fn follow_run(
        &self,
        id: &RunId,
        reply: &mut String,
        context: &RequestContext<RoleServer>,
    ) -> Result<(), ClientError> {
        let mut events = pin!(self.client.follow_run(id));
        let mut progress_count = 0.0;

        while let Some(received) = events.try_next().await? {
            match received.into_body() {
                Some(EventBody::Text { text }) => reply.push_str(&text),
                Some(EventBody::Step(step))
                    if step.id.starts_with("turn") && step.state.is_open() =>
                {
                    reply.clear();
                }
                Some(EventBody::Progress { text }) => {
                    progress_count += 1.0;
                    if let Some(token) = context.meta.get_progress_token() {
                        let progress = ProgressNotificationParam::new(token, progress_count)
                            .with_message(text);
                        let _ = context.peer.notify_progress(progress).await;
                    }
                }
                Some(EventBody::Status(change)) if change.status == Status::Waiting => {
                    // The log is read from its start, so this wait may be over already.
                    let run: Run = self.client.get(&["runs", id.as_str()]).await?;
                    if run.status == Status::Waiting {
                        break;
                    }
                }
                _ => {}
            }
        }

        Ok(())
    }

    /// Returns what the calling agent is told about a run. It includes the run's page, because no
    /// tool approves a quote: a person does that there.
    fn summarize_run(&self, run: &Run) -> Value {
        json!({
            "runId": run.id,
            "status": run.status,
            "reason": run.reason,
            "error": run.error,
            "progress": run.progress,
            "problems": run.report.as_ref().map(|report| &report.problems),
            "costMicros": run.usage.cost_micros,
            "needsApproval": run.quote,
            "pageUrl": self.client.run_page_url(&run.id),
        })
    }
}

/// Returns what the calling agent is told about a project.
fn summarize_project(project: &Project) -> Value {
    json!({
        "projectId": project.id,
        "name": project.name,
        "template": project.template,
        "version": project.version,
        "previewUrl": project.preview_url,
        "siteUrl": project.site_url,
    })
}

fn respond(value: Value) -> ToolResult {
    Ok(CallToolResult::structured(value))
}

/// Lets a tool report a failed request with `?`.
impl From<ClientError> for String {
    fn from(error: ClientError) -> Self {
        error.to_string()
    }
}
