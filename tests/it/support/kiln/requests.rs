//! The requests that most tests make of their server.

use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use super::{Kiln, Socket};
use crate::support::{Log, Stream, connect, text};

impl Kiln {
    /// Returns an API request with no credentials.
    pub fn bare(&self, method: Method, path: &str) -> RequestBuilder {
        self.http
            .request(method, format!("http://{}/api/v1{path}", self.address))
    }

    /// Returns an API request with the user's token.
    pub fn api(&self, method: Method, path: &str) -> RequestBuilder {
        self.bare(method, path).bearer_auth(&self.token)
    }

    pub async fn get(&self, path: &str) -> Value {
        self.api(Method::GET, path)
            .header("accept", "application/json")
            .send()
            .await
            .unwrap()
            .json()
            .await
            .unwrap()
    }

    pub async fn post(&self, path: &str, body: Value) -> (u16, Value) {
        let response = self
            .api(Method::POST, path)
            .json(&body)
            .send()
            .await
            .unwrap();
        (response.status().as_u16(), response.json().await.unwrap())
    }

    /// Creates a project, and returns its id.
    pub async fn project(&self, template: &str) -> String {
        let (status, project) = self
            .post("/projects", json!({"name": "App", "template": template}))
            .await;
        assert_eq!(status, 201, "{project}");
        text(&project["id"]).to_owned()
    }

    /// Opens a WebSocket to `/live`, or returns the status that refused it.
    pub async fn socket(&self, headers: &[(&'static str, &str)]) -> Result<Socket, u16> {
        connect(&format!("ws://{}/api/v1/live", self.address), headers).await
    }

    /// Sends a message without waiting for its run, and returns the run's id.
    pub async fn send(&self, project: &str) -> String {
        let (status, run) = self
            .post(
                &format!("/projects/{project}/messages"),
                json!({"content": "Build it"}),
            )
            .await;
        assert_eq!(status, 202, "{run}");

        text(&run["id"]).to_owned()
    }

    /// Opens a run's event stream at its first event.
    pub async fn follow(&self, run: &str) -> Stream {
        Stream::new(
            self.api(Method::GET, &format!("/runs/{run}/events"))
                .send()
                .await
                .unwrap(),
        )
    }

    /// Waits for a run's quote and declines it.
    pub async fn decline(&self, run: &str) -> Log {
        self.follow(run)
            .await
            .until(|event| event["status"] == "waiting")
            .await;
        let (status, answer) = self.post(&format!("/runs/{run}/decline"), json!({})).await;
        assert_eq!(status, 200, "{answer}");
        self.follow(run).await.log().await
    }

    /// Sends a message, and returns its run's whole log.
    pub async fn ask(&self, project: &str) -> Log {
        self.ask_with(project, json!({"content": "Build it"})).await
    }

    pub async fn ask_with(&self, project: &str, message: Value) -> Log {
        self.finish(
            self.api(Method::POST, &format!("/projects/{project}/messages"))
                .json(&message),
        )
        .await
    }

    /// Sends any request that starts a run, and returns the run's whole log.
    pub async fn finish(&self, request: RequestBuilder) -> Log {
        Stream::new(
            request
                .header("accept", "text/event-stream")
                .send()
                .await
                .unwrap(),
        )
        .log()
        .await
    }

    /// Saves a file by hand, and returns its run's whole log.
    pub async fn save(&self, project: &str, path: &str, content: &str) -> Log {
        self.finish(
            self.api(Method::PUT, &format!("/projects/{project}/files/{path}"))
                .body(content.to_owned()),
        )
        .await
    }

    /// Returns the text of a file in the newest version.
    pub async fn source(&self, project: &str, path: &str) -> Option<String> {
        let response = self
            .api(Method::GET, &format!("/projects/{project}/files/{path}"))
            .send()
            .await
            .unwrap();
        Some(response.error_for_status().ok()?.text().await.unwrap())
    }

    /// Returns a request to an app. Only browsers resolve `*.localhost`, so the app's host goes in
    /// the `Host` header.
    pub fn app(&self, method: Method, url: &str, path: &str) -> RequestBuilder {
        self.http
            .request(method, format!("http://{}{path}", self.address))
            .header("host", url.split_once("://").unwrap().1)
    }

    /// Returns an app's front page, as the user sees it.
    pub async fn visit(&self, url: &str) -> String {
        self.fetch(url, "/").await.text().await.unwrap()
    }

    /// Fetches a path of an app. The user signs in to the app if it asks for that.
    pub async fn fetch(&self, url: &str, path: &str) -> reqwest::Response {
        let response = self.app(Method::GET, url, path).send().await.unwrap();
        if response.status() != 401 {
            return response;
        }

        self.owner()
            .enter(url)
            .await
            .request(Method::GET, path)
            .send()
            .await
            .unwrap()
    }

    /// Opens a project's preview to whoever has its address.
    pub async fn open_preview(&self, project: &str) {
        let (status, answer) = self
            .owner()
            .patch(
                &format!("/projects/{project}/audience"),
                json!({"preview": "public"}),
            )
            .await;
        assert_eq!(status, 200, "{answer}");
    }

    /// Creates a project whose preview is public.
    pub async fn public_project(&self, template: &str) -> String {
        let project = self.project(template).await;
        self.open_preview(&project).await;
        project
    }
}
