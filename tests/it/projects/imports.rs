//! What an import takes, drops and refuses.

use reqwest::Method;

use crate::support::*;

const PAGE: &str = "<!doctype html>\r\n<h1>Imported</h1>\r\n";

#[tokio::test]
async fn a_zip_a_tar_a_folder_and_a_repository_of_the_same_app_give_the_same_tree() {
    let forge = Forge::start().await;
    let kiln = Kiln::without_browser(&forge.allowed(), []).await;
    let app = [("index.html", PAGE), ("my pages/café.txt", "\0é")];

    let (clean, log) = kiln.import(zipped(app)).await;

    assert_has(&kiln.visit(log.preview()).await, "Imported");
    assert_eq!(kiln.source(&clean, "index.html").await.unwrap(), PAGE);

    let junk = [
        "My App/.git/config",
        "My App/node_modules/x/index.js",
        "My App/.DS_Store",
        "My App/Icon\r",
        "__MACOSX/My App/._index.html",
    ];

    let from_a_mac = [
        ("My App/index.html", PAGE),
        ("My App/my pages/cafe\u{301}.txt", "\0é"),
    ];
    let from_a_mac: Vec<_> = from_a_mac
        .into_iter()
        .chain(junk.map(|name| (name, "junk")))
        .collect();
    let (zip, log) = kiln.import(zipped(from_a_mac.clone())).await;
    assert_has(text(&log.problem("left_out")["message"]), "node_modules");
    assert_eq!(
        kiln.get(&format!("/projects/{zip}")).await["name"],
        "My App"
    );

    let backslashed = app.map(|(name, text)| (format!("a/b/{name}").replace('/', "\\"), text));
    let (from_windows, _) = kiln.import(zipped(backslashed)).await;

    let (tar, log) = kiln
        .import(tarred(
            &[&from_a_mac[..], &[("./My App/home.html -> index.html", "")]].concat(),
        ))
        .await;
    assert_has(&log.each("problem", "message").concat(), "home.html");

    for (name, text) in &from_a_mac {
        kiln.home.write(&name.replace("My App", "app"), text);
    }

    std::fs::write(kiln.home.path("app.zip"), zipped(app)).unwrap();
    let url = forge.create("team/app", false);
    let script = r"
        printf '<!doctype html>\r\n<h1>Imported</h1>\r\n' > index.html
        mkdir 'my pages'
        printf '\0é' > 'my pages/café.txt'
        mkdir part
        git update-index --add --cacheinfo 160000,1111111111111111111111111111111111111111,part";
    forge.commit("team/app", script);
    let bare = forge.bare("team/app").display().to_string();
    let mut projects = vec![zip, from_windows, tar];

    for source in ["app", "app.zip", &url, &bare, &format!("file://{bare}")] {
        let imported = kiln.cli(&format!("projects import {source}")).await.ok();
        projects.push(imported.stdout.trim().to_owned());
    }

    for project in projects {
        assert_eq!(kiln.files(&project).await, kiln.files(&clean).await);
    }

    let over_ssh = kiln.cli("projects import git@example.com:a/b.git").await;
    assert_has(&over_ssh.stderr, "starts with https://");
}

