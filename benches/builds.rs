//! From a change to a checked build and to the preview, against Vite by itself.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use reqwest::Method;
use tokio::process::Command;

use crate::measure::*;
use crate::support::*;

/// The file that every edit changes.
const CHANGED: &str = "src/pages/Settings.tsx";
/// How long the model takes to stream a new app.
const STREAMING: Duration = Duration::from_secs(5);
/// How many edits each round times.
const EDITS: usize = 3;

/// Returns the text of [`CHANGED`] with `number` in its heading.
fn changed(number: usize) -> String {
    let changed = include_str!("app/src/pages/Settings.tsx").replacen(
        ">Profile<",
        &format!(">Settings {number}<"),
        1,
    );
    assert_has(&changed, &format!("Settings {number}"));
    changed
}

/// Returns a reply that writes an app of three routes, using only the template's packages.
pub fn new_app() -> String {
    let add_item = "onClick={() => setItems([...items, 'New'])}";
    let page = |name: &str| {
        let text = format!(
            r#"import {{ useState }} from 'react'
import {{ Plus, Trash2 }} from 'lucide-react'

export default function {name}() {{
  const [items, setItems] = useState(['First', 'Second'])
  return (
    <main className="mx-auto max-w-xl space-y-4 p-6">
      <h1 className="text-2xl font-semibold">{name}</h1>
      {{items.map((item, at) => (
        <p key={{at}} className="flex justify-between rounded-lg border p-3">
          {{item}} <Trash2 onClick={{() => setItems(items.filter((_, other) => other !== at))}} />
        </p>
      ))}}
      <button className="rounded bg-indigo-600 p-2 text-white" {add_item}><Plus /></button>
    </main>
  )
}}
"#
        );
        file(&format!("src/pages/{name}.tsx"), &text)
    };

    let names = ["Tasks", "Notes", "Links"];
    let imports = names
        .map(|name| format!("import {name} from './pages/{name}'\n"))
        .concat();
    let routes = concat!(
        r#"<Routes><Route path="/" element={<Tasks />} />"#,
        r#"<Route path="/notes" element={<Notes />} />"#,
        r#"<Route path="/links" element={<Links />} /></Routes>"#,
    );
    let imports =
        format!("import {{ BrowserRouter, Route, Routes }} from 'react-router'\n{imports}");

    let body = format!("<BrowserRouter>{routes}</BrowserRouter>");
    names.map(page).concat() + &app(&imports, &body)
}

/// Asserts that the run passed all four checks, with no repair and no type error.
pub fn assert_checked(log: &Log) {
    log.preview();
    let [report] = log.of("report")[..] else {
        panic!("it took repairs: {:#?}", log.problems())
    };
    assert!(
        report["visited"] == true && !log.codes().iter().any(|code| code.starts_with("type")),
        "{report:#}"
    );
}

pub async fn run() {
    let old = checkout("vite5", &["vite@5.4", "@vitejs/plugin-react@4"]).await;
    let new = checkout("vite8", &[]).await;
    let current = median(3, async |number| vite_build(&new, number).await).await;
    let update = dev_update(&new).await;

    let kiln = Kiln::start([]).await;
    let project = import(&kiln, Vec::new()).await;

    // On a new machine, this installs the template's packages.
    new_project(&kiln).await;

    let mut turn = 0;
    let round = async || {
        turn += 1;
        let mut edits = Vec::new();

        for number in 0..EDITS {
            edits.push(edit(&kiln, &project, turn * EDITS + number).await);
        }

        let [built, moved] =
            [0, 1].map(|place| quantile(edits.iter().map(|times| times[place]).collect(), 0.5));
        let first = new_project(&kiln).await;

        // What the server does after a run must not slow the baseline.
        tokio::time::sleep(Duration::from_secs(2)).await;
        [built, moved, first, vite_build(&old, turn).await]
    };

    let [built, moved, first, baseline] = in_turns(round).await;

    let against = format!("Vite 5.4's build, {baseline:.0} ms");
    let show = |what, ours: f64, target| {
        row(
            what,
            &format!("{ours:.0} ms"),
            &against,
            baseline / ours,
            target,
        )
    };

    show(
        "An edit, to a type-checked build",
        built,
        Target::AtLeast(20.0),
    );
    show(
        "For scale: Vite 8's build, unchecked",
        current,
        Target::None,
    );
    show(
        "For scale: its dev server's update, unchecked",
        update,
        Target::None,
    );
    show("An edit, to the preview", moved, Target::AtLeast(6.0));
    show(
        "A new project, from the model's last byte to the preview",
        first,
        Target::AtLeast(5.0),
    );
}

