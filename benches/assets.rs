//! A preview's file of 50 KB, against nginx.

use reqwest::Method;

use crate::measure::*;
use crate::support::*;

const BYTES: usize = 50_000;

pub async fn run() {
    // Rates are still counted, but one client may use all of the server.
    let limits =
        "[preview]\nrequests_per_minute = 100000000\nvisitor_requests_per_minute = 100000000";
    let content = String::from_iter((0..BYTES / 10).map(|line| format!("{line:09}\n")));
    let files = ["src/data.txt", "public/data.txt"]
        .map(|path| file(path, &content))
        .concat();
    let kiln = Kiln::with(
        limits,
        [Reply::text(
            files
                + &app(
                    "import url from './data.txt?url'\n",
                    "<a href={url}>Data</a>",
                ),
        )],
    )
    .await;
    let log = kiln.ask(&kiln.public_project("vite-react").await).await;
    let host = log.preview().split_once("://").unwrap().1;
    let manifest = kiln
        .get(&format!(
            "/builds/{}/manifest",
            log.each("build", "buildId")[0]
        ))
        .await;
    let hashed = each(&manifest, "path")
        .into_iter()
        .find(|path| path.starts_with("assets/data-"))
        .unwrap();

    let folder = tempfile::Builder::new()
        .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o755))
        .tempdir()
        .unwrap();
    std::fs::write(folder.path().join("data.txt"), &content).unwrap();
    let workers = format!(
        "worker_processes {};",
        std::thread::available_parallelism().unwrap()
    );
    let tuned = "sendfile on; tcp_nopush on; keepalive_requests 100000000;";
    let nginx = Nginx::start(
        &workers,
        tuned,
        &format!("root {};", folder.path().display()),
    )
    .await;

    let rate = async |address: &str, path: &str| {
        load(
            address,
            "",
            &[format!("wrk.format('GET', '/{path}', {{Host = '{host}'}})")],
        )
        .await
    };

    for path in [hashed, "data.txt"] {
        assert_eq!(
            read(kiln.app(Method::GET, log.preview(), &format!("/{path}")))
                .await
                .1,
            content
        );
    }

    let round = async || {
        [
            rate(&nginx.address, "data.txt").await,
            rate(&kiln.address, hashed).await,
            rate(&kiln.address, "data.txt").await,
        ]
    };
    let [theirs, with_hash, without] = in_turns(round).await;

    for (what, ours, target) in [
        (
            "A preview's hashed asset of 50 KB",
            with_hash,
            Target::AtLeast(0.8),
        ),
        (
            "The same with no hash, which asks the database",
            without,
            Target::None,
        ),
    ] {
        row(
            what,
            &format!("{ours:.0}/s"),
            &format!("nginx, {theirs:.0}/s"),
            ours / theirs,
            target,
        );
    }
}
