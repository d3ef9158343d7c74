//! A server whose sandboxes are containers. `make test-containers` runs these on each client.

use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;

use crate::support::*;

/// A script that nothing inside its container will end: it stops the supervisor first.
const STUBBORN: &str = "process.kill(process.ppid, 'SIGSTOP')
require('child_process').spawnSync('sleep', [process.argv[2]])";

fn client() -> String {
    std::env::var("APPKILN_SANDBOX__ENGINE").expect("run `make test-containers`")
}

/// Returns the ids of the containers whose label names the server with this process id.
async fn containers_of(server: u32) -> Vec<String> {
    let run = async |args: &[&str]| {
        let output = tokio::process::Command::new(client()).args(args).output();
        String::from_utf8(output.await.unwrap().stdout).unwrap()
    };
    let label = "{{index .Config.Labels \"appkiln.server\"}}";

    let mut found = Vec::new();
    let listed = run(&["ps", "--all", "--quiet", "--filter", "label=appkiln.server"]).await;
    for id in listed.lines() {
        let owner = run(&["container", "inspect", "--format", label, id]).await;
        if owner.split('/').nth(2) == Some(&server.to_string()) {
            found.push(id.to_owned());
        }
    }
    found
}

async fn wait_until_no_containers(server: u32) {
    let look = async || containers_of(server).await;
    poll_until(look, Vec::is_empty).await;
}

/// A run of [`STUBBORN`] that is under way.
struct StubbornRun {
    id: String,
    /// The argument of its `sleep`, which no other process has.
    seconds: String,
}

impl StubbornRun {
    async fn start(kiln: &Kiln) -> Self {
        let seconds = format!("200.{}", kiln.server.id().unwrap());
        let reply =
            file("stay.cjs", STUBBORN) + &format!("<command>node stay.cjs {seconds}</command>");
        kiln.model.add([Reply::text(reply), page("After")]);

        let id = kiln.send(&kiln.project("vanilla").await).await;
        let run = Self { id, seconds };
        until("the command runs", || run.is_alive()).await;
        run
    }

    fn is_alive(&self) -> bool {
        let expected = format!("sleep\0{}\0", self.seconds);
        let mut processes = std::fs::read_dir("/proc").unwrap().flatten();
        processes.any(|process| {
            std::fs::read(process.path().join("cmdline"))
                .is_ok_and(|line| line == expected.as_bytes())
        })
    }
}

const PATIENT: &str = "[sandbox]\ncommand_seconds = 200";

#[tokio::test]
#[ignore = "needs a container engine"]
async fn a_prompt_reaches_its_preview_through_an_install_and_the_browser_with_no_node_on_the_host()
{
    // The cache is empty, so that the install is really done. A rootless engine must reach it.
    let cache = tempfile::tempdir().unwrap();
    std::fs::set_permissions(cache.path(), PermissionsExt::from_mode(0o755)).unwrap();
    let tools = tempfile::tempdir().unwrap();
    for name in [&client(), "runc", "conmon", "newuidmap", "newgidmap"] {
        std::os::unix::fs::symlink(which::which(name).unwrap(), tools.path().join(name)).unwrap();
    }

    let source = |body| file("src/App.tsx", &app("import clsx from 'clsx'\n", body));
    let replies = [
        Reply::default().call("install_packages", json!({"packages": ["clsx@2"]})),
        Reply::text(source("<h1 className={clsx('a')}>{JSON.parse('{')}</h1>")),
        Reply::text(source("<h1 className={clsx('a')}>In a container</h1>")),
    ];
    let mut kiln = Kiln::custom("", replies, |serve| {
        serve.env("APPKILN_CACHE_DIR", cache.path());
        serve.env("PATH", tools.path());
    })
    .await;
    let project = kiln.public_project("vite-react").await;

    let message = json!({"content": "An app", "model": "openai"});
    let log = kiln.ask_with(&project, message).await;

    // Only a browser could have found the first version's fault.
    assert_has(&kiln.model.last_message(2), "JSON");
    assert_has(&render(log.preview()).await, "In a container</h1>");
    let lock_file = kiln.source(&project, "pnpm-lock.yaml").await.unwrap();
    assert_has(&lock_file, "clsx@2.");

    let server = kiln.server.id().unwrap();
    assert!(!containers_of(server).await.is_empty());
    signal(&kiln.server, Signal::TERM);
    assert!(kiln.server.wait().await.unwrap().success());
    wait_until_no_containers(server).await;

    // The server's user can delete what the containers installed, as eviction must.
    cache.close().unwrap();
}

