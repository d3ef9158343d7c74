//! Published apps, the people that they are shared with, and their guests.

use reqwest::{Method, RequestBuilder};

use super::{Kiln, PASSWORD, Person, Value, cookie_of, json, location, secret, send_json, text};

/// A project of the harness's own user, with a preview and a published site.
pub struct PublishedApp {
    pub project: String,
    pub preview: String,
    pub site: String,
}

impl PublishedApp {
    /// Returns the API's path of the project, followed by `rest`.
    pub fn path(&self, rest: &str) -> String {
        format!("/projects/{}{rest}", self.project)
    }
}

impl Kiln {
    /// Publishes a `vanilla` app that has these data rules.
    pub async fn publish_app(&self, name: &str, audience: &str, rules: Value) -> PublishedApp {
        let (_, project) = self
            .post("/projects", json!({"name": name, "template": "vanilla"}))
            .await;
        let project = text(&project["id"]).to_owned();
        let saved = self.save(&project, "data.json", &rules.to_string()).await;

        let publish = self.api(Method::POST, &format!("/projects/{project}/publish"));
        let log = self
            .finish(publish.json(&json!({"audience": audience})))
            .await;

        PublishedApp {
            project,
            preview: saved.preview().to_owned(),
            site: log.each("site", "siteUrl")[0].to_owned(),
        }
    }

    /// Adds someone to an app's people, and returns the answer.
    pub async fn give_roles(&self, project: &str, who: &str, roles: &[&str]) -> Value {
        let path = format!("/projects/{project}/people/{who}");
        let (status, person) = self.owner().put(&path, json!({"roles": roles})).await;
        assert_eq!(status, 200, "{person}");
        person
    }

    /// Builds the request that uses an invitation's or a reset's link.
    pub fn joining(&self, link: &str, password: &str) -> RequestBuilder {
        self.form(
            "/join",
            json!({"token": secret(link), "password": password}),
        )
    }

    /// Invites a guest, and returns a client with the cookie that they get by joining.
    pub async fn invited_guest(&self, project: &str, email: &str, roles: &[&str]) -> Person<'_> {
        let person = self.give_roles(project, email, roles).await;
        self.guest_session(self.joining(text(&person["url"]), PASSWORD))
            .await
    }

    /// Builds the request by which a stranger registers at an app.
    pub fn registering(&self, app: &str, email: &str) -> RequestBuilder {
        self.form(
            "/guests",
            json!({"app": app, "email": email, "password": PASSWORD}),
        )
    }

    /// Builds a sign-in at an app's page.
    pub fn signing_in_to(&self, app: &str, email: &str, password: &str) -> RequestBuilder {
        self.form(
            "/session",
            json!({"app": app, "email": email, "password": password}),
        )
    }

    /// Sends a request that signs a guest in, and returns a client with their cookie.
    pub async fn guest_session(&self, request: RequestBuilder) -> Person<'_> {
        let response = request.send().await.unwrap().error_for_status().unwrap();
        assert_eq!(response.headers().get_all("set-cookie").iter().count(), 1);

        let cookie = cookie_of(&response);
        assert!(cookie.starts_with("appkiln-guest."), "{cookie}");
        Person {
            kiln: self,
            header: ("cookie", cookie),
        }
    }
}

impl Person<'_> {
    pub async fn put(&self, path: &str, body: Value) -> (u16, Value) {
        send_json(self.api(Method::PUT, path).json(&body)).await
    }

    /// Returns whether the handoff gives this person a ticket for the app.
    pub async fn may_open(&self, app: &str) -> bool {
        let handoff = self.api(Method::GET, "/handoff");
        let handoff = handoff.query(&[("url", app), ("state", &"0".repeat(64))]);
        let response = handoff.send().await.unwrap();
        response.status() == 303 && location(&response).starts_with(app)
    }

    /// Returns the names of the apps in this person's directory.
    pub async fn directory(&self) -> Vec<String> {
        let (_, apps) = self.get("/apps").await;
        super::each(&apps, "name")
            .into_iter()
            .map(str::to_owned)
            .collect()
    }

    /// Returns the audit trail's entries that match a query, oldest first.
    pub async fn audit(&self, query: &str) -> Vec<Value> {
        let mut entries = Vec::new();
        let mut cursor = json!("z");
        while let Some(next) = cursor.as_str() {
            let (status, page) = self.get(&format!("/audit?cursor={next}&{query}")).await;
            assert_eq!(status, 200, "{page}");
            entries.extend(page["items"].as_array().unwrap().clone());
            cursor = page["next"].clone();
        }

        entries.reverse();
        entries
    }
}
