//! Outside agents that build a project in the sandbox.

use rustix::process::Signal;

use crate::support::*;

/// Returns the settings of a builder named `script`, which runs `source` with `sh` or `node`.
fn script_builder(program: &str, source: &str) -> String {
    let flag = if program == "sh" { "-c" } else { "-e" };
    let source = json!(source);

    format!("[builders.script]\ncommand = ['{program}', '{flag}', {source}]\n")
}

/// Returns the settings of a builder that runs a real agent from the test packages.
fn installed_builder(agent: &str, model: &str) -> String {
    let packages = outside_packages().display().to_string();
    format!(
        "[builders.{agent}]\n\
         command = ['{packages}/.bin/{agent}']\n\
         mounts = ['{packages}']\n\
         model = '{model}'"
    )
}

/// Creates a project that uses `builder`, and returns its id.
async fn project_with_builder(kiln: &Kiln, builder: &str, template: &str) -> String {
    let (status, project) = kiln
        .post(
            "/projects",
            json!({"name": "App", "template": template, "builder": builder}),
        )
        .await;
    assert_eq!(status, 201, "{project}");

    text(&project["id"]).to_owned()
}

#[tokio::test]
async fn the_real_codex_edits_an_app_through_to_a_new_preview_with_the_key_out_of_its_reach() {
    let kiln = Kiln::with(
        &installed_builder("codex", "responses"),
        [Reply::text(app("", "<h1>Before</h1>"))],
    )
    .await;
    let project = kiln.public_project("vite-react").await;

    let preview = kiln.ask(&project).await.preview().to_owned();
    assert_has(&render(&preview).await, "Before");

    // The pattern is split, so that the search does not find itself.
    let search = format!(
        "env; cat /proc/*/environ /proc/*/cmdline; \
         grep -rsa 'made-up-[k]ey' /app /tmp /run /etc /home; ls {home} || echo NO HOME; \
         node -e 'fetch(\"{provider}\").catch(() => console.log(\"NO\", \"PROVIDER\"))'",
        home = kiln.home.path("").display(),
        provider = kiln.model.url
    );

    kiln.model.add([
        Reply::text("Looking.").call(
            "exec_command",
            json!({"cmd": search, "max_output_tokens": 50_000}),
        ),
        Reply::text("Editing.").call(
            "exec_command",
            json!({"cmd": "sed -i s/Before/After/ src/App.tsx && npm run build"}),
        ),
        Reply::text("The heading is changed."),
    ]);

    kiln.cli(&format!("projects builder {project} codex"))
        .await
        .ok();

    let log = kiln
        .ask_with(&project, json!({"content": "Change the heading"}))
        .await;
    assert_has(&render(log.preview()).await, ">After</h1>");

    let run = kiln.newest().await.0;
    let last_request = kiln.model.sent(3);

    for part in [
        "Change the heading",
        "OPENAI_API_KEY=crt1.",
        "NO HOME\\n",
        "NO PROVIDER",
        "built in",
    ] {
        assert_has(&last_request, part);
    }

    assert!(!last_request.contains("made-up-key"));
    assert_eq!(
        kiln.model.request(3).0["authorization"],
        "Bearer made-up-key"
    );
    assert_eq!(text(&run["kind"]), "builder");
    assert_eq!(spent(&run), json!([240, 30, 60, 0, 3 * REPLY_COST]));
    assert_eq!(
        token_counts(&kiln.receipt(text(&run["id"])).await["agentUsage"]),
        [240, 30, 60, 0]
    );

    let progress = log.each("progress", "text");
    let position_of = |prefix: &str| {
        progress
            .iter()
            .position(|line| line.starts_with(prefix))
            .unwrap_or_else(|| panic!("{prefix} in {progress:?}"))
    };
    assert!(
        ["Preparing", "Editing.", "Check"]
            .map(position_of)
            .is_sorted()
    );

    let changes = kiln
        .get(&format!("/runs/{}/changes", text(&run["id"])))
        .await;
    assert_eq!(each(&changes, "path"), ["src/App.tsx"]);
}