#[tokio::test]
async fn what_points_outside_or_is_past_a_limit_is_refused_and_leaves_no_project() {
    let kiln = Kiln::start([]).await;
    let whole = tarred(&[("index.html", PAGE)]);
    let many = zipped((0..5001).map(|number| (format!("{number}.txt"), "")));

    for (archive, code, message) in [
        (
            zipped([("index.html", PAGE), ("../outside", "x")]),
            "bad_import",
            "points outside",
        ),
        (
            zipped([("a\\..\\..\\outside", "x")]),
            "bad_import",
            "points outside",
        ),
        (
            zipped([("C:\\outside", "x")]),
            "bad_import",
            "points outside",
        ),
        (
            tarred(&[("/tmp/outside", "x")]),
            "bad_import",
            "points outside",
        ),
        (
            tarred(&[("index.html", PAGE), ("link -> /etc", "")]),
            "bad_import",
            "points outside",
        ),
        (
            tarred(&[("app/index.html", PAGE), ("app/link -> ../x", "")]),
            "bad_import",
            "points outside",
        ),
        (
            zipped([("node_modules/a.js", "x")]),
            "bad_import",
            "no files",
        ),
        (
            whole[..whole.len() - 4].to_vec(),
            "bad_import",
            "cannot be read",
        ),
        (b"Rar!".to_vec(), "bad_import", "neither"),
        (Vec::new(), "bad_import", "neither"),
        (
            zipped([("video.mp4", vec![0; 30 << 20])]),
            "too_large",
            "video.mp4",
        ),
        (many, "too_large", "too much"),
    ] {
        let error = send_json(kiln.importing(archive)).await.1["error"].clone();
        assert_eq!(error["code"], code, "{message}: {error}");
        assert_has(text(&error["message"]), message);
    }

    assert_eq!(kiln.get("/projects").await["items"], json!([]));
}

#[tokio::test]
async fn a_git_address_is_under_the_fetchers_rules_and_no_redirect_is_followed() {
    let forge = Forge::start().await;
    let other = Forge::start().await;
    let kiln = Kiln::without_browser(&forge.allowed(), []).await;
    let create_repository = |forge: &Forge, name: &str, private: bool| {
        let url = forge.create(name, private);
        forge.commit(name, "echo '<h1>Hi</h1>' > index.html");
        url
    };
    let open = create_repository(&forge, "team/app", false);
    let closed = create_repository(&forge, "team/secret", true);
    let inner = create_repository(&other, "team/app", false);

    let bare = forge.bare("team/app").display().to_string();
    for (url, branch, message) in [
        (inner.clone(), "main", "cannot be used"),
        (
            inner.replace("127.0.0.1", "localhost"),
            "main",
            "cannot be used",
        ),
        (format!("file://{bare}"), "main", "https address"),
        (bare, "main", "https address"),
        (
            open.replace("://", "://name:password@"),
            "main",
            "no password",
        ),
        (open.replace("team", "moved"), "main", "redirects"),
        (open.clone(), "absent", "no branch absent"),
        (open.clone(), "--upload-pack=x", "no name for a branch"),
        (closed.clone(), "main", "refuses you"),
    ] {
        let (status, body) = kiln
            .post("/projects/import", json!({"url": url, "branch": branch}))
            .await;
        assert!((400..500).contains(&status), "{url}: {status} {body}");
        assert_has(text(&body["error"]["message"]), message);
    }

    Home::finish(&mut kiln.client(&["git", "login", &closed]), FORGE_TOKEN)
        .await
        .ok();
    let import = || {
        send_json(
            kiln.api(Method::POST, "/projects/import")
                .header("idempotency-key", "1")
                .json(&json!({"url": closed})),
        )
    };
    let first = import().await.1;
    let again = import().await.1;
    assert_eq!(first["project"]["name"], "secret");
    assert_eq!(first["run"]["id"], again["run"]["id"]);

    let project = text(&first["project"]["id"]);
    let connection = kiln.get(&format!("/projects/{project}/remote")).await;
    assert_eq!(connection["remote"]["branch"], "main");
}

#[tokio::test]
async fn an_app_that_fails_its_checks_is_imported_whole_with_the_report_and_can_be_fixed() {
    let kiln = Kiln::start([Reply::text(file("script.js", "1\n"))]).await;

    let (project, log) = kiln
        .import(zipped([
            (
                "index.html",
                "<h1>Hi</h1><script src=\"script.js\"></script>",
            ),
            ("script.js", "("),
        ]))
        .await;
    log.ended("failed", "checks_failed").problem("syntax_error");
    let version = kiln.get(&format!("/projects/{project}/versions/1")).await;
    assert!(version["previewUrl"].is_null());
    assert!(version["problems"].to_string().contains("script.js"));
    assert_eq!(
        each(&kiln.files(&project).await, "path"),
        ["index.html", "script.js"]
    );

    kiln.ask(&project).await.preview();
}
