//! Installs by the real package manager, from a registry that the test serves.

use std::sync::Mutex;

use axum::body::Body;
use axum::http::{Request, StatusCode, Uri};
use axum::response::IntoResponse;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value, json};
use sha2::{Digest as _, Sha512};
use tower::ServiceExt;

use crate::blob::Blobs;
use crate::fetch;
use crate::files::Tree;
use crate::protocol::projects::ProjectPath;
use crate::protocol::runs::Severity;
use crate::sandbox::tests::shared_cache;
use crate::toolchain::*;

struct Shop {
    builder: Toolchain,
    requests: Arc<Mutex<Vec<String>>>,
    tree: Tree,
    _folder: tempfile::TempDir,
}

fn manifest(name: &str) -> Value {
    let dependencies = if name == "needs-blocked" {
        json!({"bad-apple": "1"})
    } else {
        json!({})
    };
    json!({"name": name, "version": "1.2.0", "dependencies": dependencies, "scripts": {"postinstall": "touch script-ran"}})
}

fn tarball(name: &str) -> Vec<u8> {
    let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(
        Vec::new(),
        flate2::Compression::fast(),
    ));
    for (path, text) in [
        ("package/package.json", manifest(name).to_string()),
        ("package/index.js", "module.exports = 42".into()),
    ] {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        header.set_mode(0o644);
        archive
            .append_data(&mut header, path, text.as_bytes())
            .unwrap();
    }

    archive.into_inner().unwrap().finish().unwrap()
}

/// The tarball of `flaky` fails twice, that of `broken` always, and that of `stuck` never comes.
async fn answer(path: &str, tries: usize) -> axum::response::Response {
    let (name, file) = path
        .split_once("/-/")
        .map_or((path, None), |(name, file)| (name, Some(file)));
    match (name, file) {
        ("missing", _) => StatusCode::NOT_FOUND.into_response(),
        ("flaky", Some(_)) if tries <= 2 => StatusCode::BAD_GATEWAY.into_response(),
        ("broken", Some(_)) => StatusCode::BAD_GATEWAY.into_response(),
        ("stuck", Some(_)) => std::future::pending().await,
        (_, Some(_)) => tarball(name).into_response(),
        (_, None) => {
            let mut release = manifest(name);
            let integrity = format!(
                "sha512-{}",
                BASE64_STANDARD.encode(Sha512::digest(tarball(name)))
            );
            let file = name.rsplit('/').next().unwrap();
            release["dist"] = json!({"integrity": integrity, "tarball": format!("https://mirror.invalid/{name}/-/{file}-1.2.0.tgz")});

            axum::Json(json!({"name": name, "dist-tags": {"latest": "1.2.0"}, "versions": {"1.2.0": release}}))
                .into_response()
        }
    }
}

impl Shop {
    async fn open(install_seconds: u32) -> Self {
        let requests = Arc::new(Mutex::new(Vec::new()));
        let seen = requests.clone();
        let router = axum::Router::new().fallback(move |uri: Uri| {
            let path = uri
                .to_string()
                .replace("%2f", "/")
                .trim_start_matches("/npm/")
                .to_owned();
            seen.lock().unwrap().push(path.clone());
            let tries = seen
                .lock()
                .unwrap()
                .iter()
                .filter(|earlier| **earlier == path)
                .count();

            async move { answer(&path, tries).await }
        });

        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let registry = format!("http://{}/npm/", listener.local_addr().unwrap())
            .parse()
            .unwrap();
        tokio::spawn(axum::serve(listener, router).into_future());

        // An empty cache, but for the package manager.
        let folder = tempfile::tempdir_in("/tmp").unwrap();
        let files = Files::new(Blobs::folder(folder.path()).unwrap());
        let http = fetch::client().build().unwrap();
        let pnpm = Toolchain::new(Arc::default(), shared_cache(), files.clone(), http.clone())
            .package_manager()
            .await
            .unwrap();
        std::fs::create_dir_all(folder.path().join("packages/bin")).unwrap();
        std::fs::hard_link(
            &pnpm,
            folder
                .path()
                .join("packages/bin")
                .join(pnpm.file_name().unwrap()),
        )
        .unwrap();

        let packages = config::Packages {
            registry: Some(registry),
            blocked: vec!["bad-*".into()],
            install_seconds,
        };

        let builder = Toolchain::new(
            Arc::new(Config {
                packages,
                ..Config::default()
            }),
            folder.path().to_owned(),
            files,
            http,
        );

        let mut shop = Self {
            builder,
            requests,
            tree: Tree::default(),
            _folder: folder,
        };
        shop.write("package.json", "{}").await;
        shop
    }