#[tokio::test]
async fn any_command_can_build_and_a_failed_check_goes_back_to_it() {
    let agent = "
        const { env } = process
        const fs = require('fs')
        const brief = fs.readFileSync(0, 'utf8')
        const post = (url, body) => fetch(url, { method: 'POST', body: JSON.stringify(body) })
        const sendEvent = (run, event) =>
          post(`${env.APPKILN_URL}/rt/runs/${run}/events`, { events: [event] })

        async function main() {
          const completion = await post(env.OPENAI_BASE_URL + '/chat/completions', {
            model: env.APPKILN_MODEL,
            stream: true,
            messages: [{ role: 'user', content: brief }],
          })
          await completion.text()

          const responses = await Promise.all([
            sendEvent(env.APPKILN_RUN, { type: 'progress', text: 'My own line' }),
            sendEvent(env.APPKILN_RUN, { type: 'status', status: 'succeeded' }),
            sendEvent('other', { type: 'x' }),
            post(env.APPKILN_URL + '/llm/other/v1/messages', {}),
            fetch(env.APPKILN_URL + '/api/v1/projects'),
          ])
          console.log('statuses', ...responses.map((response) => response.status))

          const isRepair = brief.includes('fails its checks')
          const page = isRepair ? '<h1>Fixed</h1>' : '<h1>Hi</h1><script>let = (</script>'
          fs.writeFileSync('index.html', page)
        }
        main()";
    let replies = [Reply::text("Hm"), Reply::text("Hm")];
    let kiln = Kiln::with(&script_builder("node", agent), replies).await;
    assert_eq!(each(&kiln.get("/builders").await, "id"), ["script"]);

    let (_, body) = kiln
        .post("/projects", json!({"name": "App", "builder": "other"}))
        .await;
    assert_eq!(body["error"]["code"], "unknown_builder");

    let project = project_with_builder(&kiln, "script", "vanilla").await;

    let log = kiln
        .ask_with(&project, json!({"content": "$(touch x) \"quoted\""}))
        .await;
    assert_has(&kiln.visit(log.preview()).await, "Fixed");
    assert_has(&kiln.model.last_message(0), "$(touch x) \"quoted\"");
    assert_has(&kiln.model.last_message(1), "index.html:1");
    assert_has(
        &log.each("log", "text").concat(),
        "statuses 200 403 404 404 404",
    );
    assert!(log.each("progress", "text").contains(&"My own line"));
    assert_eq!(log.each("usage", "purpose"), ["work", "repair"]);
}

#[tokio::test]
async fn a_builder_that_fails_or_fixes_nothing_leaves_the_app_as_it_was() {
    let agent = "
        case $(sed -n '/# The request/,$p') in
          *crash*) echo Out of ideas >&2; exit 3;;
          *break*) echo '<script>(</script>' > index.html;;
        esac";
    let kiln = Kiln::without_browser(&script_builder("sh", agent), [page("Good")]).await;
    let project = project_with_builder(&kiln, "script", "vanilla").await;

    let preview = kiln
        .ask_with(&project, json!({"content": "Go", "builder": "built-in"}))
        .await
        .preview()
        .to_owned();
    kiln.ask_with(&project, json!({"content": "Rest"}))
        .await
        .ended("succeeded", "no_changes");

    let crashed = kiln
        .ask_with(&project, json!({"content": "crash"}))
        .await
        .ended("failed", "builder_failed");
    assert_has(crashed.error(), "Out of ideas");

    kiln.ask_with(&project, json!({"content": "break"}))
        .await
        .ended("failed", "no_progress");
    assert_has(&kiln.visit(&preview).await, "Good");
}