#[tokio::test]
#[ignore = "needs a container engine"]
async fn cancelling_a_run_ends_its_container() {
    let kiln = Kiln::without_browser(PATIENT, []).await;
    let run = StubbornRun::start(&kiln).await;

    let server = kiln.server.id().unwrap();
    let before = containers_of(server).await;

    let path = format!("/runs/{}/cancel", run.id);
    assert!(kiln.post(&path, json!({})).await.0 < 300);

    until("the command has ended", || !run.is_alive()).await;
    // The project's idle checker may stay.
    let has_lost_one = |now: &Vec<_>| before.iter().any(|id| !now.contains(id));
    poll_until(async || containers_of(server).await, has_lost_one).await;
}

#[tokio::test]
#[ignore = "needs a container engine"]
async fn a_server_that_is_stopped_leaves_no_container() {
    let mut kiln = Kiln::without_browser(PATIENT, []).await;
    let server = kiln.server.id().unwrap();
    let run = StubbornRun::start(&kiln).await;

    signal(&kiln.server, Signal::TERM);
    assert!(kiln.server.wait().await.unwrap().success());

    until("the command has ended", || !run.is_alive()).await;
    wait_until_no_containers(server).await;
}

#[tokio::test]
#[ignore = "needs a container engine"]
async fn after_kill_9_the_orphans_are_removed_and_another_servers_containers_stay() {
    let mut killed = Kiln::without_browser(PATIENT, []).await;
    let mut other = Kiln::without_browser(PATIENT, []).await;
    let killed_id = killed.server.id().unwrap();
    let orphan = StubbornRun::start(&killed).await;
    let neighbour = StubbornRun::start(&other).await;
    assert!(!containers_of(killed_id).await.is_empty());

    killed.server.kill().await.unwrap();
    assert!(orphan.is_alive());
    let next = Kiln::without_browser("", []).await;

    until("the orphan has ended", || !orphan.is_alive()).await;
    wait_until_no_containers(killed_id).await;
    until("it says so", || {
        next.home.log().contains("server that died")
    })
    .await;
    assert!(neighbour.is_alive());

    signal(&other.server, Signal::TERM);
    other.server.wait().await.unwrap();
}

#[tokio::test]
#[ignore = "needs a container engine"]
async fn doctor_checks_the_engine_and_the_image_and_says_what_to_do() {
    let home = Home::new();
    let name = client();
    let doctor = async |variable, value| {
        let output = Home::finish(home.command(&["doctor"]).env(variable, value), "").await;
        assert_eq!(output.code, 1, "{}", output.stdout);
        output.stdout
    };

    let healthy = home.run(&["doctor"]).await.ok().stdout;
    for row in [&name, "image", "sandbox", "chromium"] {
        assert_has(&healthy, &format!("✓ {row}"));
    }
    assert!(!healthy.contains("bubblewrap"), "{healthy}");

    assert_has(
        &doctor("APPKILN_SANDBOX__IMAGE", "absent").await,
        &format!("run `{name} build --tag absent packaging/sandbox`"),
    );
    assert_has(
        &doctor("APPKILN_SANDBOX__IMAGE", "localhost/appkiln-test-base").await,
        "The image lacks a program that sandboxes need",
    );
    assert_has(
        &doctor("APPKILN_SANDBOX__RUNTIME", "absent").await,
        "runtime",
    );
    assert_has(
        &doctor("PATH", "/absent").await,
        &format!("`{name}` is not installed"),
    );
    if name == "docker" {
        let socket = format!("unix://{}", home.path("absent.sock").display());
        assert_has(&doctor("DOCKER_HOST", &socket).await, "Start the engine");
    }
}

#[tokio::test]
async fn a_runtime_is_refused_with_bubblewrap_which_would_ignore_it() {
    let home = Home::new();
    home.configure("[sandbox]\nruntime = 'runsc'");

    let mut serve = home.command(&["serve"]);
    let refused = Home::finish(serve.env_remove("APPKILN_SANDBOX__ENGINE"), "").await;
    assert_eq!(refused.code, 1);
    assert_has(&refused.stderr, "`sandbox.runtime` needs `sandbox.engine`");
}
