//! Tests real sandboxes: what they cannot see, and what happens at each limit.
//!
//! They run on bubblewrap, or on the engine that `APPKILN_SANDBOX__ENGINE` names.

use std::fs;
use std::net::TcpListener;
use std::path::PathBuf;
use std::time::Duration;

use super::*;
use crate::limits;
use crate::protocol::ids::random_bytes;

const TIMEOUT: Duration = Duration::from_secs(120);

/// Returns a spec with limits that a test can reach quickly.
pub fn small_spec() -> Spec {
    Spec {
        memory_mb: 400,
        disk_mb: 8,
        processes: 64,
        cpus: 1,
        may_start_sessions: false,
        mounts: Vec::new(),
    }
}

/// Returns the cache folder that all tests share. It is outside any home folder, so that the
/// sandboxes of root can reach it.
pub fn shared_cache() -> PathBuf {
    let user = rustix::process::geteuid().as_raw();
    format!("/tmp/appkiln-test-cache-{user}").into()
}

/// Returns the settings of the engine that is under test.
pub fn settings() -> config::Sandbox {
    let mut settings = config::Sandbox::default();
    if let Ok(name) = std::env::var("APPKILN_SANDBOX__ENGINE") {
        settings.engine = serde_json::from_value(name.into()).unwrap();
    }
    settings
}

async fn start_with(spec: &Spec) -> Sandbox {
    let engine = find_engine(&settings(), &shared_cache()).await.unwrap();
    Sandbox::start(engine.as_ref(), spec).await.unwrap()
}

/// Starts a sandbox whose processes can leave their session, as an outside agent's can.
async fn start_with_sessions() -> Sandbox {
    start_with(&Spec {
        may_start_sessions: true,
        ..small_spec()
    })
    .await
}

async fn start() -> Sandbox {
    start_with(&small_spec()).await
}

/// Runs a shell script that must end by itself, and returns its exit and its output.
pub async fn shell(sandbox: &mut Sandbox, script: &str) -> (Exit, String) {
    let mut output = String::new();
    let mut collect = |text: &str| output.push_str(text);
    let exit = sandbox
        .run(&["sh", "-c", script], "/app", TIMEOUT, &mut collect)
        .await;
    (exit.unwrap(), output)
}

/// A `sleep` command that no other test runs, so it can be found among this machine's processes.
struct UniqueSleep {
    seconds: String,
}

impl UniqueSleep {
    fn new() -> Self {
        Self {
            seconds: format!("100.{}", u32::from_le_bytes(random_bytes())),
        }
    }

    fn count(&self) -> usize {
        let expected = format!("sleep\0{}\0", self.seconds);
        let processes = fs::read_dir("/proc").unwrap().flatten();
        processes
            .filter_map(|process| fs::read(process.path().join("cmdline")).ok())
            .filter(|cmdline| cmdline == expected.as_bytes())
            .count()
    }

    async fn wait_for_count(&self, expected: usize) {
        for _ in 0..3000 {
            if self.count() == expected {
                return;
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }

        panic!("there were never {expected} sleeping processes");
    }
}

#[tokio::test]
async fn a_sandbox_cannot_reach_a_listener_on_the_host() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let connect = format!(
        r#"node -e 'net.connect({port}, "127.0.0.1").on("error", e => console.log(e.code))'"#
    );

    let (_, output) = shell(&mut start().await, &connect).await;
    assert_eq!(output, "ECONNREFUSED\n");
}

#[tokio::test]
async fn a_sandbox_sees_neither_the_servers_folders_nor_its_environment() {
    let cache = shared_cache();
    let look = format!(
        "ls -d /app {} {} 2>/dev/null; cat /etc/resolv.conf 2>/dev/null",
        cache.display(),
        std::env::current_exe().unwrap().display(),
    );
    let mut sandbox = start().await;
    let (_, output) = shell(&mut sandbox, &look).await;
    assert_eq!(output, "/app\n");

    let (_, output) = shell(&mut sandbox, "env; cat /proc/*/environ").await;
    assert!(output.contains("LANG="), "{output}");
    assert!(!output.contains("CARGO"), "{output}");
}

#[tokio::test]
async fn a_sandbox_cannot_write_to_system_folders_or_make_a_user_namespace() {
    let mut sandbox = start().await;
    for script in [
        "touch /x",
        "touch /usr/x",
        "touch /dev/x",
        "touch /var/tmp/x",
        "touch /run/x",
        "touch /dev/mqueue/x",
        "unshare --user true",
    ] {
        let (exit, _) = shell(&mut sandbox, script).await;
        assert_ne!(exit.code, Some(0), "{script}");
    }
}

