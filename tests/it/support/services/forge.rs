//! A real git server over HTTP, with a mock of the GitHub calls that GitHub's documentation
//! describes under "Repositories" and "Users". Its tokens are those of [`Oauth`].

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{any, get};
use axum::{Extension, Json};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use tokio::io::AsyncWriteExt;

use super::oauth::{self, Oauth};
use crate::support::{Value, host, json, text};

/// A personal access token that never expires. It has the scope `repo` alone.
pub const FORGE_TOKEN: &str = "made-up-forge-token";

/// The hook that stands in for GitHub's check of a push by a token without the scope `workflow`.
const REFUSE_WORKFLOWS: &str = r#"#!/bin/sh
while read old new ref; do
    file=$(git log --format= --name-only --diff-filter=AM "$new" --not --all -- .github/workflows)
    [ -z "$file" ] && continue
    echo "refusing to allow an OAuth App to create or update workflow \`$file\` without \`workflow\` scope"
    exit 1
done
"#;

/// A repository is private if it has a file of this name.
const PRIVATE: &str = "private";

/// A git host on loopback.
pub struct Forge {
    pub address: String,
    pub oauth: Arc<Oauth>,
    root: Arc<tempfile::TempDir>,
}

type Root = State<Arc<tempfile::TempDir>>;

