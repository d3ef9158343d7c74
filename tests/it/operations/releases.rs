//! What each release stored opens whole. The fixtures in `tests/releases` are never changed.

use std::fs::File;
use std::path::{Path, PathBuf};

use flate2::read::GzDecoder;
use reqwest::Method;

use crate::support::*;

pub const DATA_FOLDER: &str = ".local/share/appkiln";
/// The foreign channel that each fixture holds.
pub const CHANNEL: &str = "job-1";

/// Apps' addresses are made from `public_url`. The rest keeps a fixture's contents from expiring.
const SETTINGS: &str = "
    public_url = 'http://localhost:7700'
    [credits]
    enabled = true
    quote_seconds = 4000000000
    [retention]
    event_days = 0
    version_days = 0
    [channels]
    quiet_seconds = 4000000000
";

/// Starts a server with the settings under which fixtures are made and opened.
pub async fn start_server<const N: usize>(more_settings: &str, replies: [Reply; N]) -> Kiln {
    let settings = format!("{SQLITE}realtime_secret = '{SECRET}'\n{SETTINGS}{more_settings}");
    Kiln::with(&settings, replies).await
}

pub fn releases_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/releases")
}

/// Gets an API route, or an app's full URL. Returns the body as JSON or, failing that, as text.
pub async fn fetch(kiln: &Kiln, token: &str, route: &str) -> Value {
    let request = match route.strip_prefix("http://") {
        Some(url) => {
            let (host, path) = url.split_once('/').unwrap();
            kiln.app(Method::GET, &format!("http://{host}"), &format!("/{path}"))
        }
        None => kiln.with_token(token).api(Method::GET, route),
    };

    let (status, body) = read(request.header("accept", "application/json")).await;
    assert_eq!(status, 200, "{route}: {body}");
    serde_json::from_str(&body).unwrap_or(body.into())
}

/// One release's fixture: a home folder, and what that release answered about it.
struct Release {
    folder: PathBuf,
    recorded: Value,
}

impl Release {
    fn load(folder: PathBuf) -> Self {
        let answers = std::fs::read(folder.join("answers.json")).unwrap();
        let recorded = serde_json::from_slice(&answers).unwrap();
        Self { folder, recorded }
    }

    fn unpack_into(&self, home: &Home) {
        let archive = File::open(self.folder.join("home.tar.gz")).unwrap();
        tar::Archive::new(GzDecoder::new(archive))
            .unpack(home.path(""))
            .unwrap();
    }

    /// Starts a server on the release's data folder, or on a restore of its backup.
    async fn serve(&self, from_backup: bool) -> Kiln {
        let mut kiln = start_server("", [page("Went on")]).await;
        kiln.server.kill().await.unwrap();
        std::fs::remove_dir_all(kiln.home.path(DATA_FOLDER)).unwrap();
        self.unpack_into(&kiln.home);

        if from_backup {
            std::fs::remove_dir_all(kiln.home.path(DATA_FOLDER)).unwrap();
            kiln.home.run(&["restore", "backup.tar.gz"]).await.ok();
        }

        let mut serve = kiln.home.command(&["serve", "--listen", "127.0.0.1:0"]);
        (kiln.server, kiln.address) = kiln.home.serve(&mut serve).await;
        kiln.token = text(&self.recorded["token"]).to_owned();
        kiln
    }

    /// Checks that the foreign channel has every recorded event, and numbers the next one after
    /// them.
    async fn assert_channel_goes_on(&self, rt: &ChannelClient) {
        let events = self.recorded["channel"].as_array().unwrap();
        rt.publish(CHANNEL, [json!({"type": "later"})]).await;

        let mut viewer = rt.watch(CHANNEL, "&after=0").await;
        for event in events {
            assert_eq!(viewer.next().await, *event);
        }
        let later = json!({"type": "later", "seq": events.len() + 1});
        assert_contains(&viewer.next().await, &later, CHANNEL);
    }
}

/// Asserts that `actual` has all that `recorded` has. A later release may add fields.
#[track_caller]
fn assert_contains(actual: &Value, recorded: &Value, path: &str) {
    match (actual, recorded) {
        (Value::Object(actual), Value::Object(recorded)) => {
            for (name, recorded) in recorded {
                let Some(actual) = actual.get(name) else {
                    panic!("{path} lost {name}")
                };
                assert_contains(actual, recorded, &format!("{path}.{name}"));
            }
        }
        (Value::Array(actual), Value::Array(recorded)) if actual.len() == recorded.len() => {
            for (actual, recorded) in actual.iter().zip(recorded) {
                assert_contains(actual, recorded, path);
            }
        }
        _ => assert_eq!(actual, recorded, "{path}"),
    }
}

