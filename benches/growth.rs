//! Each job at its usual size and at ten times that. One that has ten times the work may take ten times as long; any other, no longer.

use futures_util::{StreamExt, stream};
use reqwest::Method;

use crate::builds::{edit, import};
use crate::measure::*;
use crate::support::*;

/// Each allows for noise.
const LINEAR: f64 = 12.0;
const FLAT: f64 = 1.5;

pub async fn run() {
    compare([files(100).await, files(1000).await], "1,000 files", "100");
    compare(
        medians(async || [events(20_000).await, events(200_000).await]).await,
        "200,000 events",
        "20,000",
    );
    compare(history().await, "10,000 projects", "1,000");
    compare(
        medians(async || [reply(200_000).await, reply(2_000_000).await]).await,
        "A reply of 2 MB",
        "200 KB",
    );
}

/// What, its value and unit, and the most that it may grow by.
type Figures = Vec<(&'static str, f64, &'static str, f64)>;

fn compare([usual, large]: [Figures; 2], size: &str, usual_size: &str) {
    for ((what, small, unit, most), (_, big, ..)) in usual.into_iter().zip(large) {
        let against = format!("{usual_size}: {small:.1} {unit}");
        row(
            &format!("{size}: {what}"),
            &format!("{big:.1} {unit}"),
            &against,
            big / small,
            Target::AtMost(most),
        );
    }
}

/// The sizes take turns, so that a slow minute of the machine falls on both.
async fn medians(round: impl AsyncFn() -> [Figures; 2]) -> [Figures; 2] {
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        rounds.push(round().await);
    }

    let mut sizes = rounds[0].clone();
    for (size, figures) in sizes.iter_mut().enumerate() {
        for (place, figure) in figures.iter_mut().enumerate() {
            figure.1 = quantile(
                rounds.iter().map(|round| round[size][place].1).collect(),
                0.5,
            );
        }
    }

    sizes
}

fn peak(kiln: &Kiln, most: f64) -> (&'static str, f64, &'static str, f64) {
    (
        "the server's peak memory",
        memory(kiln, "VmHWM:") / 1024.0,
        "MiB",
        most,
    )
}

async fn files(count: usize) -> Figures {
    let kiln = Kiln::start([]).await;
    let part = |n| format!("export const Part{n} = () => <p className=\"p-2\">{n}</p>\n");
    let mut more: Vec<_> = (0..count)
        .map(|n| (format!("src/parts/Part{n}.tsx"), part(n)))
        .collect();
    more.push((
        "src/parts/index.ts".into(),
        (0..count)
            .map(|n| format!("export * from './Part{n}'\n"))
            .collect(),
    ));

    let uses = "import * as parts from './parts'\nconsole.debug(parts)\n";
    more.push((
        "src/main.tsx".into(),
        format!("{}{uses}", include_str!("app/src/main.tsx")),
    ));
    let project = import(
        &kiln,
        more.into_iter()
            .map(|(path, text)| (path, text.into()))
            .collect(),
    )
    .await;
    let time = median(5, async |number| edit(&kiln, &project, number).await[1]).await;

    vec![
        ("an edit, to the preview", time, "ms", LINEAR),
        peak(&kiln, LINEAR),
    ]
}

async fn events(count: usize) -> Figures {
    let kiln = Kiln::start([]).await;
    let client = keeping_client();
    let run = kiln.metered(1.0).await.run;
    let url = format!("http://{}/api/v1/runs/{run}/events", kiln.address);
    let body = format!(
        r#"{{"events":[{}]}}"#,
        vec![crate::appends::event(); 100].join(",")
    );
    let append = async || {
        assert_eq!(
            read(
                client
                    .post(&url)
                    .bearer_auth(&kiln.token)
                    .body(body.clone())
            )
            .await
            .0,
            200
        )
    };

    let appending = timed(stream::iter(0..count / 100).for_each(|_| append())).await;
    let shown = median(21, async |_| timed(kiln.get(&format!("/runs/{run}"))).await).await;
    assert_eq!(
        kiln.post(&format!("/runs/{run}/end"), json!({"status": "succeeded"}))
            .await
            .0,
        200
    );

    let reading = timed(async {
        assert!(
            read(kiln.api(Method::GET, &format!("/runs/{run}/events")))
                .await
                .1
                .len()
                > count * 200
        )
    })
    .await;
    vec![
        ("appending them", appending, "ms", LINEAR),
        ("reading them", reading, "ms", LINEAR),
        ("showing the run", shown, "ms", FLAT),
        peak(&kiln, 2.0),
    ]
}

async fn history() -> [Figures; 2] {
    let usual = projects(1000).await;
    let large = projects(10_000).await;
    medians(async || [usual().await, large().await]).await
}

/// Makes them, each with a run that has ended, and gives what measures that server.
async fn projects(count: usize) -> impl AsyncFn() -> Figures {
    let kiln = Kiln::without_browser("", [page("One")]).await;
    let client = keeping_client();
    let log = kiln.ask(&kiln.public_project("vanilla").await).await;
    let post = async |path: &str, body: Value| {
        answer(
            client
                .post(format!("http://{}/api/v1{path}", kiln.address))
                .bearer_auth(&kiln.token)
                .json(&body),
        )
        .await
        .1
    };

    let make = async |_| {
        post("/projects", json!({"name": "App", "template": "vanilla"})).await;
        let run = post("/runs", json!({"name": "Run"})).await;
        post(
            &format!("/runs/{}/end", text(&run["run"]["id"])),
            json!({"status": "succeeded"}),
        )
        .await;
    };

    stream::iter(0..count).for_each_concurrent(16, make).await;
    kiln.model.rule(|_| Reply::text("Nothing to change."));
    async move || {
        let admit = async |_| {
            let project = kiln.project("vanilla").await;
            let mut run = String::new();
            let time = timed(async { run = kiln.send(&project).await }).await;
            kiln.follow(&run).await.log().await;
            time
        };

        let listed = async |path| median(21, async |_| timed(kiln.get(path)).await).await;
        vec![
            ("listing them", listed("/projects").await, "ms", FLAT),
            ("listing their runs", listed("/runs").await, "ms", FLAT),
            ("admitting a run", median(5, admit).await, "ms", FLAT),
            (
                "a preview's page",
                median(21, async |_| timed(kiln.visit(log.preview())).await).await,
                "ms",
                FLAT,
            ),
            peak(&kiln, 2.0),
        ]
    }
}

async fn reply(bytes: usize) -> Figures {
    let lines = (0u64..).map(|n| format!("<p>{:x}</p>\n", n.wrapping_mul(0x9e37_79b9_7f4a_7c15)));
    let page: String = std::iter::once("<!doctype html>\n".to_owned())
        .chain(lines.take(bytes / 24))
        .collect();
    let kiln = Kiln::without_browser("", [Reply::text(file("index.html", &page))]).await;
    let project = kiln.project("vanilla").await;

    vec![
        (
            "to the preview",
            timed(async { kiln.ask(&project).await.preview().len() }).await,
            "ms",
            LINEAR,
        ),
        peak(&kiln, LINEAR),
    ]
}
