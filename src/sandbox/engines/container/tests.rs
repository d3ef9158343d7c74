//! Tests what only a container engine can get wrong. `make test-containers` runs them.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::*;
use crate::sandbox::tests::{settings, shared_cache, shell, small_spec};
use crate::sandbox::{Mount, Sandbox};

async fn engine() -> Containers {
    Containers::find(&settings(), &shared_cache())
        .await
        .unwrap()
}

/// Returns an engine whose client first changes the arguments of `run` with a `sed` script, as an
/// engine's own settings or a wrapper might. The folder holds that client.
async fn altered_engine(edit: &str) -> (Containers, tempfile::TempDir) {
    let mut engine = engine().await;
    let folder = tempfile::tempdir().unwrap();
    let wrapper = folder.path().join("client");
    let script = format!(
        r#"#!/bin/bash
mapfile -d '' arguments < <(printf '%s\0' "$@" | sed -z '{edit}')
printf '%s\n' "$@" | sed -n 's/^--name=//p' >>"$0.names"
[ "$1" != run ] || echo $$ >"$0.pid"
exec {} "${{arguments[@]}}"
"#,
        engine.client.program.display()
    );

    fs::write(&wrapper, script).unwrap();
    fs::set_permissions(&wrapper, PermissionsExt::from_mode(0o755)).unwrap();
    engine.client.program = wrapper;
    (engine, folder)
}

/// Waits until the one container that an altered engine started is gone.
async fn wait_for_removal(engine: &Containers) {
    let name = fs::read_to_string(engine.client.program.with_extension("names")).unwrap();
    let filter = format!("name={}", name.trim());

    for _ in 0..300 {
        let args = ["ps", "--all", "--quiet", "--filter", &filter];
        if engine.client.output(&args).await == Ok(String::new()) {
            return;
        }
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    }
    panic!("{name} was never removed");
}

#[tokio::test]
#[ignore = "needs a container engine"]
async fn a_container_that_is_not_isolated_is_refused_and_removed() {
    for (edit, expected) in [
        ("s/^--network=none/--network=host/", "has a network"),
        ("/^--read-only$/d", "root folder is writable"),
        ("s/^--cap-drop=ALL/--cap-add=SYS_ADMIN/", "has capabilities"),
        ("/^--cap-drop/d", "has capabilities"),
        ("/no-new-privileges/d", "can gain privileges"),
        ("s/^--user=.*/--user=1234:0/", "runs as the user 1234"),
        (
            "s/^--no-healthcheck/--volume=\\/usr:\\/host:ro/",
            "mount at /host",
        ),
        ("/^--tmpfs=.app/s/,size=8m//", "/app holds more than 8 MB"),
        (
            "s/^--no-healthcheck/--tmpfs=\\/more:mode=1777/",
            "can write to /more",
        ),
        ("s/^39$/0/", "lowest priority"),
    ] {
        let (engine, _folder) = altered_engine(edit).await;
        let error = Sandbox::start(&engine, &small_spec()).await.err();
        assert!(
            matches!(&error, Some(SandboxError::NotIsolated(reason)) if reason.contains(expected)),
            "{edit}: {error:?}"
        );
        wait_for_removal(&engine).await;
    }
}

#[tokio::test]
#[ignore = "needs a container engine"]
async fn a_runtime_that_the_engine_ignores_is_refused() {
    let (mut engine, _folder) = altered_engine("/^--runtime=/d").await;
    engine.runtime = Some("runsc".into());

    let error = Sandbox::start(&engine, &small_spec()).await.err().unwrap();
    let error = error.to_string();
    assert!(error.contains("did not use the runtime runsc"), "{error}");
}