#[tokio::test]
async fn the_seccomp_filter_refuses_the_kernels_riskier_calls() {
    use syscalls::Sysno;

    let calls = [
        (Sysno::bpf, "0, 0, 0"),
        (Sysno::clone3, "0, 0"),
        (Sysno::io_uring_setup, "0, 0"),
        (Sysno::keyctl, "0, 0"),
        (Sysno::memfd_create, "0, 0"),
        (Sysno::mount, "0, 0, 0, 0, 0"),
        (Sysno::perf_event_open, "0, 0, 0, 0, 0"),
        (Sysno::ptrace, "2, 1, 0, 0"),
        (Sysno::shmget, "0, 0, 0"),
        (Sysno::unshare, "0"),
        (Sysno::userfaultfd, "0"),
        // A new user namespace, a socket of the kernel's ciphers, and netfilter's netlink.
        (Sysno::clone, "0x10000011, 0, 0, 0, 0"),
        (Sysno::socket, "38, 5, 0"),
        (Sysno::socket, "16, 3, 12"),
    ];

    let mut sandbox = start().await;
    for (call, arguments) in calls {
        let script = format!("perl -e 'syscall({}, {arguments}); print $!'", call.id());
        let (_, output) = shell(&mut sandbox, &script).await;
        assert_eq!(output, "Function not implemented", "{call}({arguments})");
    }
}

#[tokio::test]
async fn a_sandbox_can_take_no_more_cores_no_higher_priority_and_no_new_session() {
    let mut sandbox = start().await;
    for script in [
        "taskset --cpu-list 0-63 true",
        "renice -n 0 -p $$",
        "chrt --fifo 1 true",
        "setsid --wait true",
    ] {
        let (exit, output) = shell(&mut sandbox, script).await;
        assert_eq!(exit.code, Some(1), "{script}: {output}");
    }

    // Process 1 is the same user, so it must be no way around the limits.
    let report = "nproc; nice; cut -d ' ' -f 19 /proc/1/stat; grep -c 'Seccomp:.2' /proc/1/status; \
                  prlimit --pid 1 --nproc --noheadings --raw --output HARD";
    let (_, output) = shell(&mut sandbox, report).await;
    assert_eq!(output, "1\n19\n19\n1\n64\n");
}

#[tokio::test]
async fn one_sandbox_cannot_use_up_the_processes_of_another() {
    let mut full = start().await;
    let mut other = start().await;
    let sleep = UniqueSleep::new();
    let start_many = format!("for n in $(seq 40); do sleep {} & done", sleep.seconds);

    let fill = format!("{start_many}; wait");
    let use_other = async {
        sleep.wait_for_count(40).await;
        shell(&mut other, &format!("{start_many}; echo all started")).await
    };
    tokio::select! {
        (_, output) = shell(&mut full, &fill) => panic!("it ended: {output}"),
        (_, output) = use_other => assert_eq!(output, "all started\n"),
    }
}

#[tokio::test]
async fn a_sandbox_that_is_dropped_at_work_ends_even_if_its_supervisor_is_stopped() {
    let mut sandbox = start().await;
    let sleep = UniqueSleep::new();
    let script = format!("kill -STOP $PPID; sleep {}", sleep.seconds);

    tokio::select! {
        (_, output) = shell(&mut sandbox, &script) => panic!("it ended: {output}"),
        () = sleep.wait_for_count(1) => {}
    }
    drop(sandbox);

    sleep.wait_for_count(0).await;
}