/// Runs git, which must succeed, and returns what it printed.
#[track_caller]
pub fn git(folder: &Path, args: &[&str]) -> String {
    let mut command = std::process::Command::new("git");
    command
        .env_clear()
        .env("PATH", std::env::var("PATH").unwrap())
        .env("GIT_CONFIG_NOSYSTEM", "1");
    command.args([
        "-c",
        "user.name=Test",
        "-c",
        "user.email=test@example.com",
        "-c",
        "core.quotePath=false",
    ]);

    let output = command.args(args).current_dir(folder).output().unwrap();
    assert!(
        output.status.success(),
        "git {args:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );

    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

impl Forge {
    pub async fn start() -> Self {
        let root = Arc::new(tempfile::tempdir().unwrap());
        let oauth = Arc::new(Oauth::default());

        let hook = root.path().join("hooks/pre-receive");
        std::fs::create_dir(root.path().join("hooks")).unwrap();
        std::fs::write(&hook, REFUSE_WORKFLOWS).unwrap();
        std::fs::set_permissions(&hook, PermissionsExt::from_mode(0o755)).unwrap();

        let moved =
            async |uri: Uri| Redirect::temporary(&uri.to_string().replace("/moved/", "/team/"));
        let routes = axum::Router::new()
            .merge(oauth::routes())
            .route("/api/v3/{*call}", any(api))
            .route("/moved/{*rest}", get(moved))
            .fallback(backend)
            .layer(Extension(oauth.clone()));

        Self {
            address: host(routes.with_state(root.clone())).await,
            oauth,
            root,
        }
    }

    /// Returns the settings that make this host the server's GitHub.
    pub fn as_github(&self) -> String {
        format!(
            "[github]\nclient_id = 'app'\nclient_secret = 'made-up'\nurl = 'http://{}'",
            self.address
        )
    }

    /// Returns the settings that let the server use this host as a plain git remote.
    pub fn allowed(&self) -> String {
        format!("[fetch]\nallow = ['{}']", self.address)
    }

    /// Creates an empty repository, and returns its URL.
    pub fn create(&self, name: &str, private: bool) -> String {
        create(self.root.path(), name, private);
        format!("http://{}/{name}.git", self.address)
    }

    /// Returns the folder of a bare repository.
    pub fn bare(&self, name: &str) -> PathBuf {
        self.root.path().join(format!("{name}.git"))
    }

    pub fn is_private(&self, name: &str) -> bool {
        self.bare(name).join(PRIVATE).exists()
    }

    /// Pushes a commit to main, as someone else would, with the changes that `script` makes in a
    /// checkout.
    pub fn commit(&self, name: &str, script: &str) {
        let work = tempfile::tempdir().unwrap();
        git(
            work.path(),
            &["clone", "-q", self.bare(name).to_str().unwrap(), "."],
        );
        assert!(
            std::process::Command::new("sh")
                .args(["-ec", script])
                .current_dir(&work)
                .status()
                .unwrap()
                .success()
        );

        git(work.path(), &["add", "-A"]);
        git(work.path(), &["commit", "-qm", "From outside"]);
        git(work.path(), &["push", "-q", "origin", "HEAD:main"]);
    }
}

fn create(root: &Path, name: &str, private: bool) {
    git(
        root,
        &["init", "-q", "--bare", "-b", "main", &format!("{name}.git")],
    );
    if private {
        std::fs::write(root.join(format!("{name}.git/{PRIVATE}")), "").unwrap();
    }
}

/// Handles the calls to GitHub's REST API.
async fn api(
    State(root): Root,
    Extension(oauth): Extension<Arc<Oauth>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> (StatusCode, Json<Value>) {
    let token = headers["authorization"].to_str().unwrap();
    if oauth.scopes(token.trim_start_matches("Bearer ")).is_none() {
        return (
            StatusCode::UNAUTHORIZED,
            Json(json!({"message": "Bad credentials"})),
        );
    }

    let describe = |name: &str| {
        let url = format!("http://{}/{name}.git", headers["host"].to_str().unwrap());
        let private = format!("{name}.git/{PRIVATE}");
        json!({
            "full_name": name,
            "clone_url": url,
            "default_branch": "main",
            "private": root.path().join(private).exists(),
        })
    };

    let segments: Vec<_> = uri.path().split('/').skip(3).collect();
    let (status, response) = match (method.as_str(), &segments[..]) {
        ("GET", ["user"]) => (200, json!({"login": "someone", "id": 1})),
        ("GET", ["user", "repos"]) => {
            let mut repositories = Vec::new();
            if let Ok(entries) = std::fs::read_dir(root.path().join("someone")) {
                for entry in entries.flatten() {
                    let path = entry.path();
                    let name = format!("someone/{}", path.file_stem().unwrap().display());
                    repositories.push(describe(&name));
                }
            }

            (200, Value::Array(repositories))
        }
        ("POST", [owner @ "user", "repos"] | ["orgs", owner, "repos"]) => {
            let request: Value = serde_json::from_slice(&body).unwrap();
            let owner = owner.replace("user", "someone");
            let name = format!("{owner}/{}", text(&request["name"]));

            if root.path().join(format!("{name}.git")).exists() {
                let errors = json!([{"message": "name already exists on this account"}]);
                (
                    422,
                    json!({"message": "Repository creation failed.", "errors": errors}),
                )
            } else {
                create(root.path(), &name, request["private"] == true);
                (201, describe(&name))
            }
        }
        _ => (404, json!({"message": "Not Found"})),
    };

    (StatusCode::from_u16(status).unwrap(), Json(response))
}

/// Handles git's own requests by running `git http-backend` as a CGI program.
async fn backend(
    State(root): Root,
    Extension(oauth): Extension<Arc<Oauth>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let header = |name: &str| {
        headers
            .get(name)
            .map_or("", |value| value.to_str().unwrap())
    };

    let pair = BASE64_STANDARD
        .decode(header("authorization").trim_start_matches("Basic "))
        .unwrap();
    let (_, token) = str::from_utf8(&pair)
        .unwrap()
        .split_once(':')
        .unwrap_or_default();
    let scopes = oauth.scopes(token);
    let private = root
        .path()
        .join(format!(
            "{}.git/{PRIVATE}",
            &uri.path().split(".git").next().unwrap()[1..]
        ))
        .exists();
    if (private || uri.to_string().contains("receive-pack")) && scopes.is_none() {
        return (
            StatusCode::UNAUTHORIZED,
            [("www-authenticate", "Basic realm=\"git\"")],
        )
            .into_response();
    }

    let mut command = tokio::process::Command::new("git");
    command
        .arg("http-backend")
        .env_clear()
        .env("PATH", std::env::var("PATH").unwrap())
        .env("GIT_PROJECT_ROOT", root.path());
    command.envs([
        ("GIT_HTTP_EXPORT_ALL", "1"),
        ("REMOTE_USER", "someone"),
        ("REQUEST_METHOD", method.as_str()),
    ]);
    command.envs([
        ("PATH_INFO", uri.path()),
        ("QUERY_STRING", uri.query().unwrap_or_default()),
    ]);
    if !scopes.is_some_and(|scopes| scopes.contains("workflow")) {
        command
            .env("GIT_CONFIG_COUNT", "1")
            .env("GIT_CONFIG_KEY_0", "core.hooksPath")
            .env("GIT_CONFIG_VALUE_0", root.path().join("hooks"));
    }
    let passed = [
        ("CONTENT_TYPE", "content-type"),
        ("GIT_PROTOCOL", "git-protocol"),
        ("HTTP_CONTENT_ENCODING", "content-encoding"),
    ];
    command.envs(passed.map(|(variable, name)| (variable, header(name))));
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let _ = child.stdin.take().unwrap().write_all(&body).await;
    let output = child.wait_with_output().await.unwrap().stdout;

    parse_cgi_output(&output)
}

/// Turns what a CGI program printed into an HTTP response.
fn parse_cgi_output(output: &[u8]) -> Response {
    let end = output
        .windows(4)
        .position(|window| window == b"\r\n\r\n")
        .unwrap();
    let mut response = Response::builder();

    for (name, value) in str::from_utf8(&output[..end])
        .unwrap()
        .lines()
        .filter_map(|line| line.split_once(": "))
    {
        response = if name == "Status" {
            response.status(&value[..3])
        } else {
            response.header(name, value)
        };
    }

    response.body(output[end + 4..].to_vec().into()).unwrap()
}
