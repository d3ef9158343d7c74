//! Outside agents that build a project in the sandbox.

use rustix::process::Signal;

use crate::support::*;

fn script(program: &str, script: &str) -> String {
    format!(
        "[builders.script]\ncommand = ['{program}', '-{}', {}]\n",
        if program == "sh" { 'c' } else { 'e' },
        json!(script)
    )
}

fn installed(agent: &str, model: &str) -> String {
    let packages = outside_packages().display().to_string();
    format!(
        "[builders.{agent}]\ncommand = ['{packages}/.bin/{agent}']\nmounts = ['{packages}']\nmodel = '{model}'"
    )
}

async fn built_by(kiln: &Kiln, builder: &str, template: &str) -> String {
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
        &installed("codex", "responses"),
        [Reply::text(app("", "<h1>Before</h1>"))],
    )
    .await;
    let project = kiln.public_project("vite-react").await;
    let preview = kiln.ask(&project).await.preview().to_owned();
    assert_has(&render(&preview).await, "Before");

    // The pattern is split, so that the search does not find itself.
    let search = format!(
        "env; cat /proc/*/environ /proc/*/cmdline; grep -rsa 'made-up-[k]ey' /app /tmp /run /etc /home; ls {home} || echo NO HOME; \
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

    Home::finish(
        &mut kiln.client(&["projects", "builder", &project, "codex"]),
        "",
    )
    .await
    .ok();

    let log = kiln
        .ask_with(&project, json!({"content": "Change the heading"}))
        .await;
    assert_has(&render(log.preview()).await, ">After</h1>");

    let run = kiln.newest().await.0;
    let seen = kiln.model.sent(3);

    for part in [
        "Change the heading",
        "OPENAI_API_KEY=crt1.",
        "NO HOME\\n",
        "NO PROVIDER",
        "built in",
    ] {
        assert_has(&seen, part);
    }
    assert!(
        !seen.contains("made-up-key")
            && kiln.model.request(3).0["authorization"] == "Bearer made-up-key"
    );
    assert_eq!(
        (text(&run["kind"]), spent(&run)),
        ("builder", json!([240, 30, 60, 0, 3 * REPLY_COST]))
    );
    assert_eq!(
        buckets(&kiln.receipt(text(&run["id"])).await["agentUsage"]),
        [240, 30, 60, 0]
    );

    let progress = log.each("progress", "text");
    let place = |line: &str| {
        progress
            .iter()
            .position(|said| said.starts_with(line))
            .unwrap_or_else(|| panic!("{line} in {progress:?}"))
    };
    assert!(["Preparing", "Editing.", "Check"].map(place).is_sorted());
    assert_eq!(
        each(
            &kiln
                .get(&format!("/runs/{}/changes", text(&run["id"])))
                .await,
            "path"
        ),
        ["src/App.tsx"]
    );
}

#[tokio::test]
async fn any_command_can_build_and_a_failed_check_goes_back_to_it() {
    let agent = "const { env } = process, fs = require('fs'), brief = fs.readFileSync(0, 'utf8')
        const post = (url, body) => fetch(url, { method: 'POST', body: JSON.stringify(body) })
        async function main() {
          await (await post(env.OPENAI_BASE_URL + '/chat/completions', { model: env.APPKILN_MODEL, stream: true, messages: [{ role: 'user', content: brief }] })).text()
          const events = (run, event) => post(`${env.APPKILN_URL}/rt/runs/${run}/events`, { events: [event] })
          const tries = [events(env.APPKILN_RUN, { type: 'progress', text: 'My own line' }), events(env.APPKILN_RUN, { type: 'status', status: 'succeeded' }),
            events('other', { type: 'x' }), post(env.APPKILN_URL + '/llm/other/v1/messages', {}), fetch(env.APPKILN_URL + '/api/v1/projects')]
          console.log('statuses', ...(await Promise.all(tries)).map((answer) => answer.status))
          fs.writeFileSync('index.html', brief.includes('fails its checks') ? '<h1>Mended</h1>' : '<h1>Hi</h1><script>let = (</script>')
        }
        main()";

    let kiln = Kiln::with(
        &script("node", agent),
        [Reply::text("Hm"), Reply::text("Hm")],
    )
    .await;
    assert_eq!(each(&kiln.get("/builders").await, "id"), ["script"]);
    assert_eq!(
        kiln.post("/projects", json!({"name": "App", "builder": "other"}))
            .await
            .1["error"]["code"],
        "unknown_builder"
    );

    let log = kiln
        .ask_with(
            &built_by(&kiln, "script", "vanilla").await,
            json!({"content": "$(touch x) \"quoted\""}),
        )
        .await;
    assert_has(&kiln.visit(log.preview()).await, "Mended");
    assert_has(&kiln.model.told(0), "$(touch x) \"quoted\"");
    assert_has(&kiln.model.told(1), "index.html:1");
    assert_has(
        &log.each("log", "text").concat(),
        "statuses 200 403 404 404 404",
    );
    assert!(log.each("progress", "text").contains(&"My own line"));
    assert_eq!(log.each("usage", "purpose"), ["work", "repair"]);
}

