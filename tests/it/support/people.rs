//! Clients of the API that act as a given user, with a token or a session cookie.

use reqwest::{Method, RequestBuilder};

use super::kiln::Output;
use super::{Home, Kiln, Value, json, text};

pub const PASSWORD: &str = "a made-up password";

/// A client that authenticates with a bearer token or a session cookie.
#[derive(Clone)]
pub struct Person<'a> {
    pub kiln: &'a Kiln,
    pub header: (&'static str, String),
}

/// Sends a request, and returns the status and the JSON body, which is null if there is none.
pub async fn send_json(request: RequestBuilder) -> (u16, Value) {
    let response = request.send().await.unwrap();
    (
        response.status().as_u16(),
        response.json().await.unwrap_or_default(),
    )
}

/// Returns the secret of a link: what follows its `#`.
pub fn secret(link: &str) -> &str {
    link.trim().split_once('#').unwrap().1
}

impl Kiln {
    /// Returns a client that uses this bearer token.
    pub fn with_token(&self, token: &str) -> Person<'_> {
        Person {
            kiln: self,
            header: ("authorization", format!("Bearer {}", token.trim())),
        }
    }

    /// Returns a client for the harness's own user.
    pub fn owner(&self) -> Person<'_> {
        self.with_token(&self.token)
    }

    /// Runs a command as the harness's own user.
    pub async fn run_as_owner(&self, args: &[&str]) -> Output {
        let mut command = self.home.command(args);
        Home::finish(command.env("APPKILN_TOKEN", &self.token), "").await
    }

    /// Adds a member, or a token for an existing one, and returns a client for them.
    pub async fn member(&self, email: &str) -> Person<'_> {
        self.with_token(&self.home.run(&["user", "add", email]).await.ok().stdout)
    }

    /// Adds the administrator `admin@example.com`, and returns a client for them.
    pub async fn admin(&self) -> Person<'_> {
        let args = ["user", "add", "admin@example.com", "--admin"];
        self.with_token(&self.home.run(&args).await.ok().stdout)
    }

    /// Returns who did this action according to the audit trail, oldest first. Someone who was not
    /// signed in is `-`.
    pub async fn audited(&self, action: &str) -> Vec<String> {
        let entries = self.admin().await.audit(&format!("action={action}")).await;
        let actor = |entry: &Value| entry["actor"].as_str().unwrap_or("-").to_owned();
        entries.iter().map(actor).collect()
    }

    /// Builds a POST as the product's own pages would send it, with no credentials.
    pub fn form(&self, path: &str, body: Value) -> RequestBuilder {
        self.bare(Method::POST, path)
            .header("origin", format!("http://{}", self.address))
            .json(&body)
    }

    /// Builds a sign-in request.
    pub fn signing_in(&self, email: &str, password: &str) -> RequestBuilder {
        self.form("/session", json!({"email": email, "password": password}))
    }

    /// Sends a request that signs someone in, and returns a client with the session cookie.
    pub async fn session(&self, request: RequestBuilder) -> Person<'_> {
        let response = request.send().await.unwrap().error_for_status().unwrap();
        let cookies = response
            .headers()
            .get_all("set-cookie")
            .iter()
            .map(|cookie| cookie.to_str().unwrap());
        let cookie = cookies
            .flat_map(|cookie| cookie.split(';'))
            .find(|pair| pair.starts_with("appkiln="))
            .unwrap();

        Person {
            kiln: self,
            header: ("cookie", cookie.to_owned()),
        }
    }
}

impl Person<'_> {
    /// Builds a request with this person's credentials and the product's origin.
    pub fn api(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self
            .kiln
            .bare(method, path)
            .header("origin", format!("http://{}", self.kiln.address));
        request.header(self.header.0, &self.header.1)
    }

    pub async fn get(&self, path: &str) -> (u16, Value) {
        send_json(
            self.api(Method::GET, path)
                .header("accept", "application/json"),
        )
        .await
    }

    pub async fn post(&self, path: &str, body: Value) -> (u16, Value) {
        send_json(self.api(Method::POST, path).json(&body)).await
    }

    pub async fn patch(&self, path: &str, body: Value) -> (u16, Value) {
        send_json(self.api(Method::PATCH, path).json(&body)).await
    }

    pub async fn delete(&self, path: &str) -> u16 {
        send_json(self.api(Method::DELETE, path)).await.0
    }

    /// Creates a `vanilla` project, and returns its id.
    pub async fn project(&self) -> String {
        let body = json!({"name": "App", "template": "vanilla"});
        let (_, project) = self.post("/projects", body).await;

        text(&project["id"]).to_owned()
    }

    /// Builds a request that starts a run in the project.
    pub fn message(&self, project: &str) -> RequestBuilder {
        self.api(Method::POST, &format!("/projects/{project}/messages"))
            .json(&json!({"content": "Go"}))
    }

    /// Starts a run in the project, and returns the run's id.
    pub async fn send(&self, project: &str) -> String {
        text(&send_json(self.message(project)).await.1["id"]).to_owned()
    }
}
