//! A real git server over HTTP, with a mock of the GitHub calls that its documentation describes under "Repositories",
//! "Users" and "Authorizing OAuth apps".

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{any, get, post};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use tokio::io::AsyncWriteExt;

use crate::support::{Value, host, json, text};

pub const FORGE_TOKEN: &str = "made-up-forge-token";

/// A repository is private if it has a file of this name.
const PRIVATE: &str = "private";

pub struct Forge {
    pub address: String,
    root: Arc<tempfile::TempDir>,
}

type Root = State<Arc<tempfile::TempDir>>;

/// Gives what it printed.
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
        let granted = async || {
            Json(json!({"access_token": FORGE_TOKEN, "scope": "repo", "token_type": "bearer"}))
        };
        let moved =
            async |uri: Uri| Redirect::temporary(&uri.to_string().replace("/moved/", "/team/"));
        let routes = axum::Router::new()
            .route("/login/oauth/access_token", post(granted))
            .route("/api/v3/{*call}", any(api))
            .route("/moved/{*rest}", get(moved))
            .fallback(backend);

        Self {
            address: host(routes.with_state(root.clone())).await,
            root,
        }
    }

    /// Settings under which it is the server's GitHub.
    pub fn as_github(&self) -> String {
        format!(
            "[github]\nclient_id = 'app'\nclient_secret = 'made-up'\nurl = 'http://{}'",
            self.address
        )
    }

    /// Settings under which it is one more git server.
    pub fn allowed(&self) -> String {
        format!("[fetch]\nallow = ['{}']", self.address)
    }

    /// Gives its address.
    pub fn create(&self, name: &str, private: bool) -> String {
        create(self.root.path(), name, private);
        format!("http://{}/{name}.git", self.address)
    }

    pub fn bare(&self, name: &str) -> PathBuf {
        self.root.path().join(format!("{name}.git"))
    }

    pub fn is_private(&self, name: &str) -> bool {
        self.bare(name).join(PRIVATE).exists()
    }

    /// Someone else's commit on main, of what `script` does in a checkout.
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
    private.then(|| std::fs::write(root.join(format!("{name}.git/{PRIVATE}")), "").unwrap());
}

async fn api(
    State(root): Root,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> (StatusCode, Json<Value>) {
    if headers["authorization"] != format!("Bearer {FORGE_TOKEN}") {
        return (
            StatusCode::UNAUTHORIZED,
            Json(json!({"message": "Bad credentials"})),
        );
    }

    let described = |name: &str| {
        let url = format!("http://{}/{name}.git", headers["host"].to_str().unwrap());
        let private = format!("{name}.git/{PRIVATE}");
        json!({"full_name": name, "clone_url": url, "default_branch": "main", "private": root.path().join(private).exists()})
    };

    let (status, answer) = match (
        method.as_str(),
        &uri.path().split('/').collect::<Vec<_>>()[3..],
    ) {
        ("GET", ["user"]) => (200, json!({"login": "someone", "id": 1})),
        ("GET", ["user", "repos"]) => {
            let own = std::fs::read_dir(root.path().join("someone"))
                .into_iter()
                .flatten()
                .flatten();
            (
                200,
                own.map(|entry| {
                    described(&format!(
                        "someone/{}",
                        entry.path().file_stem().unwrap().display()
                    ))
                })
                .collect(),
            )
        }
        ("POST", [owner @ "user", "repos"] | ["orgs", owner, "repos"]) => {
            let asked: Value = serde_json::from_slice(&body).unwrap();
            let name = format!(
                "{}/{}",
                owner.replace("user", "someone"),
                text(&asked["name"])
            );
            if root.path().join(format!("{name}.git")).exists() {
                (
                    422,
                    json!({"message": "Repository creation failed.", "errors": [{"message": "name already exists on this account"}]}),
                )
            } else {
                create(root.path(), &name, asked["private"] == true);
                (201, described(&name))
            }
        }
        _ => (404, json!({"message": "Not Found"})),
    };

    (StatusCode::from_u16(status).unwrap(), Json(answer))
}

/// `git http-backend`, as a CGI program.
async fn backend(
    State(root): Root,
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
    let private = root
        .path()
        .join(format!(
            "{}.git/{PRIVATE}",
            &uri.path().split(".git").next().unwrap()[1..]
        ))
        .exists();
    if (private || uri.to_string().contains("receive-pack"))
        && !pair.ends_with(format!(":{FORGE_TOKEN}").as_bytes())
    {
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