#[tokio::test]
async fn a_builder_that_fails_or_mends_nothing_leaves_the_app_as_it_was() {
    let agent = "case $(sed -n '/# The request/,$p') in *crash*) echo Out of ideas >&2; exit 3;; *break*) echo '<script>(</script>' > index.html;; esac";
    let kiln = Kiln::with(&script("sh", agent), [page("Good")]).await;
    let project = built_by(&kiln, "script", "vanilla").await;
    let preview = kiln
        .ask_with(&project, json!({"content": "Go", "builder": "built-in"}))
        .await
        .preview()
        .to_owned();
    kiln.ask_with(&project, json!({"content": "Rest"}))
        .await
        .ended("succeeded", "no_changes");
    assert_has(
        kiln.ask_with(&project, json!({"content": "crash"}))
            .await
            .ended("failed", "builder_failed")
            .error(),
        "Out of ideas",
    );

    kiln.ask_with(&project, json!({"content": "break"}))
        .await
        .ended("failed", "no_progress");
    assert_has(&kiln.visit(&preview).await, "Good");
}

#[tokio::test]
async fn a_builder_starts_again_after_a_crash_stops_with_its_run_and_keeps_to_its_budget() {
    let agent = "fetch(process.env.ANTHROPIC_BASE_URL + '/v1/messages', { method: 'POST', body: JSON.stringify({ model: 'scripted', stream: true }) })
        .then(async (answer) => { await answer.text(); answer.ok ? require('fs').writeFileSync('index.html', '<h1>Made</h1>') : process.exit(1) })";
    let held = Reply::text("Hm").held();
    let mut kiln = Kiln::with(
        &(script("node", agent) + "[worker]\nlease_seconds = 2"),
        [held.clone(), Reply::text("Hm"), held],
    )
    .await;
    let project = built_by(&kiln, "script", "vanilla").await;
    let run = kiln.send(&project).await;
    until("it calls", || kiln.model.calls() == 1).await;
    kiln.restart(Signal::KILL).await;
    assert_has(
        &kiln
            .visit(kiln.follow(&run).await.log().await.preview())
            .await,
        "Made",
    );
    assert_eq!(kiln.settled(&run, 2).await.len(), 2);

    let run = kiln.send(&project).await;
    until("it calls", || kiln.model.calls() == 3).await;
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
        home.write(
            "etc/kiln.toml",
            &format!(
                "{}mounts = ['{}']",
                script("sh", "true"),
                home.path(mount).display()
            ),
        );
        assert_has(
            &home
                .run(&[
                    "serve",
                    "--config",
                    "etc/kiln.toml",
                    "--listen",
                    "127.0.0.1:0",
                ])
                .await
                .stderr,
            "folder of its own",
        );
    }
}

#[tokio::test]
async fn a_builder_that_ran_out_of_budget_goes_on_from_its_files_once_more_is_approved() {
    let agent = "require('fs').appendFileSync('starts.txt', 'x')
        fetch(process.env.ANTHROPIC_BASE_URL + '/v1/messages', { method: 'POST', body: JSON.stringify({ model: 'scripted', stream: true }) })
        .then(async (answer) => { await answer.text(); process.exit(answer.ok ? 0 : 1) })";
    let kiln = Kiln::with(&(script("node", agent) + CREDITS), [Reply::text("Hm")]).await;
    kiln.admin().await.grant(1.0).await;
    let project = built_by(&kiln, "script", "vanilla").await;
    let run = kiln
        .post(
            &format!("/projects/{project}/messages"),
            json!({"content": "Go", "budgetUsd": 0.0001}),
        )
        .await
        .1;
    kiln.follow(text(&run["id"]))
        .await
        .until(|event| event["status"] == "waiting")
        .await;
    Home::finish(&mut kiln.client(&["runs", "approve", text(&run["id"])]), "")
        .await
        .ok();
    kiln.newest().await.1.preview();
    assert_eq!(
        (
            kiln.source(&project, "starts.txt").await.unwrap(),
            kiln.balance().await
        ),
        ("xx".into(), 1_000_000 - REPLY_COST)
    );
}

#[tokio::test]
async fn the_real_gemini_cli_builds_and_does_not_recite_its_instructions() {
    let write = Reply::text("Writing.").call(
        "write_file",
        json!({"file_path": "index.html", "content": "<h1>Made</h1>"}),
    );
    let kiln = Kiln::with(
        &installed("gemini", "gemini"),
        [write, Reply::text("Done.")],
    )
    .await;
    let log = kiln.ask(&built_by(&kiln, "gemini", "vanilla").await).await;
    assert_has(&kiln.visit(log.preview()).await, "Made");
    assert_eq!(log.each("text", "text").concat(), "Writing.\n\nDone.\n\n");
}
