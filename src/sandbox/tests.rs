//! Real sandboxes: what they cannot see, and what happens at each limit.

use std::time::Duration;

use super::*;
use crate::limits;

const LONG: Duration = Duration::from_secs(120);

fn spec() -> Spec {
    Spec {
        memory_mb: 400,
        disk_mb: 8,
        processes: 64,
        mounts: Vec::new(),
    }
}

/// Outside any home folder, so that the sandboxes of root can reach it.
pub fn shared_cache() -> PathBuf {
    format!(
        "/tmp/appkiln-test-cache-{}",
        rustix::process::geteuid().as_raw()
    )
    .into()
}

async fn engine() -> Bubblewrap {
    Bubblewrap::find(&shared_cache()).await.unwrap()
}

async fn start() -> Sandbox {
    Sandbox::start(&engine().await, &spec()).await.unwrap()
}

async fn shell(sandbox: &mut Sandbox, script: &str) -> (Result<Exit, SandboxError>, String) {
    let mut output = String::new();
    (
        sandbox
            .run(&["sh", "-c", script], "/app", LONG, &mut |text| {
                output.push_str(text)
            })
            .await,
        output,
    )
}

/// A `sleep` that no other test has, found among this machine's processes by its argument.
struct Sleeper(String);

impl Sleeper {
    fn new() -> Self {
        Self(format!(
            "100.{}",
            u32::from_le_bytes(crate::protocol::ids::random_bytes())
        ))
    }

    async fn until_count(&self, wanted: usize) {
        let argv = format!("sleep\0{}\0", self.0);
        for _ in 0..3000 {
            let all = std::fs::read_dir("/proc").unwrap().flatten();
            if all
                .filter(|entry| {
                    std::fs::read(entry.path().join("cmdline"))
                        .is_ok_and(|line| line == argv.as_bytes())
                })
                .count()
                == wanted
            {
                return;
            }

            tokio::time::sleep(Duration::from_millis(10)).await;
        }

        panic!("there were never {wanted} sleepers");
    }
}

