//! The same work on each sandbox engine, against bubblewrap.

use std::time::Duration;

use crate::builds::{edit, import, new_project};
use crate::measure::*;
use crate::support::*;

const ENGINES: [&str; 3] = ["bubblewrap", "podman", "docker"];
const FIGURES: [&str; 3] = [
    "An edit, to the preview",
    "A new project, from the model's last byte to the preview",
    "An import whose packages are cached, to the preview",
];
const TURNS: usize = 3;

pub async fn run() {
    let mut servers = Vec::new();
    for engine in ENGINES {
        let kiln = Kiln::with(&format!("[sandbox]\nengine = '{engine}'"), []).await;
        // On a new machine, these install the packages.
        import(&kiln, Vec::new()).await;
        new_project(&kiln).await;
        servers.push(kiln);
    }

    // The engines take turns, so that a slow minute of the machine falls on all of them.
    let mut rounds = ENGINES.map(|_| Vec::new());
    for _ in 0..TURNS {
        for (kiln, rounds) in servers.iter().zip(&mut rounds) {
            rounds.push(round(kiln).await);
        }
    }

    for (place, figure) in FIGURES.iter().enumerate() {
        let medians = rounds
            .each_ref()
            .map(|rounds| quantile(rounds.iter().map(|round| round[place]).collect(), 0.5));
        let baseline = medians[0];

        for (engine, ours) in ENGINES.iter().zip(medians) {
            row(
                &format!("{figure}, on {engine}"),
                &format!("{ours:.0} ms"),
                &format!("bubblewrap, {baseline:.0} ms"),
                ours / baseline,
                Target::None,
            );
        }
    }
}

/// Returns the milliseconds of each of [`FIGURES`].
async fn round(kiln: &Kiln) -> [f64; 3] {
    let mut project = String::new();
    let imported = timed(async { project = import(kiln, Vec::new()).await }).await;

    // The first edit warms the project.
    edit(kiln, &project, 0).await;
    let edited = median(3, async |number| edit(kiln, &project, number + 1).await[1]).await;
    let created = new_project(kiln).await;

    // What the server does after a run must not slow the next engine.
    tokio::time::sleep(Duration::from_secs(2)).await;
    [edited, created, imported]
}
