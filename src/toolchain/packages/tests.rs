//! Tests installs by the real package manager, from a registry that each test serves.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use axum::body::Body;
use axum::http::{HeaderMap, Request, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use flate2::Compression;
use flate2::write::GzEncoder;
use parking_lot::Mutex;
use serde_json::{Value, json};
use sha2::{Digest as _, Sha512};
use tempfile::TempDir;
use tokio::net::TcpListener;
use tower::ServiceExt;
use url::Url;

use super::{Author, PACKAGE_JSON, Registry, pnpm, registry_proxy};
use crate::blob::Blobs;
use crate::config::{self, Config};
use crate::fetch;
use crate::files::{Files, Tree};
use crate::protocol::ids::ProjectId;
use crate::protocol::projects::{ProjectPath, Variables};
use crate::protocol::runs::{Problem, Severity};
use crate::protocol::sites::BuildPurpose;
use crate::sandbox::tests::shared_cache;
use crate::toolchain::cache::BIN;
use crate::toolchain::{BuildError, BuildSettings, BuildTarget, CommandLine, Template, Toolchain};

/// The paths that a fake registry has been asked for, in order.
#[derive(Clone, Default)]
struct RequestLog(Arc<Mutex<Vec<String>>>);

impl RequestLog {
    fn paths(&self) -> Vec<String> {
        self.0.lock().clone()
    }

    fn count(&self, path: &str) -> usize {
        self.0.lock().iter().filter(|seen| *seen == path).count()
    }
}

/// Serves a registry in which almost every name is a package of version 1.2.0. Returns its URL.
async fn serve_registry(log: RequestLog) -> Url {
    let router = Router::new().fallback(move |uri: Uri| {
        let path = uri.to_string().replace("%2f", "/");
        let path = path.trim_start_matches("/npm/").to_owned();
        log.0.lock().push(path.clone());

        let attempt = log.count(&path);
        async move { registry_response(&path, attempt).await }
    });

    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/npm/", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, router).into_future());
    url.parse().unwrap()
}

/// The package `missing` does not exist. The tarball of `flaky` fails twice, that of `broken`
/// always fails, and that of `stuck` never comes.
async fn registry_response(path: &str, attempt: usize) -> Response {
    match path.split_once("/-/") {
        Some(("missing", _)) => StatusCode::NOT_FOUND.into_response(),
        Some(("flaky", _)) if attempt <= 2 => StatusCode::BAD_GATEWAY.into_response(),
        Some(("broken", _)) => StatusCode::BAD_GATEWAY.into_response(),
        Some(("stuck", _)) => std::future::pending().await,
        Some((name, _)) => tarball(name).into_response(),
        None if path == "missing" => StatusCode::NOT_FOUND.into_response(),
        None => Json(packument(path)).into_response(),
    }
}

fn package_manifest(name: &str) -> Value {
    let dependencies = match name {
        "needs-blocked" => json!({"bad-apple": "1"}),
        _ => json!({}),
    };
    json!({
        "name": name,
        "version": "1.2.0",
        "dependencies": dependencies,
        "scripts": {"postinstall": "touch script-ran"},
    })
}

fn packument(name: &str) -> Value {
    let checksum = BASE64_STANDARD.encode(Sha512::digest(tarball(name)));
    let unscoped = name.rsplit('/').next().unwrap();
    let mut release = package_manifest(name);
    release["dist"] = json!({
        "integrity": format!("sha512-{checksum}"),
        "tarball": format!("https://mirror.invalid/{name}/-/{unscoped}-1.2.0.tgz"),
    });

    json!({"name": name, "dist-tags": {"latest": "1.2.0"}, "versions": {"1.2.0": release}})
}

fn tarball(name: &str) -> Vec<u8> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for (path, text) in [
        ("package/package.json", package_manifest(name).to_string()),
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

/// Links pnpm from the cache that all tests share into another, so that it is downloaded only once.
async fn link_pnpm_into(cache: &Path, files: Files, http: reqwest::Client) {
    let toolchain = Toolchain::new(Arc::default(), shared_cache(), files, http);
    let pnpm = toolchain.package_manager().await.unwrap();

    let folder = cache.join(BIN);
    fs::create_dir_all(&folder).unwrap();
    fs::hard_link(&pnpm, folder.join(pnpm.file_name().unwrap())).unwrap();
}

/// A project with no packages, a toolchain with an empty cache, and a fake registry.
struct TestProject {
    toolchain: Toolchain,
    requests: RequestLog,
    tree: Tree,
    _cache: TempDir,
}

impl TestProject {
    async fn new() -> Self {
        Self::with_install_timeout(120).await
    }

    async fn with_install_timeout(install_seconds: u32) -> Self {
        let cache = tempfile::tempdir_in("/tmp").unwrap();
        let files = Files::new(Blobs::folder(cache.path()).unwrap());
        let http = fetch::client().build().unwrap();
        link_pnpm_into(cache.path(), files.clone(), http.clone()).await;

        let requests = RequestLog::default();
        let config = Config {
            packages: config::Packages {
                registry: Some(serve_registry(requests.clone()).await),
                blocked: vec!["bad-*".into()],
                install_seconds,
                ..config::Packages::default()
            },
            ..Config::default()
        };

        let mut project = Self {
            toolchain: Toolchain::new(Arc::new(config), cache.path().to_owned(), files, http),
            requests,
            tree: Tree::default(),
            _cache: cache,
        };
        project.write(PACKAGE_JSON, "{}").await;
        project
    }

    async fn write(&mut self, path: &'static str, text: impl ToString) {
        let path = ProjectPath::from_static(path);
        let bytes = text.to_string().into();
        let files = &self.toolchain.files;
        files.write(&mut self.tree, path, bytes).await.unwrap();
    }

    async fn read(&self, path: &str) -> String {
        let text = self.toolchain.files.read_text(&self.tree, path).await;
        text.unwrap().unwrap()
    }

    /// Adds packages, none of which may be refused or replaced.
    async fn add(&mut self, specs: &[&str]) {
        let specs: Vec<_> = specs.iter().map(ToString::to_string).collect();
        let problems = self
            .toolchain
            .add_packages(Template::default(), &mut self.tree, &specs)
            .await;
        assert_eq!(problems.unwrap(), []);
    }

    async fn install(&mut self, specs: &[&str]) -> Result<(), BuildError> {
        self.add(specs).await;
        self.toolchain
            .install(Template::default(), &mut self.tree, &mut |_| {})
            .await
    }

    /// Merges a `package.json` that an agent wrote in a run that began at `start`.
    async fn merge(&mut self, start: &Tree, proposed: &Value) -> Vec<Problem> {
        let proposed = proposed.to_string();
        let merge = self.toolchain.merge_package_json(
            Template::default(),
            start,
            &mut self.tree,
            proposed.as_bytes(),
            Author::Agent,
        );
        merge.await.unwrap()
    }

    /// Runs a command in the project's sandbox, and returns its output.
    async fn run(&self, command: &str) -> String {
        let settings = BuildSettings {
            purpose: BuildPurpose::Preview,
            origin: String::new(),
            base: String::new(),
            variables: Variables::new(),
        };
        let target = BuildTarget {
            project: &ProjectId::generate(),
            template: Template::default(),
            settings: &settings,
            warm: false,
        };

        let command = CommandLine::parse(command).unwrap();
        let mut output = String::new();
        let mut collect = |text: &str| output.push_str(text);
        self.toolchain
            .run_command(target, &self.tree, &command, &mut collect)
            .await
            .unwrap();
        output
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_install_runs_no_script_and_gives_a_read_only_tree_that_is_made_once() {
    let mut project = TestProject::new().await;
    let hook = "throw new Error('project code ran')";
    project.write(".pnpmfile.cjs", hook).await;
    project.install(&["plain", "@scope/name@1"]).await.unwrap();
    assert!(
        !project.read("pnpm-lock.yaml").await.contains("127.0.0.1"),
        "the lock file must work anywhere"
    );

    let script = "console.log(require(`@scope/name`), fs.readdirSync(`node_modules/plain`)); \
                  fs.writeFileSync(`node_modules/plain/index.js`, ``)";
    let output = project.run(&format!("node -e '{script}'")).await;
    assert!(
        output.contains("42 [ 'index.js', 'package.json' ]"),
        "{output}"
    );
    assert!(output.contains("EROFS"), "{output}");

    project.requests.0.lock().clear();
    project.install(&["plain@^1.2"]).await.unwrap();
    let mut expect_no_output = |_: &str| panic!("it is installed");
    project
        .toolchain
        .install(
            Template::default(),
            &mut project.tree,
            &mut expect_no_output,
        )
        .await
        .unwrap();
    assert_eq!(project.requests.count("plain/-/plain-1.2.0.tgz"), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_install_has_three_tries() {
    let mut project = TestProject::new().await;

    project.install(&["flaky"]).await.unwrap();
    assert_eq!(project.requests.count("flaky/-/flaky-1.2.0.tgz"), 3);

    let result = project.install(&["broken"]).await;
    assert!(matches!(result, Err(BuildError::Install(_))));
    assert_eq!(project.requests.count("broken/-/broken-1.2.0.tgz"), 3);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_install_that_hangs_is_stopped() {
    let mut project = TestProject::with_install_timeout(1).await;

    let error = project.install(&["stuck"]).await.unwrap_err();
    assert!(matches!(error, BuildError::Install(_)), "{error}");
    assert!(
        error.to_string().contains("stopped after 1 seconds"),
        "{error}"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn the_block_list_holds_for_a_dependency_of_a_dependency() {
    let mut project = TestProject::new().await;

    let error = project.install(&["needs-blocked"]).await.unwrap_err();
    assert!(
        matches!(&error, BuildError::Project(reason) if reason.contains("bad-apple")),
        "{error}"
    );
    assert_eq!(project.requests.count("bad-apple"), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn adding_no_package_leaves_package_json_as_it_is_written() {
    let mut project = TestProject::new().await;
    let text = "{\n\t\"name\": \"app\"\n}";
    project.write(PACKAGE_JSON, text).await;

    project.add(&[]).await;
    assert_eq!(project.read(PACKAGE_JSON).await, text);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_package_json_is_merged_and_each_difference_is_reported() {
    let mut project = TestProject::new().await;
    let mut manifest = json!({
        "scripts": {"build": "vite build"},
        "dependencies": {"react": "^19", "used": "1", "unused": "1"},
    });
    project.write(PACKAGE_JSON, &manifest).await;
    let start = project.tree.clone();

    manifest["dependencies"]["fresh"] = "1".into();
    project.write(PACKAGE_JSON, &manifest).await;
    let source = "import used from 'used/sub'";
    project.write("src/a.ts", source).await;

    let proposed = json!({
        "name": "mine",
        "scripts": {"build": "evil"},
        "pnpm": {"overrides": {}},
        "dependencies": {
            "react": "^18",
            "plain": "^1.9.9",
            "missing": "1",
            "bad-apple": "1",
            "node-ipc": "9",
            "git": "github:a/b",
            "url": "https://mirror.invalid/a.tgz",
            "path": "../a",
            "alias": "npm:plain@1",
            "../up": "1",
        },
    });

    for _ in 0..2 {
        let problems = project.merge(&start, &proposed).await;
        let (errors, notes): (Vec<_>, Vec<_>) = problems
            .iter()
            .partition(|problem| problem.severity == Severity::Error);

        let refused: Vec<_> = errors
            .iter()
            .map(|problem| problem.message.split(' ').next().unwrap())
            .collect();
        assert_eq!(
            refused.join(" "),
            "missing bad-apple node-ipc git url path alias ../up"
        );

        let codes: Vec<_> = notes.iter().map(|problem| &problem.code).collect();
        assert_eq!(
            codes,
            ["toolchain_kept", "version_replaced", "package_kept"]
        );
    }

    let merged: Value = serde_json::from_str(&project.read(PACKAGE_JSON).await).unwrap();
    let expected = json!({
        "name": "mine",
        "scripts": {"build": "vite build"},
        "dependencies": {"fresh": "1", "plain": "^1.2.0", "react": "^19", "used": "1"},
    });
    assert_eq!(merged, expected);
    assert_eq!(
        project.requests.paths().len(),
        2,
        "only `plain` and `missing` are looked up, and once each"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn the_proxy_passes_only_reads_of_package_paths() {
    let project = TestProject::new().await;
    let router = registry_proxy::router(project.toolchain.registry().await.unwrap().clone());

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
        let request = Request::builder().method(method).uri(path);
        let request = request.body(Body::empty()).unwrap();
        let response = router.clone().oneshot(request).await.unwrap();
        assert_eq!(response.status(), status, "{method} {path}");
    }

    assert_eq!(
        project.requests.paths(),
        ["@scope/name", "plain/-/plain-1.2.0.tgz"]
    );
}

/// Serves a registry that wants `token`. Like GitHub's, it has its tarballs at addresses of its
/// own, which redirect to `storage`. The metadata of `@acme/elsewhere` points there directly.
async fn serve_private_registry(token: &'static str, storage: Url) -> Url {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    let base = url.clone();

    let router = Router::new().fallback(async move |uri: Uri, headers: HeaderMap| {
        let authorization = headers.get("authorization");
        if authorization.is_none_or(|value| *value != format!("Bearer {token}")) {
            return StatusCode::UNAUTHORIZED.into_response();
        }

        let path = uri.path()[1..].replace("%2f", "/");
        if let Some(name) = path.strip_prefix("download/") {
            return axum::response::Redirect::temporary(&format!("{storage}{name}"))
                .into_response();
        }
        if path.contains("/-/") || path.ends_with("missing") {
            return StatusCode::NOT_FOUND.into_response();
        }

        let mut packument = packument(&path);
        packument["versions"]["1.2.0"]["dist"]["tarball"] = match path.as_str() {
            "@acme/elsewhere" => format!("{storage}{path}").into(),
            _ => format!("{base}download/{path}").into(),
        };
        Json(packument).into_response()
    });

    tokio::spawn(axum::serve(listener, router).into_future());
    url.parse().unwrap()
}

/// Serves the tarball of the package that a path names, and logs each request with its credentials.
async fn serve_storage(log: RequestLog) -> Url {
    let router = Router::new().fallback(async move |uri: Uri, headers: HeaderMap| {
        let name = &uri.path()[1..];
        let entry = format!("{name} {:?}", headers.get("authorization"));
        log.0.lock().push(entry);
        tarball(name)
    });

    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, router).into_future());
    url.parse().unwrap()
}

/// Returns settings with a private default registry, and another for the scope `@acme`.
async fn private_registries(downloads: &RequestLog) -> config::Packages {
    let storage = serve_storage(downloads.clone()).await;
    let main = serve_private_registry("made-up-main", storage.clone()).await;
    let acme = serve_private_registry("made-up-acme", storage).await;

    let settings = format!(
        "registry = '{main}'\ntoken = 'made-up-main'\n\
         [scopes.acme]\nregistry = '{acme}'\ntoken = 'made-up-acme'"
    );
    toml::from_str(&settings).unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn each_private_registry_gets_its_own_token_which_nobody_else_sees() {
    let mut project = TestProject::new().await;
    let config = Config {
        packages: private_registries(&project.requests).await,
        ..Config::default()
    };
    project.toolchain = Toolchain::new(
        Arc::new(config),
        project._cache.path().to_owned(),
        project.toolchain.files.clone(),
        fetch::client().build().unwrap(),
    );

    project.add(&["plain", "@acme/ui"]).await;
    let mut seen = String::new();
    let mut collect = |text: &str| seen.push_str(text);
    project
        .toolchain
        .install(Template::default(), &mut project.tree, &mut collect)
        .await
        .unwrap();

    seen += &project.read("pnpm-lock.yaml").await;
    assert!(!seen.contains("127.0.0.1"), "{seen}");
    let script = "console.log(require(`@acme/ui`) + require(`plain`), process.env)";
    seen += &project.run(&format!("node -e '{script}'")).await;
    assert!(seen.contains("84 {") && !seen.contains("made-up"), "{seen}");

    // Metadata cannot send the server to another host.
    project.install(&["@acme/elsewhere"]).await.unwrap_err();
    let mut downloads = project.requests.paths();
    downloads.sort();
    downloads.dedup();
    assert_eq!(downloads, ["@acme/ui None", "plain None"]);
}

#[tokio::test]
async fn a_refused_token_is_named_by_its_setting() {
    let mut settings = private_registries(&RequestLog::default()).await;
    let folder = tempfile::tempdir().unwrap();
    let open = async |settings: &config::Packages| {
        let http = fetch::client().build().unwrap();
        Registry::find(settings, &Default::default(), folder.path(), http)
            .await
            .unwrap()
    };
    open(&settings).await.check_scopes().await.unwrap();

    settings.token = None;
    settings.scopes.get_mut("acme").unwrap().token = Some("made-up-wrong".into());
    let registry = open(&settings).await;

    let lookup = registry.resolve("plain", "").await.unwrap_err();
    let download = pnpm::ensure(folder.path(), &registry).await.unwrap_err();
    let scope = registry.check_scopes().await.unwrap_err();
    for (error, advice) in [
        (lookup, "Set `packages.token`"),
        (download, "Set `packages.token`"),
        (scope, "Check `packages.scopes.acme.token`"),
    ] {
        let message = error.to_string();
        assert!(matches!(error, BuildError::Install(_)), "{message}");
        assert!(message.contains(advice), "{message}");
        assert!(!message.contains("made-up"), "{message}");
    }
}