/// Builds a new project, and returns the milliseconds from the model's last byte to the run's end.
pub async fn new_project(kiln: &Kiln) -> f64 {
    let mut reply = Reply::text(new_app()).held();
    reply.time = STREAMING;
    kiln.model.add([reply]);
    let calls = kiln.model.calls();
    let stream = kiln
        .follow(&kiln.send(&kiln.project("vite-react").await).await)
        .await;
    until("the model is asked", || kiln.model.calls() > calls).await;
    tokio::time::sleep(STREAMING).await;
    kiln.model.release();

    timed(async { assert_checked(&stream.log().await) }).await
}

/// Imports benches/app with `more` files, and returns the project's id.
pub async fn import(kiln: &Kiln, more: Vec<(String, Vec<u8>)>) -> String {
    let mut files = BTreeMap::from_iter(bench_app());
    files.extend(more);

    let (project, log) = kiln.import(zipped(files)).await;
    assert_checked(&log);
    project
}

/// Saves one edit. Returns the milliseconds from the request to the draft's `build` event, and to
/// the run's end.
pub async fn edit(kiln: &Kiln, project: &str, number: usize) -> [f64; 2] {
    // Pause as a person would, to look at the result of the last edit.
    tokio::time::sleep(Duration::from_secs(1)).await;
    let request = kiln
        .api(Method::PUT, &format!("/projects/{project}/files/{CHANGED}"))
        .body(changed(number));
    let start = Instant::now();
    let mut stream = Stream::new(
        request
            .header("accept", "text/event-stream")
            .send()
            .await
            .unwrap(),
    );
    stream
        .until(|event| event["type"] == "build" && event["draft"] == true)
        .await;
    let built = start.elapsed();
    let log = stream.log().await;
    let moved = start.elapsed();
    assert_checked(&log);

    [built, moved].map(millis)
}

/// Copies benches/app to a folder and installs it with npm, as its author would.
async fn checkout(name: &str, packages: &[&str]) -> PathBuf {
    let folder = std::env::temp_dir().join(format!(
        "appkiln-bench-{}-{name}",
        rustix::process::geteuid().as_raw()
    ));
    for (path, bytes) in bench_app() {
        std::fs::create_dir_all(folder.join(&path).parent().unwrap()).unwrap();
        std::fs::write(folder.join(path), bytes).unwrap();
    }

    output(
        Command::new("npm")
            .args(["install", "--ignore-scripts", "--no-audit"])
            .args(packages)
            .current_dir(&folder),
    )
    .await;
    folder
}

fn vite(folder: &Path) -> Command {
    let mut command = Command::new("node");
    // Its dev server would otherwise end with its stdin.
    command
        .arg("node_modules/vite/bin/vite.js")
        .current_dir(folder)
        .env("CI", "true");
    command
}

/// Makes an edit, and returns the milliseconds that `vite build` takes.
async fn vite_build(folder: &Path, number: usize) -> f64 {
    std::fs::write(folder.join(CHANGED), changed(number)).unwrap();
    timed(output(vite(folder).arg("build"))).await
}

/// Returns the median milliseconds from a write until Vite's dev server has announced it and served
/// the module's new text. No browser runs the module.
async fn dev_update(folder: &Path) -> f64 {
    let address = free_address();
    let _server = peer(
        vite(folder).args([
            "--host",
            "127.0.0.1",
            "--port",
            address.split(':').nth(1).unwrap(),
        ]),
        &address,
    )
    .await;

    let fetch = async || {
        read(http().get(format!("http://{address}/{CHANGED}")))
            .await
            .1
    };
    fetch().await;
    let mut socket = connect(
        &format!("ws://{address}/"),
        &[("sec-websocket-protocol", "vite-hmr")],
    )
    .await
    .unwrap();

    median(9, async |number| {
        tokio::time::sleep(Duration::from_millis(500)).await;
        std::fs::write(folder.join(CHANGED), changed(100 + number)).unwrap();
        timed(async {
            loop {
                let message = socket.next().await.unwrap().unwrap();
                if message.to_string().contains("Settings.tsx") {
                    break;
                }
            }
            assert_has(&fetch().await, &format!("Settings {}", 100 + number));
        })
        .await
    })
    .await
}