    async fn write(&mut self, path: &'static str, text: &'static str) {
        self.builder
            .files
            .write(&mut self.tree, ProjectPath::known(path), text.into())
            .await
            .unwrap();
    }

    async fn read(&self, path: &str) -> String {
        self.builder
            .files
            .read_text(&self.tree, path)
            .await
            .unwrap()
            .unwrap()
    }

    async fn install(&mut self, specs: &[&str]) -> Result<(), BuildError> {
        let specs: Vec<_> = specs.iter().map(ToString::to_string).collect();
        assert_eq!(
            self.builder
                .add_packages(Template::default(), &mut self.tree, &specs)
                .await
                .unwrap(),
            []
        );

        self.builder
            .install(Template::default(), &mut self.tree, &mut |_| {})
            .await
    }

    fn count(&self, path: &str) -> usize {
        self.requests
            .lock()
            .unwrap()
            .iter()
            .filter(|request| *request == path)
            .count()
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_install_runs_no_script_and_gives_a_read_only_tree_that_is_made_once() {
    let mut shop = Shop::open(120).await;
    shop.write(".pnpmfile.cjs", "throw new Error('project code ran')")
        .await;
    shop.install(&["plain", "@scope/name@1"]).await.unwrap();
    assert!(
        !shop.read("pnpm-lock.yaml").await.contains("127.0.0.1"),
        "the lock file must work anywhere"
    );

    let script = "node -e 'console.log(require(`@scope/name`), fs.readdirSync(`node_modules/plain`)); fs.writeFileSync(`node_modules/plain/index.js`, ``)'";
    let recipe = Recipe {
        purpose: crate::protocol::sites::BuildPurpose::Preview,
        origin: String::new(),
        base: String::new(),
        variables: Default::default(),
    };

    let target = Target {
        project: &ProjectId::generate(),
        template: Template::default(),
        recipe: &recipe,
        warm: false,
    };

    let mut output = String::new();
    shop.builder
        .run_command(
            target,
            &shop.tree,
            &CommandLine::parse(script).unwrap(),
            &mut |text| output.push_str(text),
        )
        .await
        .unwrap();
    assert!(
        output.contains("42 [ 'index.js', 'package.json' ]") && output.contains("EROFS"),
        "{output}"
    );

    shop.requests.lock().unwrap().clear();
    shop.install(&["plain@^1.2"]).await.unwrap();
    shop.builder
        .install(Template::default(), &mut shop.tree, &mut |_| {
            panic!("it is installed")
        })
        .await
        .unwrap();
    assert_eq!(shop.count("plain/-/plain-1.2.0.tgz"), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_install_has_three_tries() {
    let mut shop = Shop::open(120).await;
    shop.install(&["flaky"]).await.unwrap();
    assert!(matches!(
        shop.install(&["broken"]).await,
        Err(BuildError::Install(_))
    ));
    assert_eq!(
        (
            shop.count("flaky/-/flaky-1.2.0.tgz"),
            shop.count("broken/-/broken-1.2.0.tgz")
        ),
        (3, 3)
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn an_install_that_hangs_is_stopped() {
    let error = Shop::open(1).await.install(&["stuck"]).await.unwrap_err();
    assert!(
        matches!(&error, BuildError::Install(why) if why.contains("stopped after 1 seconds")),
        "{error}"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn the_block_list_holds_for_a_dependency_of_a_dependency() {
    let mut shop = Shop::open(120).await;
    let error = shop.install(&["needs-blocked"]).await.unwrap_err();
    assert!(
        matches!(&error, BuildError::Project(why) if why.contains("bad-apple")),
        "{error}"
    );
    assert_eq!(shop.count("bad-apple"), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn adding_no_package_leaves_package_json_as_it_is_written() {
    let mut shop = Shop::open(120).await;
    let text = "{\n\t\"name\": \"app\"\n}";
    shop.write(PACKAGE_JSON, text).await;
    assert_eq!(
        shop.builder
            .add_packages(Template::default(), &mut shop.tree, &[])
            .await
            .unwrap(),
        []
    );
    assert_eq!(shop.read(PACKAGE_JSON).await, text);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_package_json_is_merged_and_each_departure_is_told() {
    let mut shop = Shop::open(120).await;
    shop.write(
        "package.json",
        r#"{"scripts": {"build": "vite build"}, "dependencies": {"react": "^19", "used": "1", "unused": "1"}}"#,
    )
    .await;
    let start = shop.tree.clone();
    shop.write("package.json", r#"{"scripts": {"build": "vite build"}, "dependencies": {"react": "^19", "used": "1", "unused": "1", "fresh": "1"}}"#).await;
    shop.write("src/a.ts", "import used from 'used/sub'").await;
    let proposed = json!({"name": "mine", "scripts": {"build": "evil"}, "pnpm": {"overrides": {}}, "dependencies": {
        "react": "^18", "plain": "^1.9.9", "missing": "1", "bad-apple": "1", "node-ipc": "9",
        "git": "github:a/b", "url": "https://mirror.invalid/a.tgz", "path": "../a", "alias": "npm:plain@1", "../up": "1"}});

    for _ in 0..2 {
        let problems = shop
            .builder
            .merge_package_json(
                Template::default(),
                &start,
                &mut shop.tree,
                proposed.to_string().as_bytes(),
                crate::toolchain::Author::Agent,
            )
            .await
            .unwrap();
        let (refused, told): (Vec<_>, Vec<_>) = problems
            .iter()
            .partition(|problem| problem.severity == Severity::Error);
        let refused: Vec<_> = refused
            .iter()
            .map(|problem| problem.message.split(' ').next().unwrap())
            .collect();
        assert_eq!(
            refused,
            [
                "missing",
                "bad-apple",
                "node-ipc",
                "git",
                "url",
                "path",
                "alias",
                "../up"
            ]
        );
        assert_eq!(
            told.iter().map(|problem| &problem.code).collect::<Vec<_>>(),
            ["toolchain_kept", "version_replaced", "package_kept"]
        );
    }

    let merged: Value = serde_json::from_str(&shop.read("package.json").await).unwrap();
    assert_eq!(
        merged,
        json!({"name": "mine", "scripts": {"build": "vite build"}, "dependencies": {"fresh": "1", "plain": "^1.2.0", "react": "^19", "used": "1"}})
    );
    assert_eq!(
        shop.requests.lock().unwrap().len(),
        2,
        "only `plain` and `missing` are looked up, and once each"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn the_forwarder_passes_only_reads_of_package_paths() {
    let shop = Shop::open(120).await;
    let router = super::registry_proxy::router(shop.builder.registry().await.unwrap().clone());

    for (method, path, status) in [
        ("GET", "/@scope%2fname?secret=1", 200),
        ("HEAD", "/plain/-/plain-1.2.0.tgz", 200),
        ("PUT", "/plain", 405),
        ("GET", "/", 404),
        ("GET", "/-/whoami", 404),
        ("GET", "/plain/1.2.0", 404),
        ("GET", "/%2e%2e/other", 404),
        ("GET", "/plain/-/..%2f..%2fother.tgz", 404),
        ("GET", "/bad-apple/-/a.tgz", 403),
    ] {
        let request = Request::builder()
            .method(method)
            .uri(path)
            .body(Body::empty())
            .unwrap();
        assert_eq!(
            router.clone().oneshot(request).await.unwrap().status(),
            status,
            "{method} {path}"
        );
    }
    assert_eq!(
        *shop.requests.lock().unwrap(),
        ["@scope/name", "plain/-/plain-1.2.0.tgz"]
    );
}
