//! `appkiln mcp`, driven by the official SDK.

use crate::support::*;

/// An MCP client that is connected to `appkiln mcp`.
struct Agent(Script);

impl Agent {
    fn of(kiln: &Kiln) -> Self {
        let mut command = outside_client(&kiln.home, "mcp.mjs", &[env!("CARGO_BIN_EXE_appkiln")]);
        command
            .env("APPKILN_URL", format!("http://{}", kiln.address))
            .env("APPKILN_TOKEN", &kiln.token);
        Self(Script::start(&mut command))
    }

    /// Calls a tool, and returns its whole result.
    async fn ask(&mut self, name: &str, arguments: Value) -> Value {
        self.0
            .ask(json!({"name": name, "arguments": arguments}))
            .await
    }

    /// Calls a tool that must succeed, and returns its structured content.
    async fn call(&mut self, name: &str, arguments: Value) -> Value {
        let result = self.ask(name, arguments).await;
        assert_ne!(result["isError"], true, "{result}");
        result["structuredContent"].clone()
    }

    /// Calls a tool that must fail, and returns its message.
    async fn refusal(&mut self, name: &str, arguments: Value) -> String {
        let result = self.ask(name, arguments).await;
        assert_eq!(result["isError"], true, "{result}");
        text(&result["content"][0]["text"]).to_owned()
    }
}

#[tokio::test]
async fn another_agent_creates_builds_waits_reads_and_publishes() {
    let source = "<!doctype html><h1>Café</h1>\n";
    let kiln = Kiln::without_browser(
        "",
        [Reply::text(format!("Here it is.\n{}", file("index.html", source))).held()],
    )
    .await;
    let mut agent = Agent::of(&kiln);
    let tools = agent.0.ask(json!({})).await["tools"].clone();
    assert!(
        tools
            .as_array()
            .unwrap()
            .iter()
            .all(|tool| tool["description"].is_string()),
        "{tools}"
    );

    let arguments = json!({"name": "Café", "template": "vanilla"});
    let project = agent.call("create_project", arguments).await["projectId"].clone();
    let arguments = json!({"projectId": project, "content": "A page", "files": [{"name": "a.txt", "text": "Très bien"}]});
    let run = agent.call("send_message", arguments).await["runId"].clone();

    until("the model is asked", || kiln.model.calls() == 1).await;
    assert_has(&kiln.model.sent(0), "> Très bien");
    let arguments = json!({"runId": run, "timeoutSeconds": 0});
    assert_eq!(
        agent.call("wait_for_run", arguments).await["status"],
        "running"
    );

    let arguments = json!({"projectId": project, "content": "More"});
    assert_has(
        &agent.refusal("send_message", arguments).await,
        "active run",
    );

    kiln.model.release();
    let waited = agent.ask("wait_for_run", json!({"runId": run})).await;
    let outcome = &waited["structuredContent"];
    assert_eq!(text(&outcome["status"]), "succeeded");
    assert_eq!(text(&outcome["reply"]), "Here it is.");
    assert_has(&waited["progress"].to_string(), "Checking the app");
    assert_has(
        &kiln.visit(text(&outcome["project"]["previewUrl"])).await,
        "Café",
    );

    let files = agent
        .call("list_files", json!({"projectId": project}))
        .await;
    assert!(
        files["files"]
            .as_array()
            .unwrap()
            .contains(&json!({"path": "index.html", "size": source.len()}))
    );

    let read = agent
        .ask(
            "read_file",
            json!({"projectId": project, "path": "index.html", "offset": 15}),
        )
        .await;
    assert_eq!(read["content"][0]["text"], source[15..]);

    for (tool, arguments, message) in [
        (
            "read_file",
            json!({"projectId": project, "path": "../../tokens"}),
            "`..`",
        ),
        ("read_file", json!({"projectId": project}), "path"),
        ("wait_for_run", json!({"runId": "run_none"}), "no such run"),
    ] {
        assert_has(&agent.refusal(tool, arguments).await, message);
    }

    let publishing = agent
        .call(
            "publish",
            json!({"projectId": project, "name": "cafe", "audience": "public"}),
        )
        .await;

    let site = agent
        .call("wait_for_run", json!({"runId": publishing["runId"]}))
        .await["project"]["siteUrl"]
        .clone();
    assert_has(&kiln.visit(text(&site)).await, "Café");
    assert_eq!(
        agent.call("list_projects", json!({"query": "Caf"})).await["projects"][0]["siteUrl"],
        site
    );
    assert!(agent.0.end().await);
}

#[tokio::test]
async fn another_agent_must_say_how_a_site_starts_and_is_told_who_sees_what() {
    let kiln = Kiln::without_browser("", []).await;
    let rules = json!({"claims": {"read": ["creator", "role:finance"]}});
    let (project, preview) = kiln.project_with_rules(rules).await;
    let visitor = kiln.owner().enter(&preview).await;
    visitor.create("claims", json!({"what": "Taxi"})).await;
    let mut agent = Agent::of(&kiln);

    let refusal = agent
        .refusal("publish", json!({"projectId": project}))
        .await;
    assert_has(&refusal, "Ask the user whether the site starts empty");

    let arguments = json!({"projectId": project, "data": "preview"});
    let started = agent.call("publish", arguments).await;
    assert_eq!(started["plan"]["unheldRoles"], json!(["finance"]));
    assert_has(
        &started["plan"]["access"].to_string(),
        "People see their own claims.",
    );

    agent
        .call("wait_for_run", json!({"runId": started["runId"]}))
        .await;
    let claims = kiln
        .get(&format!("/projects/{project}/data/site/claims"))
        .await;
    assert_eq!(each(&claims, "what"), ["Taxi"]);
}

#[tokio::test]
async fn a_wait_ends_at_a_quote_which_only_a_person_decides() {
    let kiln = Kiln::without_browser(CREDITS, [page("Never")]).await;
    kiln.admin().await.grant(5.0).await;
    let mut agent = Agent::of(&kiln);
    let project = kiln.project("vanilla").await;

    let message = json!({"projectId": project, "content": "A page", "budgetUsd": 0.001});
    let run = json!({"runId": agent.call("send_message", message).await["runId"]});
    let outcome = agent.call("wait_for_run", run.clone()).await;

    assert_eq!(text(&outcome["status"]), "waiting");
    assert_eq!(text(&outcome["needsApproval"]["state"]), "pending");
    assert_eq!(agent.call("cancel_run", run).await["status"], "cancelled");
}
