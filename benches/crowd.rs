//! One node with many users at once, and with none.

use std::time::Duration;

use futures_util::future::join_all;

use crate::builds::{assert_checked, new_app};
use crate::measure::*;
use crate::support::*;

const USERS: usize = 30;
/// How long the idle server's CPU use is measured.
const IDLE_TIME: Duration = Duration::from_secs(20);

/// Compares many users who build at once with one who builds alone.
pub async fn run() {
    let kiln = Kiln::start([Reply::text(new_app())]).await;
    kiln.ask(&kiln.project("vite-react").await).await.preview();
    kiln.model.rule(|_| {
        let mut reply = Reply::text(new_app());
        reply.time = Duration::from_secs(30);
        reply
    });

    let mut users = Vec::new();
    for n in 0..USERS {
        users.push(kiln.member(&format!("user{n}@example.com")).await);
    }

    let build = async |user: &Person<'_>| {
        let project = user
            .post(
                "/projects",
                json!({"name": "App", "template": "vite-react"}),
            )
            .await
            .1;
        assert_checked(&kiln.finish(user.message(text(&project["id"]))).await);
    };

    let alone = timed(build(&users[0])).await / 1000.0;
    let together = timed(join_all(users.iter().map(build))).await / 1000.0;
    let what = "30 users' runs of 30 s, to the last preview";
    row(
        what,
        &format!("{together:.1} s"),
        &format!("One alone, {alone:.1} s"),
        together / alone,
        Target::AtMost(3.0),
    );
}

/// Measures the memory and the CPU use of a server that has nothing to do.
pub async fn idle() {
    let kiln = Kiln::start([]).await;
    let cpu_seconds = || {
        let threads = format!("/proc/{}/task", kiln.server.id().unwrap());
        let mut nanos = 0.0;
        for thread in std::fs::read_dir(threads).unwrap().flatten() {
            let stats = std::fs::read_to_string(thread.path().join("schedstat")).unwrap();
            nanos += number_after(&stats, "");
        }

        nanos / 1e9
    };

    // Wait for the threads of its start-up to end.
    tokio::time::sleep(Duration::from_secs(15)).await;
    let before = cpu_seconds();
    tokio::time::sleep(IDLE_TIME).await;

    let share = (cpu_seconds() - before) / IDLE_TIME.as_secs_f64() * 100.0;
    let resident = memory(&kiln, "VmRSS:") * 1.024 / 1000.0;
    let private = memory(&kiln, "RssAnon:") * 1.024 / 1000.0;
    row(
        "An idle server",
        &format!("{resident:.1} MB ({private:.1} private), {share:.2}% of a core"),
        "40 MB",
        resident / 40.0,
        Target::AtMost(1.0),
    );
}