#[tokio::test]
async fn it_sees_nothing_of_the_server() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let mut sandbox = start().await;
    let connect = format!(
        r#"node -e 'net.connect({port}, "127.0.0.1").on("error", e => console.log(e.code))'"#
    );
    assert_eq!(shell(&mut sandbox, &connect).await.1, "ECONNREFUSED\n");

    let (_, seen) = shell(&mut sandbox, "ls / /tmp; env; cat /proc/*/environ").await;
    assert!(
        !seen.contains("CARGO")
            && !seen
                .lines()
                .any(|name| ["etc", "home", "root", "var"].contains(&name)),
        "{seen}"
    );

    for forbidden in [
        "touch /x",
        "touch /usr/x",
        "touch /dev/x",
        "unshare --user true",
    ] {
        assert_ne!(
            shell(&mut sandbox, forbidden).await.0.unwrap().code,
            Some(0),
            "{forbidden}"
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn it_outlives_the_thread_that_started_it() {
    let runtime = tokio::runtime::Handle::current();
    let mut sandbox = std::thread::spawn(move || runtime.block_on(start()))
        .join()
        .unwrap();
    assert_eq!(
        shell(&mut sandbox, "sleep 0.2; echo here").await.1,
        "here\n"
    );
}

/// The real engine, with one more flag.
struct Leaky(Bubblewrap, &'static [&'static str]);

impl Engine for Leaky {
    fn command(&self, spec: &Spec, supervisor: &str) -> tokio::process::Command {
        let sound = self.0.command(spec, supervisor);
        let mut args: Vec<_> = sound.as_std().get_args().collect();
        args.splice(1..1, self.1.iter().map(std::ffi::OsStr::new));
        let mut command = tokio::process::Command::new(sound.as_std().get_program());

        if rustix::process::geteuid().is_root() {
            command.uid(65534).gid(65534);
        }

        command.args(args).env_clear();
        command
    }

    fn hand_over(&self, path: &std::path::Path) -> std::io::Result<()> {
        self.0.hand_over(path)
    }
}

#[tokio::test]
async fn one_that_is_not_cut_off_is_refused() {
    for (flags, fault) in [
        (&["--share-net"][..], "shares the server's net namespace"),
        (&["--dir", "/home"], "can see /home"),
    ] {
        let error = Sandbox::start(&Leaky(engine().await, flags), &spec())
            .await
            .err()
            .unwrap();
        assert!(
            matches!(&error, SandboxError::NotIsolated(why) if why.contains(fault)),
            "{error}"
        );
    }

    let error = Sandbox::start(&Leaky(engine().await, &["--from-the-future"]), &spec())
        .await
        .err()
        .unwrap();
    assert!(
        error.to_string().contains("bubblewrap 0.8 or later"),
        "{error}"
    );
}

#[tokio::test]
async fn a_time_out_kills_the_whole_tree() {
    let mut sandbox = start().await;
    let sleeper = Sleeper::new();
    let argv = [
        "sh",
        "-c",
        &format!(
            "setsid sleep {0} & (sleep {0} &) ; trap '' TERM; sleep {0}",
            sleeper.0
        ),
    ];

    let mut ignore = |_: &str| {};
    let skip_ahead = async {
        sleeper.until_count(3).await;
        tokio::time::pause();
        tokio::time::advance(LONG).await;
        tokio::time::resume();
    };
    let (result, ()) = tokio::join!(sandbox.run(&argv, "/app", LONG, &mut ignore), skip_ahead);
    assert!(matches!(result, Err(SandboxError::TimedOut(120))) && !sandbox.is_usable());

    sleeper.until_count(0).await;
}

#[tokio::test]
async fn what_a_command_leaves_running_is_killed() {
    let mut sandbox = start().await;
    let sleeper = Sleeper::new();
    assert_eq!(
        shell(
            &mut sandbox,
            &format!("setsid sleep {} & sleep 0.1", sleeper.0)
        )
        .await
        .0
        .unwrap()
        .code,
        Some(0)
    );

    sleeper.until_count(0).await;
    assert!(sandbox.is_usable());
}

#[tokio::test]
async fn memory_is_bounded_for_one_process_and_for_all_together() {
    let mut sandbox = start().await;
    let (exit, output) = shell(&mut sandbox, "node -e 'Buffer.alloc(500 << 20, 1)'").await;
    assert!(
        exit.unwrap().code != Some(0) && output.contains("allocation failed"),
        "{output}"
    );

    let hog = "node -e 'const kept = Buffer.alloc(150 << 20, 1); setTimeout(() => kept, 100000)' &";
    assert!(matches!(
        shell(&mut sandbox, &format!("{} wait", hog.repeat(3)))
            .await
            .0,
        Err(SandboxError::OutOfMemory(400))
    ));
}

#[tokio::test]
async fn disk_processes_and_output_are_bounded() {
    let mut sandbox = start().await;
    for folder in ["/app", "/tmp", "/dev/shm"] {
        let (_, output) = shell(
            &mut sandbox,
            &format!("for n in 1 2 3 4 5; do head -c 4M /dev/zero > {folder}/$n; done"),
        )
        .await;
        assert!(output.contains("No space left"), "{folder}: {output}");
    }

    let (exit, output) = shell(
        &mut sandbox,
        "for n in $(seq 100); do sleep 100 & done; echo all started",
    )
    .await;
    assert!(
        exit.unwrap().code != Some(0) && output.contains("fork") && !output.contains("all started"),
        "{output}"
    );

    let mut sandbox = start().await;
    let (exit, output) = shell(&mut sandbox, "yes | head -c 1000000").await;
    assert_eq!(
        (output.len(), exit.unwrap().omitted),
        (
            limits::COMMAND_OUTPUT_BYTES,
            (1_000_000 - limits::COMMAND_OUTPUT_BYTES) as u64
        )
    );
}

#[tokio::test]
async fn a_reset_clears_every_folder_that_a_job_can_fill_and_fails_where_it_cannot() {
    let spec = Spec {
        mounts: vec![Mount::Scratch("/scratch"), Mount::Lasting("/lasting")],
        ..spec()
    };
    let mut sandbox = Sandbox::start(&engine().await, &spec).await.unwrap();
    let folders = "/tmp /dev/shm /scratch /lasting /app";
    let litter = format!(
        "mkdir .next node_modules; for at in {folders} .next node_modules; do touch $at/.left; done"
    );
    let find = format!("find {folders} -type f | sort");

    shell(&mut sandbox, &litter).await.0.unwrap();
    sandbox.reset(&spec).await.unwrap();
    assert_eq!(
        shell(&mut sandbox, &find).await.1,
        "/app/.left\n/app/.next/.left\n/lasting/.left\n"
    );

    shell(&mut sandbox, "head -c 5M /dev/zero > .next/cache")
        .await
        .0
        .unwrap();
    sandbox.reset(&spec).await.unwrap();
    assert_eq!(
        shell(&mut sandbox, &find).await.1,
        "/app/.left\n/lasting/.left\n"
    );

    shell(&mut sandbox, "chmod 500 /tmp").await.0.unwrap();
    assert!(sandbox.reset(&spec).await.is_err());
}
