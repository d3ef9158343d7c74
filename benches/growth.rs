//! Measures each job at its usual size and at ten times that.
//!
//! A job that has ten times the work may take ten times as long. Any other must take no longer.

use futures_util::{StreamExt, stream};
use reqwest::Method;

use crate::builds::{edit, import};
use crate::measure::*;
use crate::support::*;

/// The growth allowed for a job whose work grows with its size, with room for noise.
pub const LINEAR: f64 = 12.0;
/// The growth allowed for a job whose work does not, with room for noise.
pub const FLAT: f64 = 1.5;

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

/// One measurement of a job at one size.
#[derive(Clone)]
pub struct Figure {
    what: &'static str,
    value: f64,
    unit: &'static str,
    /// The factor by which it may grow at ten times the size.
    allowed_growth: f64,
}

pub type Figures = Vec<Figure>;

impl Figure {
    pub fn millis(what: &'static str, value: f64, allowed_growth: f64) -> Self {
        Self {
            what,
            value,
            unit: "ms",
            allowed_growth,
        }
    }

    fn peak_memory(kiln: &Kiln, allowed_growth: f64) -> Self {
        Self {
            what: "the server's peak memory",
            value: memory(kiln, "VmHWM:") / 1024.0,
            unit: "MiB",
            allowed_growth,
        }
    }
}

/// Prints one row for each figure, with its growth from the usual size to the large one.
pub fn compare([usual, large]: [Figures; 2], large_size: &str, usual_size: &str) {
    for (usual, large) in usual.into_iter().zip(large) {
        row(
            &format!("{large_size}: {}", large.what),
            &format!("{:.1} {}", large.value, large.unit),
            &format!("{usual_size}: {:.1} {}", usual.value, usual.unit),
            large.value / usual.value,
            Target::AtMost(usual.allowed_growth),
        );
    }
}

/// Returns the median of each figure over several rounds. The sizes take turns, so that a slow
/// minute of the machine falls on both.
pub async fn medians(round: impl AsyncFn() -> [Figures; 2]) -> [Figures; 2] {
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        rounds.push(round().await);
    }

    let mut sizes = rounds[0].clone();
    for (size, figures) in sizes.iter_mut().enumerate() {
        for (place, figure) in figures.iter_mut().enumerate() {
            let values = rounds.iter().map(|round| round[size][place].value);
            figure.value = quantile(values.collect(), 0.5);
        }
    }

    sizes
}

/// Measures an edit in a project with `count` extra modules.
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
        Figure::millis("an edit, to the preview", time, LINEAR),
        Figure::peak_memory(&kiln, LINEAR),
    ]
}

/// Measures a run with `count` events.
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
        let request = client.post(&url).bearer_auth(&kiln.token);
        assert_eq!(read(request.body(body.clone())).await.0, 200);
    };

    let appending = timed(stream::iter(0..count / 100).for_each(|_| append())).await;
    let shown = median(21, async |_| timed(kiln.get(&format!("/runs/{run}"))).await).await;

    let end = json!({"status": "succeeded"});
    assert_eq!(kiln.post(&format!("/runs/{run}/end"), end).await.0, 200);

    let reading = timed(async {
        let (_, stream) = read(kiln.api(Method::GET, &format!("/runs/{run}/events"))).await;
        assert!(stream.len() > count * 200);
    })
    .await;

    vec![
        Figure::millis("appending them", appending, LINEAR),
        Figure::millis("reading them", reading, LINEAR),
        Figure::millis("showing the run", shown, FLAT),
        Figure::peak_memory(&kiln, 2.0),
    ]
}

/// Measures servers with 1,000 and with 10,000 projects.
async fn history() -> [Figures; 2] {
    let usual = projects(1000).await;
    let large = projects(10_000).await;
    medians(async || [usual().await, large().await]).await
}

/// Starts a server with `count` projects and as many ended runs, and returns a function that
/// measures it.
async fn projects(count: usize) -> impl AsyncFn() -> Figures {
    let kiln = Kiln::without_browser("", [page("One")]).await;
    let client = keeping_client();
    let log = kiln.ask(&kiln.public_project("vanilla").await).await;
    let post = async |path: &str, body: Value| {
        let request = client.post(format!("http://{}/api/v1{path}", kiln.address));
        send_json(request.bearer_auth(&kiln.token).json(&body))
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
        let visit = async |_| timed(kiln.visit(log.preview())).await;
        vec![
            Figure::millis("listing them", listed("/projects").await, FLAT),
            Figure::millis("listing their runs", listed("/runs").await, FLAT),
            Figure::millis("admitting a run", median(5, admit).await, FLAT),
            Figure::millis("a preview's page", median(21, visit).await, FLAT),
            Figure::peak_memory(&kiln, 2.0),
        ]
    }
}

/// Measures a run whose reply has about this many bytes.
async fn reply(bytes: usize) -> Figures {
    let lines = (0u64..).map(|n| format!("<p>{:x}</p>\n", n.wrapping_mul(0x9e37_79b9_7f4a_7c15)));
    let page: String = std::iter::once("<!doctype html>\n".to_owned())
        .chain(lines.take(bytes / 24))
        .collect();
    let kiln = Kiln::without_browser("", [Reply::text(file("index.html", &page))]).await;
    let project = kiln.project("vanilla").await;

    let time = timed(async { kiln.ask(&project).await.preview().len() }).await;
    vec![
        Figure::millis("to the preview", time, LINEAR),
        Figure::peak_memory(&kiln, LINEAR),
    ]
}
