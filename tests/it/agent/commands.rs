//! The commands that a model runs, and the sandbox that they run in.

use crate::support::*;

/// Returns the tag with which a model runs a command.
fn command(line: &str) -> String {
    format!("<command>{line}</command>")
}

#[tokio::test]
async fn what_a_command_changes_enters_the_draft_but_no_link_does() {
    let links = "node -e 'fs.symlinkSync(`/proc/self/environ`, `leak.txt`); \
        fs.symlinkSync(`/tmp`, `out`); fs.writeFileSync(`b.bin`, Buffer.from([255]))'";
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
    let kiln = Kiln::without_browser(
        "",
        [
            Reply::text(first),
            Reply::text(second),
            Reply::text("Done."),
        ],
    )
    .await;
    let project = kiln.project("vanilla").await;

    let log = kiln.ask(&project).await.ended("succeeded", "built");

    let files = kiln.files(&project).await;
    let paths = each(&files, "path");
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
    assert_eq!(log.file_states("style.css"), ["deleted"]);
    assert_eq!(log.codes(), vec!["file_skipped"; 2]);
    assert_has(&kiln.model.last_message(1), "There is no such file");
    assert_has(&kiln.model.last_message(2), "falseinside");
}

#[tokio::test]
async fn a_command_that_is_refused_fails_or_hangs_is_reported_to_the_model_and_the_run_goes_on() {
    let commands = [
        "curl example.com",
        "cat /etc/passwd",
        "node -e 'fs.writeFileSync(`late.txt`, ``); setInterval(() => {}, 1000)'",
        "ls late.txt",
    ]
    .map(command);

    let kiln = Kiln::without_browser(
        "[sandbox]\ncommand_seconds = 3",
        [Reply::text(commands.concat()), page("Fine")],
    )
    .await;
    let project = kiln.project("vanilla").await;

    let log = kiln.ask(&project).await.ended("succeeded", "built");

    for part in [
        "`curl` is not allowed",
        "outside the project",
        "stopped after 3 seconds",
        "No such file",
        "[exit code 2]",
    ] {
        assert_has(&kiln.model.last_message(1), part);
    }

    let exit_codes: Vec<_> = log
        .of("tool")
        .iter()
        .filter_map(|tool| tool["exitCode"].as_i64())
        .collect();
    assert_eq!(exit_codes, [2]);
}

#[tokio::test]
async fn a_sandbox_is_started_on_demand_used_again_and_reaped() {
    // An empty folder is no file of the project, and so lasts as long as the sandbox.
    let mark = command(
        "node -e 'fs.mkdtempSync(`mark`); \
         console.log(fs.readdirSync(`.`).filter(name => \
         name.startsWith(`mark`)).fill(`x`).join(``))'",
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
    let replies = [page("Plain"), Reply::text(command("node -p 1"))];
    let kiln = Kiln::custom("", replies, |serve| {
        serve.env("PATH", tools.path());
        serve.env("APPKILN_CHECKS__BROWSER", "false");
    })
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
        "✗ bubblewrap   bubblewrap is not installed. Run `sudo apt-get install bubblewrap`",
    );
}
