//! Measures how many requests a second a preview serves for a file of 50 KB, beside nginx.

use std::os::unix::fs::PermissionsExt;

use reqwest::Method;
use tempfile::TempDir;

use crate::measure::*;
use crate::support::*;

const FILE_BYTES: usize = 50_000;

/// Requests are still counted, but one client may use all of the server.
const SETTINGS: &str =
    "[preview]\nrequests_per_minute = 100000000\nvisitor_requests_per_minute = 100000000";

pub async fn run() {
    let content = String::from_iter((0..FILE_BYTES / 10).map(|line| format!("{line:09}\n")));

    // The app has the file twice: under a name with a hash, and under its own.
    let page = app(
        "import url from './data.txt?url'\n",
        "<a href={url}>Data</a>",
    );
    let reply = file("src/data.txt", &content) + &file("public/data.txt", &content) + &page;
    let kiln = Kiln::with(SETTINGS, [Reply::text(reply)]).await;
    let log = kiln.ask(&kiln.public_project("vite-react").await).await;

    let build = log.each("build", "buildId")[0];
    let manifest = kiln.get(&format!("/builds/{build}/manifest")).await;
    let hashed_path = each(&manifest, "path")
        .into_iter()
        .find(|path| path.starts_with("assets/data-"))
        .unwrap();
    for path in [hashed_path, "data.txt"] {
        let request = kiln.app(Method::GET, log.preview(), &format!("/{path}"));
        assert_eq!(read(request).await.1, content);
    }

    let (nginx, _root) = start_nginx(&content).await;
    let host = log.preview().split_once("://").unwrap().1;
    let requests_per_second = async |address: &str, path: &str| {
        let request = format!("wrk.format('GET', '/{path}', {{Host = '{host}'}})");
        load(address, "", &[request]).await
    };
    let round = async || {
        [
            requests_per_second(&nginx.address, "data.txt").await,
            requests_per_second(&kiln.address, hashed_path).await,
            requests_per_second(&kiln.address, "data.txt").await,
        ]
    };
    let [nginx_rate, hashed_rate, unhashed_rate] = in_turns(round).await;

    let baseline = format!("nginx, {nginx_rate:.0}/s");
    for (label, rate) in [
        ("A preview's hashed asset of 50 KB", hashed_rate),
        (
            "The same with no hash, which asks the database",
            unhashed_rate,
        ),
    ] {
        let result = format!("{rate:.0}/s");
        row(label, &result, &baseline, rate / nginx_rate, Target::None);
    }
}

/// Starts nginx on a folder that holds `content` as data.txt. The folder must outlive the server.
async fn start_nginx(content: &str) -> (Nginx, TempDir) {
    let root = tempfile::Builder::new()
        .permissions(PermissionsExt::from_mode(0o755))
        .tempdir()
        .unwrap();
    std::fs::write(root.path().join("data.txt"), content).unwrap();

    let cores = std::thread::available_parallelism().unwrap();
    let nginx = Nginx::start(
        &format!("worker_processes {cores};"),
        "sendfile on; tcp_nopush on; keepalive_requests 100000000;",
        &format!("root {};", root.path().display()),
    )
    .await;

    (nginx, root)
}