#[tokio::test]
async fn a_builder_starts_again_after_a_crash_stops_with_its_run_and_keeps_to_its_budget() {
    let agent = "
        const body = JSON.stringify({ model: 'scripted', stream: true })
        fetch(process.env.ANTHROPIC_BASE_URL + '/v1/messages', { method: 'POST', body })
          .then(async (response) => {
            await response.text()
            if (!response.ok) process.exit(1)
            require('fs').writeFileSync('index.html', '<h1>Made</h1>')
          })";
    let held = Reply::text("Hm").held();
    let mut kiln = Kiln::with(
        &(script_builder("node", agent) + "[worker]\nlease_seconds = 2"),
        [held.clone(), Reply::text("Hm"), held],
    )
    .await;
    let project = project_with_builder(&kiln, "script", "vanilla").await;

    let run = kiln.send(&project).await;
    until("the builder calls the model", || kiln.model.calls() == 1).await;
    kiln.restart(Signal::KILL).await;
    let log = kiln.follow(&run).await.log().await;
    assert_has(&kiln.visit(log.preview()).await, "Made");
    assert_eq!(kiln.settled(&run, 2).await.len(), 2);

    let run = kiln.send(&project).await;
    until("the builder calls the model", || kiln.model.calls() == 3).await;
    kiln.post(&format!("/runs/{run}/cancel"), json!({})).await;
    kiln.follow(&run)
        .await
        .log()
        .await
        .ended("cancelled", "cancelled");
    until("the call ends", || kiln.model.open_streams() == 0).await;

    let (_, run) = kiln
        .post(
            &format!("/projects/{project}/messages"),
            json!({"content": "Go", "budgetUsd": 0.0001}),
        )
        .await;
    kiln.decline(text(&run["id"]))
        .await
        .ended("failed", "budget_spent");
}

#[tokio::test]
async fn a_mount_that_would_show_the_servers_own_files_is_refused() {
    let home = Home::new();
    for mount in ["", "etc", ".local/share/appkiln/files"] {
        let builder = script_builder("sh", "true");
        let settings = format!("{builder}mounts = ['{}']", home.path(mount).display());
        home.write("etc/kiln.toml", &settings);

        let serve = [
            "serve",
            "--config",
            "etc/kiln.toml",
            "--listen",
            "127.0.0.1:0",
        ];
        assert_has(&home.run(&serve).await.stderr, "folder of its own");
    }
}

#[tokio::test]
async fn a_builder_that_ran_out_of_budget_goes_on_from_its_files_once_more_is_approved() {
    let agent = "
        require('fs').appendFileSync('starts.txt', 'x')
        const body = JSON.stringify({ model: 'scripted', stream: true })
        fetch(process.env.ANTHROPIC_BASE_URL + '/v1/messages', { method: 'POST', body })
          .then(async (response) => {
            await response.text()
            process.exit(response.ok ? 0 : 1)
          })";
    let settings = script_builder("node", agent) + CREDITS;
    let kiln = Kiln::without_browser(&settings, [Reply::text("Hm")]).await;
    kiln.admin().await.grant(1.0).await;
    let project = project_with_builder(&kiln, "script", "vanilla").await;

    let message = json!({"content": "Go", "budgetUsd": 0.0001});
    let (_, run) = kiln
        .post(&format!("/projects/{project}/messages"), message)
        .await;
    let run = text(&run["id"]);
    kiln.follow(run)
        .await
        .until(|event| event["status"] == "waiting")
        .await;
    kiln.cli(&format!("runs approve {run}")).await.ok();
    kiln.newest().await.1.preview();
    assert_eq!(kiln.source(&project, "starts.txt").await.unwrap(), "xx");
    assert_eq!(kiln.balance().await, 1_000_000 - REPLY_COST);
}

#[tokio::test]
async fn the_real_gemini_cli_builds_and_does_not_recite_its_instructions() {
    let write = Reply::text("Writing.").call(
        "write_file",
        json!({"file_path": "index.html", "content": "<h1>Made</h1>"}),
    );
    let kiln = Kiln::without_browser(
        &installed_builder("gemini", "gemini"),
        [write, Reply::text("Done.")],
    )
    .await;
    let project = project_with_builder(&kiln, "gemini", "vanilla").await;

    let log = kiln.ask(&project).await;

    assert_has(&kiln.visit(log.preview()).await, "Made");
    assert_eq!(log.each("text", "text").concat(), "Writing.\n\nDone.\n\n");
}
