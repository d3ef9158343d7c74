//! What a model may do to a project, and what it is told.

use crate::support::*;

fn command(line: &str) -> String {
    format!("<command>{line}</command>")
}

#[tokio::test]
async fn a_follow_up_sees_the_conversation_and_the_files_and_makes_the_next_version() {
    let edit = "<edit path=\"index.html\"><find>One</find><replace>Two</replace></edit>";
    let kiln = Kiln::start([
        Reply::text(file("index.html", "<h1>One</h1>\n") + "I made a heading."),
        Reply::text(edit),
        Reply::text("It says Two."),
    ])
    .await;
    let project = kiln.project("vanilla").await;
    let first = kiln
        .ask_with(&project, json!({"content": "A heading"}))
        .await;
    let second = kiln
        .ask_with(&project, json!({"content": "Count up"}))
        .await;

    for part in [
        "User: A heading",
        "You: I made a heading.",
        "<h1>One</h1>",
        "Count up",
    ] {
        assert_has(&kiln.model.told(1), part);
    }
    assert_eq!(
        (second.preview(), &*kiln.visit(first.preview()).await),
        (first.preview(), "<h1>Two</h1>\n")
    );
    assert_eq!(
        kiln.source(&project, "index.html?version=1").await.unwrap(),
        "<h1>One</h1>\n"
    );

    kiln.ask_with(&project, json!({"content": "What does it say?"}))
        .await
        .ended("succeeded", "no_changes");
    assert_eq!(
        kiln.get(&format!("/projects/{project}")).await["version"],
        2
    );
}

#[tokio::test]
async fn a_path_that_leaves_the_project_is_refused_and_giving_up_is_not_success() {
    let escapes = file("../a.txt", "x")
        + &file("/tmp/a.txt", "x")
        + "<read path=\"../../secret-key\"/><delete path=\"..\"/>";
    let kiln = Kiln::start([Reply::text(escapes), Reply::text("All done!")]).await;
    let log = kiln
        .ask(&kiln.project("vanilla").await)
        .await
        .ended("failed", "edit_refused");
    assert_eq!(
        (log.codes(), log.of("file").len()),
        (vec!["bad_path"; 3], 0)
    );
    assert_eq!(
        kiln.model
            .told(1)
            .matches("could leave the project")
            .count(),
        3
    );
    assert_has(&kiln.model.told(1), "absolute");
}

#[tokio::test]
async fn a_kept_draft_that_the_model_undoes_is_gone() {
    let undo = Reply::text("<delete path=\"a.txt\"/>");
    let kiln = Kiln::start([
        Reply::text(file("a.txt", "a") + "<file path=\"b.txt\">b").length(),
        Reply::text("Oh."),
        undo,
        page("Clean"),
    ])
    .await;
    let project = kiln.project("vanilla").await;
    kiln.ask(&project).await.ended("failed", "output_limit");
    kiln.ask(&project).await.ended("succeeded", "no_changes");
    kiln.ask(&project).await.ended("succeeded", "built");
    assert_eq!(kiln.source(&project, "a.txt").await, None);
}

#[tokio::test]
async fn an_edit_that_does_not_fit_goes_back_with_the_nearest_lines() {
    let edit = |find: &str| {
        Reply::text(format!(
            "<edit path=\"style.css\"><find>{find}</find><replace>margin: 1em;</replace></edit>"
        ))
    };
    let kiln = Kiln::start([edit("margin: 0px;"), edit("margin: 0;")]).await;
    let project = kiln.project("vanilla").await;
    kiln.ask(&project).await.ended("succeeded", "built");
    assert_has(&kiln.model.told(1), "2:   margin: 0;");
    assert_has(
        &kiln.source(&project, "style.css").await.unwrap(),
        "  margin: 1em;\n",
    );
}