#[tokio::test]
#[ignore = "needs a container engine"]
async fn a_container_that_is_dropped_as_it_starts_is_removed() {
    // With no supervisor, nothing in the container ends when its stdin does.
    let (engine, _folder) = altered_engine("").await;
    let names = engine.client.program.with_extension("names");
    let endless = "setInterval(() => {}, 1000); setTimeout(process.exit, 120_000)";

    let instance = engine.start(&small_spec(), endless).await.unwrap();
    drop(instance);

    while fs::read_to_string(&names).unwrap_or_default().is_empty() {
        tokio::time::sleep(std::time::Duration::from_millis(10)).await;
    }
    // Another container has started by the time that the first would have.
    Sandbox::start(&self::engine().await, &small_spec())
        .await
        .unwrap();
    wait_for_removal(&engine).await;
}

#[tokio::test]
#[ignore = "needs a container engine"]
async fn the_server_can_delete_what_a_container_writes_in_a_folder_with_any_name() {
    let engine = engine().await;
    let folder = tempfile::TempDir::with_prefix_in("an odd: name ", shared_cache()).unwrap();
    engine.grant_access(folder.path()).unwrap();
    let spec = Spec {
        mounts: vec![Mount::Writable(folder.path().to_owned(), "/work")],
        ..small_spec()
    };

    let mut sandbox = Sandbox::start(&engine, &spec).await.unwrap();
    let (_, output) = shell(&mut sandbox, "mkdir -p /work/a/b && echo text >/work/a/b/c").await;
    assert_eq!(output, "");

    let written = fs::read_to_string(folder.path().join("a/b/c")).unwrap();
    assert_eq!(written, "text\n");
    folder.close().unwrap();
}

/// A rootless engine may ignore these, so no running container can show them.
#[tokio::test]
#[ignore = "needs a container engine"]
async fn the_engine_is_asked_for_cgroup_limits() {
    let mut engine = engine().await;
    engine.cgroup_limits = CgroupLimits::All;
    let spec = small_spec();
    let command = engine.command(&engine.plan(&spec).unwrap(), &spec, "");

    // The memory is that of the spec, of /app, /tmp and /dev/shm, and the margin.
    let memory = format!("--memory={}", (400 + 8 + 8 + 16 + 256) << 20);
    for option in [&memory, "--pids-limit=64", "--cpus=1", "--cpu-shares=2"] {
        let mut arguments = command.as_std().get_args();
        assert!(arguments.any(|argument| argument == option), "{option}");
    }
}

#[tokio::test]
#[ignore = "needs a container engine"]
async fn a_removal_that_fails_is_tried_again_after_the_client_has_died() {
    let (engine, _folder) = altered_engine("").await;
    let client = &engine.client.program;
    let script = fs::read_to_string(client).unwrap();
    let mut sandbox = Sandbox::start(&engine, &small_spec()).await.unwrap();

    // The first `rm` kills the client and fails, as when the engine restarts.
    let outage = r#"if [ "$1" = rm ] && mkdir "$0.failed"; then
  kill -KILL "$(cat "$0.pid")"; exit 1
elif [ "$1" = rm ] && mkdir "$0.failed-again"; then exit 1; fi
mapfile"#;
    fs::write(client, script.replacen("mapfile", outage, 1)).unwrap();

    let argv = ["sh", "-c", "kill -STOP $PPID; sleep 100"];
    let timeout = std::time::Duration::from_secs(1);
    let result = sandbox.run(&argv, "/app", timeout, &mut |_| {}).await;
    assert!(matches!(result, Err(SandboxError::TimedOut(1))));
    assert!(client.with_extension("failed-again").exists());
    wait_for_removal(&engine).await;
}

#[tokio::test]
#[ignore = "needs a container engine"]
async fn a_container_whose_memory_nothing_can_limit_is_refused() {
    let (mut engine, _folder) = altered_engine("/^--memory/d").await;
    assert!(!engine.hides_memory);
    engine.hides_memory = true;

    let error = Sandbox::start(&engine, &small_spec()).await.err().unwrap();
    assert!(error.to_string().contains("hides its memory"), "{error}");
}