#[tokio::test]
async fn a_sandbox_survives_writing_to_its_own_stderr() {
    const NOISY: Program<(), u8> = Program::new(
        "noisy",
        "import { spawnSync } from 'node:child_process'
         const stdio = ['ignore', 2, 2]
         export default () => spawnSync('head', ['-c', '1M', '/dev/zero'], { stdio }).status",
    );

    let mut sandbox = start().await;
    assert_eq!(sandbox.call(&NOISY, &(), TIMEOUT).await.unwrap(), 0);
    assert_eq!(shell(&mut sandbox, "echo here").await.1, "here\n");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_sandbox_outlives_the_thread_that_started_it() {
    let runtime = tokio::runtime::Handle::current();
    let thread = std::thread::spawn(move || runtime.block_on(start()));
    let mut sandbox = thread.join().unwrap();

    let (_, output) = shell(&mut sandbox, "sleep 0.2; echo here").await;
    assert_eq!(output, "here\n");
}

#[tokio::test]
async fn a_time_out_kills_the_whole_tree() {
    let mut sandbox = start_with_sessions().await;
    let sleep = UniqueSleep::new();
    let script = format!(
        "setsid sleep {0} & (sleep {0} &) ; trap '' TERM; sleep {0}",
        sleep.seconds
    );
    let argv = ["sh", "-c", &script];

    let mut ignore = |_: &str| {};
    let skip_ahead = async {
        sleep.wait_for_count(3).await;
        tokio::time::pause();
        tokio::time::advance(TIMEOUT).await;
        tokio::time::resume();
    };
    let (result, ()) = tokio::join!(sandbox.run(&argv, "/app", TIMEOUT, &mut ignore), skip_ahead);

    assert!(matches!(result, Err(SandboxError::TimedOut(120))));
    assert!(!sandbox.is_usable());
    sleep.wait_for_count(0).await;
}

#[tokio::test]
async fn what_a_command_leaves_running_is_killed() {
    let mut sandbox = start_with_sessions().await;
    let sleep = UniqueSleep::new();
    let script = format!("setsid sleep {} & sleep 0.1", sleep.seconds);

    let (exit, _) = shell(&mut sandbox, &script).await;
    assert_eq!(exit.code, Some(0));

    sleep.wait_for_count(0).await;
    assert!(sandbox.is_usable());
}

#[tokio::test]
async fn memory_is_bounded_for_one_process_and_for_all_together() {
    let mut sandbox = start().await;
    let (exit, output) = shell(&mut sandbox, "node -e 'Buffer.alloc(500 << 20, 1)'").await;
    assert_ne!(exit.code, Some(0));
    assert!(output.contains("allocation failed"), "{output}");

    let hog = "node -e 'const kept = Buffer.alloc(150 << 20, 1); setTimeout(() => kept, 100000)' &";
    let script = format!("{} wait", hog.repeat(3));
    let result = sandbox
        .run(&["sh", "-c", &script], "/app", TIMEOUT, &mut |_| {})
        .await;
    assert!(matches!(result, Err(SandboxError::OutOfMemory(400))));
}

#[tokio::test]
async fn disk_processes_and_output_are_bounded() {
    let mut sandbox = start().await;
    for folder in ["/app", "/tmp", "/dev/shm"] {
        let fill = format!("for n in 1 2 3 4 5; do head -c 4M /dev/zero > {folder}/$n; done");
        let (_, output) = shell(&mut sandbox, &fill).await;
        assert!(output.contains("No space left"), "{folder}: {output}");
    }

    let fork = "for n in $(seq 100); do sleep 100 & done; echo all started";
    let (exit, output) = shell(&mut sandbox, fork).await;
    assert_ne!(exit.code, Some(0));
    assert!(output.contains("fork"), "{output}");
    assert!(!output.contains("all started"), "{output}");

    let (exit, output) = shell(&mut start().await, "yes | head -c 1000000").await;
    assert_eq!(output.len(), limits::COMMAND_OUTPUT_BYTES);
    assert_eq!(exit.omitted, 1_000_000 - output.len() as u64);
}

#[tokio::test]
async fn a_reset_clears_every_folder_that_a_job_can_fill_and_fails_where_it_cannot() {
    let spec = Spec {
        mounts: vec![Mount::Scratch("/scratch"), Mount::Persistent("/persistent")],
        ..small_spec()
    };
    let mut sandbox = start_with(&spec).await;
    let folders = "/tmp /dev/shm /scratch /persistent /app";
    let leave_files = format!(
        "mkdir .next node_modules; for at in {folders} .next node_modules; do touch $at/.left; done"
    );
    let list_files = format!("find {folders} -type f | sort");

    shell(&mut sandbox, &leave_files).await;
    sandbox.reset(&spec).await.unwrap();
    let (_, files) = shell(&mut sandbox, &list_files).await;
    assert_eq!(files, "/app/.left\n/app/.next/.left\n/persistent/.left\n");

    // Next.js's cache goes too, once it takes half of the disk.
    shell(&mut sandbox, "head -c 5M /dev/zero > .next/cache").await;
    sandbox.reset(&spec).await.unwrap();
    let (_, files) = shell(&mut sandbox, &list_files).await;
    assert_eq!(files, "/app/.left\n/persistent/.left\n");

    // In a container, /tmp itself is root's, and so cannot be closed.
    let close = "chmod 500 /tmp || { mkdir -p /tmp/a/b && chmod 500 /tmp/a; }";
    shell(&mut sandbox, close).await;
    assert!(sandbox.reset(&spec).await.is_err());
}