#[tokio::test]
async fn the_data_folder_and_the_backup_of_every_release_open_whole_and_go_on() {
    let folders: Vec<_> = releases_folder().read_dir().unwrap().collect();
    assert!(!folders.is_empty());

    for folder in folders {
        let release = Release::load(folder.unwrap().path());
        let recorded = &release.recorded;

        for from_backup in [false, true] {
            let kiln = release.serve(from_backup).await;
            if release.folder.ends_with("0.1.0-schema12") {
                reopen_preview(&kiln, text(&recorded["project"])).await;
            }

            for (route, body) in recorded["answers"].as_object().unwrap() {
                assert_contains(&fetch(&kiln, &kiln.token, route).await, body, route);
            }
            release
                .assert_channel_goes_on(&ChannelClient(kiln.address.clone()))
                .await;
            assert_credentials_work(&kiln, recorded).await;
            assert_unfinished_work_goes_on(&kiln, text(&recorded["waiting"])).await;
        }
    }
}

/// The upgrade from schema 12 closes every preview. The changelog's command opens one again.
async fn reopen_preview(kiln: &Kiln, project: &str) {
    let details = kiln.get(&format!("/projects/{project}")).await;
    let (status, _) = read(kiln.app(Method::GET, text(&details["previewUrl"]), "/")).await;
    assert_eq!(status, 401);

    kiln.cli(&format!("projects access {project} --preview public"))
        .await
        .ok();
}

/// Checks the share link, the password and the four sealed secrets.
async fn assert_credentials_work(kiln: &Kiln, recorded: &Value) {
    let project = format!("/projects/{}", text(&recorded["project"]));
    let shared = fetch(kiln, text(&recorded["share"]), &project).await;
    assert_eq!(shared["version"], 2);

    let sign_in = kiln
        .bare(Method::POST, "/session")
        .header("origin", "http://localhost:7700")
        .json(&json!({"email": "owner@example.com", "password": PASSWORD}));
    assert_eq!(send_json(sign_in).await.0, 200);

    let rotation = kiln.home.run(&["keys", "rotate"]).await.ok();
    assert_has(&rotation.stderr, "secret_key: 4");
}

/// Checks the run that waits for approval, the recording, and the mirror's unsent spool.
async fn assert_unfinished_work_goes_on(kiln: &Kiln, waiting_run: &str) {
    let (status, _) = kiln
        .post(&format!("/runs/{waiting_run}/approve"), json!({}))
        .await;
    assert_eq!(status, 200);
    let log = kiln.follow(waiting_run).await.log().await;
    assert_has(&kiln.visit(log.preview()).await, "Went on");
    assert_has(&kiln.model.sent(0), "Un café");

    let mut replay = kiln.client(&["build", "--replay", "recording.jsonl"]);
    let printed = Home::finish(&mut replay, "").await.ok().stdout;
    let preview = printed.split("/_auth/").next().unwrap();
    assert_has(&kiln.visit(preview).await, "Un café");

    kiln.home.run(&["mirror", "--flush"]).await.ok();
    let runs = kiln.home.run(&["runs", "list"]).await.ok();
    assert_has(&runs.stdout, "Spooled");
}

/// That backup keeps 43 of its channel's 44 events in packs, which PostgreSQL never had.
#[tokio::test]
async fn the_packed_events_of_a_schema_12_backup_restore_into_postgres() {
    let release = Release::load(releases_folder().join("0.1.0-schema12"));
    assert_eq!(release.recorded["channel"].as_array().unwrap().len(), 44);
    let old_home = Home::new();
    release.unpack_into(&old_home);
    let key = std::fs::read_to_string(old_home.path(DATA_FOLDER).join("secret-key")).unwrap();

    let postgres = Postgres::start();
    let home = Home::new();
    home.configure(&format!(
        "database_url = '{}'\nsecret_key = '{}'\nrealtime_secret = '{SECRET}'\n{SETTINGS}",
        postgres.url,
        key.trim()
    ));
    let backup = old_home.path("backup.tar.gz");
    home.run(&["restore", backup.to_str().unwrap()]).await.ok();

    let mut edge = home.command(&["edge", "--listen", "127.0.0.1:0"]);
    let (_edge, address) = home.serve(&mut edge).await;
    release
        .assert_channel_goes_on(&ChannelClient(address))
        .await;
}
