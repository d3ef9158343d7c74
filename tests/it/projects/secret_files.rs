//! Files that look like secrets or dumps stay in their project, and go nowhere else.

use reqwest::Method;
use sqlx::ConnectOptions;
use sqlx::sqlite::SqliteConnectOptions;

use crate::support::*;

/// Text that appears in each secret, and nowhere else.
const MARKER: &str = "Xq7Zr4Lm9Tw2";

/// The files of [`archive_with_secrets`] that hold a secret.
const SECRETS: [&str; 7] = [
    "deploy/id_rsa",
    "prod.env",
    "config/secrets.json",
    "dump.sql",
    "export/people.sql",
    "notes/keys.txt",
    "script.js",
];

/// Returns a zip of an app with each kind of secret file, and a migration that is not one.
fn archive_with_secrets() -> Vec<u8> {
    let key = format!("sk-proj-{}", MARKER.repeat(3));
    zipped([
        (
            "index.html",
            "<!doctype html><title>Shop</title><h1>Shop</h1><script src=\"script.js\"></script>"
                .to_owned(),
        ),
        (
            "script.js",
            format!("const key = '{key}'\nconst greeting = 'Hello'\n"),
        ),
        ("deploy/id_rsa", MARKER.to_owned()),
        ("prod.env", format!("DB_PASSWORD={MARKER}\n")),
        (
            "config/secrets.json",
            format!("{{\"password\": \"{MARKER}\"}}"),
        ),
        (
            "dump.sql",
            format!("INSERT INTO users VALUES ('{MARKER}');"),
        ),
        (
            "export/people.sql",
            format!("insert into people values ('{MARKER}');"),
        ),
        ("notes/keys.txt", format!("OpenAI: {key}")),
        (
            "migrations/001.sql",
            "INSERT INTO roles VALUES ('admin');".to_owned(),
        ),
    ])
}

/// Asserts that `bytes` hold no secret. `what` names them in the failure.
#[track_caller]
fn assert_clean(what: &str, bytes: impl AsRef<[u8]>) {
    assert!(
        !String::from_utf8_lossy(bytes.as_ref()).contains(MARKER),
        "{what} holds a secret"
    );
}

#[tokio::test]
async fn an_import_names_its_secrets_and_neither_visitors_nor_link_holders_get_them() {
    let kiln = Kiln::start([]).await;

    let (project, log) = kiln.import(archive_with_secrets()).await;
    let base = format!("/projects/{project}");
    let named: Vec<_> = log
        .problems()
        .into_iter()
        .filter(|problem| problem["code"] == "secret_file")
        .map(|problem| text(&problem["path"]))
        .collect();
    let mut expected = SECRETS;
    expected.sort_unstable();
    assert_eq!(named, expected);

    let site = kiln.site(&project, "shop").await;
    let edited = kiln
        .save(&project, "prod.env", &format!("DB_PASSWORD={MARKER}2\n"))
        .await;
    let run = text(&kiln.get("/runs").await["items"][0]["id"]).to_owned();
    let build = edited.each("build", "buildId")[0];
    let (_, link) = kiln.post(&format!("{base}/shares"), json!({})).await;
    let guest = kiln.with_token(secret(text(&link["url"])));
    let get = async |route: &str| {
        let response = guest.api(Method::GET, route).send().await.unwrap();
        response.bytes().await.unwrap()
    };

    for path in SECRETS {
        assert_has(&kiln.source(&project, path).await.unwrap(), MARKER);
        for app in [log.preview(), &site] {
            let response = kiln.fetch(app, &format!("/{path}")).await;
            assert_clean(path, response.bytes().await.unwrap());
        }

        for files in [
            format!("{base}/files"),
            format!("/runs/{run}/files"),
            format!("/builds/{build}/files"),
        ] {
            assert_clean(&files, get(&format!("{files}/{path}")).await);
        }
    }

    for route in [
        format!("{base}/search?q=Xq7"),
        format!("/runs/{run}/events"),
        format!("/runs/{run}/recording"),
    ] {
        assert_clean(&route, get(&route).await);
    }

    for format in ["source", "git", "site"] {
        let export = unzipped(&get(&format!("{base}/export?format={format}&version=1")).await);
        assert!(
            export.keys().all(|path| !path.ends_with("prod.env")),
            "{format}"
        );

        for (path, bytes) in &export {
            assert_clean(path, bytes);
        }
    }

    let script = kiln.fetch(&site, "/script.js").await.text().await.unwrap();
    assert_eq!(
        script,
        "const key = '[redacted]'\nconst greeting = 'Hello'\n"
    );

    let (status, _) = guest.get(&format!("{base}/files/migrations/001.sql")).await;
    assert_eq!(status, 200);
}

