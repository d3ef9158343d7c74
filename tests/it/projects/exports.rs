//! Taking a project away.

use crate::support::*;

#[tokio::test]
async fn an_export_holds_nothing_of_ours_imports_as_the_same_tree_and_builds_outside_the_product() {
    let kiln = Kiln::without_browser(
        "",
        [Reply::text(
            app("", "<h1>Mine to keep</h1>") + &file("public/é ü.txt", "a\n"),
        )],
    )
    .await;
    let project = kiln.project("vite-react").await;
    kiln.owner()
        .patch(
            &format!("/projects/{project}"),
            json!({"name": "../My \"App\""}),
        )
        .await;

    kiln.ask(&project).await.preview();
    kiln.save(&project, "later.txt", "x").await;

    let export = async || {
        kiln.cli(&format!("projects export {project} --version 1"))
            .await
    };
    assert_eq!(export().await.ok().stdout, "my-app.zip\n");
    assert_has(&export().await.stderr, "--out");

    let mut zip =
        zip::ZipArchive::new(std::fs::File::open(kiln.home.path("my-app.zip")).unwrap()).unwrap();
    zip.extract(kiln.home.path("")).unwrap();
    let listed = kiln
        .get(&format!("/projects/{project}/files?version=1"))
        .await;
    assert_eq!(zip.len(), each(&listed, "path").len());

    for path in each(&listed, "path") {
        let exported = std::fs::read_to_string(kiln.home.path("my-app").join(path)).unwrap();
        assert!(!exported.contains("kiln"), "{path}");
        assert!(!exported.contains("127.0.0.1"), "{path}");
        assert_eq!(Some(exported), kiln.source(&project, path).await);
    }

    let (copy, log) = kiln
        .import(std::fs::read(kiln.home.path("my-app.zip")).unwrap())
        .await;
    kiln.open_preview(&copy).await;
    assert_has(&render(log.preview()).await, "Mine to keep");
    assert_eq!(kiln.files(&copy).await, listed);
    assert_eq!(
        kiln.get(&format!("/projects/{copy}")).await["template"],
        "vite-react"
    );

    let printed = kiln
        .cli(&format!("projects export {project} --format site"))
        .await
        .ok();
    assert_eq!(printed.stdout, "my-app-site.zip\n");

    let site: Vec<_> = unzipped(&std::fs::read(kiln.home.path("my-app-site.zip")).unwrap())
        .into_values()
        .flatten()
        .collect();
    let site = String::from_utf8_lossy(&site);
    assert!(site.contains("Mine to keep"));
    assert!(!site.contains("kiln"));

    let mut build = tokio::process::Command::new("sh");
    build.args([
        "-c",
        "npm install --no-audit --no-fund && npm run build && grep -r 'Mine to keep' dist",
    ]);
    let output = build
        .current_dir(kiln.home.path("my-app"))
        .output()
        .await
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}

#[tokio::test]
async fn a_git_export_is_a_clean_checkout_with_one_commit_for_each_version() {
    let kiln = Kiln::without_browser(
        "",
        [
            page("One"),
            Reply::text(file("a b é.txt", "x") + "<delete path=\"style.css\"/>"),
        ],
    )
    .await;
    let project = kiln.project("vanilla").await;

    kiln.ask_with(&project, json!({"content": "First"})).await;
    kiln.ask_with(
        &project,
        json!({"content": "Second\ncommit refs/heads/other"}),
    )
    .await;
    kiln.save(&project, "%22quoted%22.txt", "x\r\n").await;
    kiln.cli(&format!("projects export {project} --format git"))
        .await
        .ok();
    zip::ZipArchive::new(std::fs::File::open(kiln.home.path("app-git.zip")).unwrap())
        .unwrap()
        .extract(kiln.home.path(""))
        .unwrap();

    let git = |arguments: &str| {
        git(
            &kiln.home.path("app"),
            &arguments.split(' ').collect::<Vec<_>>(),
        )
    };
    assert_eq!(
        git("log --format=%s"),
        "Edited \"quoted\".txt\nSecond commit refs/heads/other\nFirst"
    );
    assert_eq!(git("status --porcelain"), "");
    assert_eq!(git("fsck --strict"), "");
    assert_eq!(git("branch"), "* main");
    assert_has(&git("show HEAD~2:index.html"), "One");

    let (copy, _) = kiln
        .import(kiln.export(&project, "?format=git").await)
        .await;
    assert_eq!(kiln.files(&copy).await, kiln.files(&project).await);
}
