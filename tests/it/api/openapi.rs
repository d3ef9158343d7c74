//! Checks the OpenAPI document: as a snapshot, against the source, and against the server with
//! Schemathesis.

use crate::support::*;

#[tokio::test]
async fn the_openapi_document_changes_only_on_purpose() {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/openapi.json");
    let served = format!("{:#}\n", Kiln::start([]).await.get("/openapi.json").await);

    if std::env::var_os("UPDATE_OPENAPI").is_some() {
        std::fs::write(file, &served).unwrap();
    }
    assert!(
        std::fs::read_to_string(file).unwrap() == served,
        "if the change is meant, run `UPDATE_OPENAPI=1 cargo test openapi`"
    );
}

#[test]
fn the_document_has_every_route_that_is_declared_outside_the_api() {
    let document: Value = serde_json::from_str(include_str!("../../../docs/openapi.json")).unwrap();
    let files = walkdir::WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/src/server"))
        .into_iter()
        .flatten();
    let source: String = files
        .filter_map(|file| std::fs::read_to_string(file.path()).ok())
        .collect();
    let declared: Vec<_> = source
        .split(".route(\"")
        .skip(1)
        .map(|rest| rest.split('"').next().unwrap())
        .collect();
    assert!(declared.contains(&"/healthz"));

    for route in declared {
        assert!(
            document["paths"][route.replace("{*path}", "spend")].is_object(),
            "{route} is not in the document"
        );
    }
}

/// Schemathesis makes up addresses for models, repositories and webhooks, so it and its server get
/// a network of their own.
#[tokio::test]
async fn schemathesis_finds_no_fault() {
    let settings = format!(
        "{SQLITE}realtime_secret = '{SECRET}'\n{}",
        include_str!("../../clients/schemathesis-server.toml")
    );
    let mut kiln = Kiln::with(&settings, []).await;
    kiln.home
        .run(&["user", "add", "owner@example.com", "--admin"])
        .await
        .ok();
    let (project, preview) = kiln
        .project_with_rules(json!({"tasks": {"read": "anyone", "write": "anyone"}}))
        .await;
    let document = kiln
        .owner()
        .enter(&preview)
        .await
        .create("tasks", json!({"title": "One"}))
        .await;

    let run = kiln.get("/runs").await["items"][0]["id"].clone();
    let build = kiln.get(&format!("/projects/{project}/versions/1")).await["buildId"].clone();
    kiln.server.kill().await.unwrap();

    for name in [
        "schemathesis.toml",
        "schemathesis.sh",
        "schemathesis_hooks.py",
    ] {
        std::fs::copy(
            format!("{}/tests/clients/{name}", env!("CARGO_MANIFEST_DIR")),
            kiln.home.path(name),
        )
        .unwrap();
    }

    let mut command = kiln.home.program(
        "bwrap",
        &[&NO_NETWORK[..], &["sh", "schemathesis.sh"]].concat(),
    );
    let publish = token("channel", "publish");
    let subscribe = token(text(&run), "subscribe");
    let llm = token("channel", "llm");
    command
        .env("APPKILN", env!("CARGO_BIN_EXE_appkiln"))
        .env("SCHEMATHESIS", schemathesis())
        .envs([
            ("TOKEN", &kiln.token[..]),
            ("PROJECT", &project),
            ("RUN", text(&run)),
            ("BUILD", text(&build)),
            ("DOCUMENT", &document),
            ("APP", preview.split_once("://").unwrap().1),
            ("PUBLISH", &publish),
            ("SUBSCRIBE", &subscribe),
            ("LLM", &llm),
        ]);

    command.envs(std::env::vars().filter(|(name, _)| name.starts_with("SCHEMATHESIS_")));
    let output = command.output().await.unwrap();
    let report = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    println!("{report}");
    assert!(output.status.success());
}