#[tokio::test]
async fn what_a_command_changes_enters_the_draft_but_no_link_does() {
    let links = "node -e 'fs.symlinkSync(`/proc/self/environ`, `leak.txt`); fs.symlinkSync(`/tmp`, `out`); fs.writeFileSync(`b.bin`, Buffer.from([255]))'";
    let first = [
        command("mkdir css"),
        command("mv style.css css/"),
        command(links),
        "<read path=\"leak.txt\"/>".into(),
    ]
    .concat();

    let second = file("out/a.txt", "inside")
        + &file("index.html", "<h1>Moved</h1>")
        + &command("node -p 'fs.existsSync(`/tmp/a.txt`) + fs.readFileSync(`out/a.txt`)'");
    let kiln = Kiln::start([
        Reply::text(first),
        Reply::text(second),
        Reply::text("Done."),
    ])
    .await;
    let project = kiln.project("vanilla").await;
    let log = kiln.ask(&project).await.ended("succeeded", "built");

    let files = kiln.get(&format!("/projects/{project}/files")).await;
    let paths: Vec<_> = files["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(|entry| text(&entry["path"]))
        .collect();
    assert_eq!(
        paths,
        [
            "b.bin",
            "collections.js",
            "css/style.css",
            "index.html",
            "out/a.txt",
            "script.js"
        ]
    );
    assert_eq!(
        (log.file_states("style.css"), log.codes()),
        (vec!["deleted"], vec!["file_skipped"; 2])
    );
    assert_has(&kiln.model.told(1), "There is no such file");
    assert_has(&kiln.model.told(2), "falseinside");
}

#[tokio::test]
async fn a_command_that_is_refused_fails_or_hangs_is_an_answer_and_the_run_goes_on() {
    let commands = [
        "curl example.com",
        "cat /etc/passwd",
        "node -e 'fs.writeFileSync(`late.txt`, ``); for (;;);'",
        "ls late.txt",
    ]
    .map(command);

    let kiln = Kiln::with(
        "[sandbox]\ncommand_seconds = 3",
        [Reply::text(commands.concat()), page("Fine")],
    )
    .await;
    let log = kiln
        .ask(&kiln.project("vanilla").await)
        .await
        .ended("succeeded", "built");

    for part in [
        "`curl` is not allowed",
        "outside the project",
        "stopped after 3 seconds",
        "No such file",
        "[exit code 2]",
    ] {
        assert_has(&kiln.model.told(1), part);
    }
    assert_eq!(
        log.of("tool")
            .iter()
            .filter_map(|tool| tool["exitCode"].as_i64())
            .collect::<Vec<_>>(),
        [2]
    );
}

#[tokio::test]
async fn a_sandbox_is_started_on_demand_used_again_and_reaped() {
    // An empty folder is no file of the project, and so lasts as long as the sandbox.
    let mark = command(
        "node -e 'fs.mkdtempSync(`mark`); console.log(fs.readdirSync(`.`).filter(name => name.startsWith(`mark`)).fill(`x`).join(``))'",
    );
    let script = [
        Reply::text(mark.repeat(2)),
        Reply::text("Seen."),
        Reply::text(&mark),
        Reply::text("Seen."),
        Reply::text(&mark),
        Reply::text("Seen."),
    ];
    let kiln = Kiln::with("[sandbox]\nidle_seconds = 4", script).await;
    let project = kiln.project("vanilla").await;
    let other = kiln.project("vanilla").await;
    assert_eq!(
        kiln.ask(&project).await.each("tool", "output"),
        ["x\n", "xx\n"]
    );
    assert_eq!(kiln.ask(&other).await.each("tool", "output"), ["x\n"]);

    until("the idle sandboxes end", || kiln.processes().is_empty()).await;
    assert_eq!(kiln.ask(&project).await.each("tool", "output"), ["x\n"]);
}

#[tokio::test]
async fn without_bubblewrap_no_code_runs_and_work_that_needs_none_goes_on() {
    let tools = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(which::which("node").unwrap(), tools.path().join("node")).unwrap();
    let kiln = Kiln::custom(
        "",
        [page("Plain"), Reply::text(command("node -p 1"))],
        |serve| {
            _ = serve
                .env("PATH", tools.path())
                .env("APPKILN_CHECKS__BROWSER", "false")
        },
    )
    .await;
    let project = kiln.project("vanilla").await;
    assert_eq!(
        kiln.ask(&project).await.ended("succeeded", "built").codes(),
        ["static_skipped"]
    );

    let log = kiln
        .ask(&project)
        .await
        .ended("failed", "sandbox_unavailable");
    assert_has(log.error(), "apt-get install bubblewrap");
    assert!(log.of("log").is_empty());

    let doctor = Home::finish(kiln.home.command(&["doctor"]).env("PATH", tools.path()), "").await;
    assert_eq!(doctor.code, 1);
    assert_has(
        &doctor.stdout,
        "✗ bubblewrap   not found. Run `sudo apt-get install bubblewrap`",
    );
}

#[tokio::test]
async fn running_into_a_limit_fails_the_run_and_moves_no_preview() {
    let search = |count| Reply::text(file("a.txt", "a") + &"<search>a</search>".repeat(count));
    let kiln = Kiln::with(
        "[limits]\nturns_per_run = 3",
        [
            search(13),
            search(12),
            search(12),
            search(1),
            search(1),
            search(1),
            search(1),
        ],
    )
    .await;
    let project = kiln.project("vanilla").await;

    for (reason, setting, searches) in [
        ("tool_limit", "tool_calls_per_turn", 12),
        ("tool_limit", "tool_calls_per_run", 24),
        ("turn_limit", "turns_per_run", 3),
    ] {
        let log = kiln.ask(&project).await.ended("failed", reason);
        assert_has(log.error(), setting);
        assert_eq!(
            log.each("tool", "name")
                .iter()
                .filter(|name| **name == "search")
                .count(),
            searches
        );
    }
    assert_eq!(
        kiln.get(&format!("/projects/{project}")).await["previewUrl"],
        Value::Null
    );
}

#[tokio::test]
async fn a_small_models_slips_are_mended_by_rule_or_by_one_more_turn() {
    let document = "<!DOCTYPE html>\n<html><h1>Bare</h1></html>";
    let in_chat = Reply::text(format!("Here you go:\n```js\n{}```", "go()\n".repeat(6)));
    let encoded = "<boltArtifact><boltAction type=\"file\" filePath=\"index.html\">&lt;h1&gt;Encoded&lt;/h1&gt;</boltAction></boltArtifact>";
    let kiln = Kiln::start([
        in_chat,
        Reply::text(document),
        Reply::text("<file path=\"index.html\">\n<h1>Open</h1></html>"),
        Reply::text(encoded),
    ])
    .await;
    let project = kiln.project("vanilla").await;

    for page in [
        &format!("{document}\n"),
        "<h1>Open</h1></html>\n",
        "<h1>Encoded</h1>",
    ] {
        let log = kiln.ask(&project).await;
        assert_eq!(
            (
                &*kiln.visit(log.preview()).await,
                &*log.file_text("index.html")
            ),
            (page, page)
        );
    }
    assert_has(&kiln.model.told(1), "Code in the chat is not saved");
}