#[tokio::test]
async fn a_stored_build_that_holds_secrets_does_not_serve_them() {
    let kiln = Kiln::without_browser(SQLITE, []).await;

    let (project, _) = kiln.import(archive_with_secrets()).await;
    let site = kiln.site(&project, "shop").await;

    // Make the stored build a copy of its version's files, secrets included.
    let file = kiln.home.path(".local/share/appkiln/appkiln.db");
    let options = SqliteConnectOptions::new().filename(file);
    let mut database = options.connect().await.unwrap();
    sqlx::query("UPDATE builds SET output = (SELECT tree FROM versions)")
        .execute(&mut database)
        .await
        .unwrap();

    assert_eq!(kiln.fetch(&site, "/dump.sql").await.status(), 404);

    for path in SECRETS {
        let response = kiln.fetch(&site, &format!("/{path}")).await;
        assert_clean(path, response.bytes().await.unwrap());
    }
}

#[tokio::test]
async fn a_model_can_neither_read_nor_destroy_a_secret() {
    let prying = Reply::text("")
        .call("read_file", json!({"path": "prod.env"}))
        .call("read_file", json!({"path": "script.js"}))
        .call("search_files", json!({"text": "Xq7"}))
        .call("run_command", json!({"command": "grep -r Xq7 ."}))
        .call(
            "edit_file",
            json!({"path": "script.js", "find": "sk-proj-", "replace": ""}),
        )
        .call(
            "write_file",
            json!({"path": "config/secrets.json", "content": "{}"}),
        )
        .call("delete_file", json!({"path": "deploy"}))
        .call(
            "write_file",
            json!({"path": "about.html", "content": "<!doctype html><h1>About</h1>"}),
        );

    let kiln = Kiln::start([
        prying,
        Reply::text("Done"),
        Reply::text("Done"),
        Reply::text("Done"),
    ])
    .await;

    let (project, _) = kiln.import(archive_with_secrets()).await;

    let log = kiln
        .ask_with(
            &project,
            json!({"content": "Use prod.env, secrets, dump and keys", "model": "openai"}),
        )
        .await;
    let tools = log.of("tool");
    let finished = tools.iter().filter(|tool| tool["state"] != "running");
    assert_eq!(finished.count(), 8);

    for call in 0..kiln.model.calls() {
        assert_clean("a request to the model", kiln.model.sent(call));
    }

    assert_has(&kiln.model.sent(1), "const key = '[redacted]'");
    assert_has(&kiln.model.sent(1), "so you are not shown it");

    kiln.finish(kiln.api(Method::POST, &format!("/projects/{project}/draft/show")))
        .await
        .preview();
    assert!(kiln.source(&project, "about.html").await.is_some());

    for path in SECRETS {
        assert_has(&kiln.source(&project, path).await.unwrap(), MARKER);
    }
}

#[tokio::test]
async fn a_build_gets_the_public_variables_of_an_env_file_and_nothing_else_of_it() {
    let kiln = Kiln::without_browser("", []).await;
    let project = kiln.project("vite-react").await;
    let env = format!("VITE_REGION=north\nDB_PASSWORD={MARKER}\n");
    let source = "\
import env from '../.env?raw'
export default function App() {
  return <h1>{import.meta.env.VITE_REGION} {env}</h1>
}
";
    kiln.save(&project, ".env", &env).await;
    kiln.open_preview(&project).await;

    let page = render(kiln.save(&project, "src/App.tsx", source).await.preview()).await;
    assert_has(&page, ">north ");
    assert_clean("the page", page);
}
