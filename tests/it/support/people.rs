//! Other people than the harness's own user.

use reqwest::{Method, RequestBuilder};

use super::{Kiln, Value, json, text};

pub const PASSWORD: &str = "a made-up password";

/// A bearer token or a cookie.
#[derive(Clone)]
pub struct Person<'a> {
    pub kiln: &'a Kiln,
    pub header: (&'static str, String),
}

/// The status, and the body or null.
pub async fn answer(request: RequestBuilder) -> (u16, Value) {
    let response = request.send().await.unwrap();
    (
        response.status().as_u16(),
        response.json().await.unwrap_or_default(),
    )
}

/// What follows the `#` of a link.
pub fn secret(link: &str) -> &str {
    link.trim().split_once('#').unwrap().1
}

impl Kiln {
    pub fn holder(&self, token: &str) -> Person<'_> {
        Person {
            kiln: self,
            header: ("authorization", format!("Bearer {}", token.trim())),
        }
    }

    pub fn owner(&self) -> Person<'_> {
        self.holder(&self.token)
    }

    pub async fn member(&self, email: &str) -> Person<'_> {
        self.holder(&self.home.run(&["user", "add", email]).await.ok().stdout)
    }

    pub async fn admin(&self) -> Person<'_> {
        self.holder(
            &self
                .home
                .run(&["user", "add", "admin@example.com", "--admin"])
                .await
                .ok()
                .stdout,
        )
    }

    /// A POST from the product's own pages.
    pub fn form(&self, path: &str, body: Value) -> RequestBuilder {
        self.bare(Method::POST, path)
            .header("origin", format!("http://{}", self.address))
            .json(&body)
    }

    pub fn signing_in(&self, email: &str, password: &str) -> RequestBuilder {
        self.form("/session", json!({"email": email, "password": password}))
    }

    /// Whoever the request signs in.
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
    pub fn api(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self
            .kiln
            .bare(method, path)
            .header("origin", format!("http://{}", self.kiln.address));
        request.header(self.header.0, &self.header.1)
    }

    pub async fn get(&self, path: &str) -> (u16, Value) {
        answer(
            self.api(Method::GET, path)
                .header("accept", "application/json"),
        )
        .await
    }

    pub async fn post(&self, path: &str, body: Value) -> (u16, Value) {
        answer(self.api(Method::POST, path).json(&body)).await
    }

    pub async fn patch(&self, path: &str, body: Value) -> (u16, Value) {
        answer(self.api(Method::PATCH, path).json(&body)).await
    }

    pub async fn delete(&self, path: &str) -> u16 {
        answer(self.api(Method::DELETE, path)).await.0
    }

    pub async fn project(&self) -> String {
        text(
            &self
                .post("/projects", json!({"name": "App", "template": "vanilla"}))
                .await
                .1["id"],
        )
        .to_owned()
    }

    pub fn message(&self, project: &str) -> RequestBuilder {
        self.api(Method::POST, &format!("/projects/{project}/messages"))
            .json(&json!({"content": "Go"}))
    }

    /// Gives the run's id.
    pub async fn send(&self, project: &str) -> String {
        text(&answer(self.message(project)).await.1["id"]).to_owned()
    }
}
