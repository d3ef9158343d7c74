//! A visitor on an app's origin, and the sign-in handoff that gives them a pass.

use reqwest::{Method, RequestBuilder, Response};

use super::{Kiln, Person, Stream, Value, json, send_json, text};

/// A client of one app: the server's address, the app's URL, and the visitor's cookie.
#[derive(Clone)]
pub struct Visitor {
    pub address: String,
    pub app: String,
    pub cookie: String,
}

/// Returns the first cookie that a response sets, as a browser would send it back.
pub fn cookie_of(response: &Response) -> String {
    response.headers()["set-cookie"]
        .to_str()
        .unwrap()
        .split(';')
        .next()
        .unwrap()
        .to_owned()
}

/// Returns the target of a redirect.
pub fn location(response: &Response) -> String {
    response.headers()["location"].to_str().unwrap().to_owned()
}

impl Kiln {
    /// Returns a visitor of the app who has not signed in.
    pub fn stranger(&self, app: &str) -> Visitor {
        Visitor {
            address: self.address.clone(),
            app: app.to_owned(),
            cookie: String::new(),
        }
    }

    /// Creates a `vanilla` project with these data rules. Returns its id and the URL of its
    /// preview, which is public.
    pub async fn project_with_rules(&self, rules: Value) -> (String, String) {
        let project = self.public_project("vanilla").await;
        let preview = self
            .save(&project, "data.json", &rules.to_string())
            .await
            .preview()
            .to_owned();
        (project, preview)
    }
}

impl Person<'_> {
    /// Follows the sign-in handoff up to the redirect back to the app. Returns a visitor who holds
    /// the state cookie, and the path that carries the ticket.
    pub async fn ticket(&self, app: &str) -> (Visitor, String) {
        let visitor = self.kiln.stranger(app);
        let sign_in = visitor.request(Method::GET, "/_auth/sign-in");
        let to_product = sign_in.send().await.unwrap();

        let handoff_url = location(&to_product);
        let (_, handoff_path) = handoff_url.split_once("/api/v1").unwrap();
        let to_app = self.api(Method::GET, handoff_path).send().await.unwrap();

        let cookie = cookie_of(&to_product);
        let ticket_path = location(&to_app).strip_prefix(app).unwrap().to_owned();
        (Visitor { cookie, ..visitor }, ticket_path)
    }

    /// Signs in to the app, and returns a visitor who holds its pass.
    pub async fn enter(&self, app: &str) -> Visitor {
        let (visitor, path) = self.ticket(app).await;
        Visitor {
            cookie: cookie_of(&visitor.request(Method::GET, &path).send().await.unwrap()),
            ..visitor
        }
    }
}

impl Visitor {
    /// Returns a visitor of another app with the same cookie.
    pub fn at(&self, app: &str) -> Self {
        Self {
            app: app.to_owned(),
            ..self.clone()
        }
    }

    /// Returns the same visitor, connecting to another node or a proxy.
    pub fn through(&self, address: &str) -> Self {
        Self {
            address: address.to_owned(),
            ..self.clone()
        }
    }

    /// Builds a request to the app's host, with the visitor's cookie.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = super::http().request(method, format!("http://{}{path}", self.address));
        request
            .header("host", self.app.split_once("://").unwrap().1)
            .header("cookie", &self.cookie)
    }

    /// Calls the data API. `line` is a method and the path below `/_data/`, as in `POST tasks`.
    pub async fn send(&self, line: &str, body: Value) -> (u16, Value) {
        let (method, path) = line.split_once(' ').unwrap();
        send_json(
            self.request(method.parse().unwrap(), &format!("/_data/{path}"))
                .header("origin", &self.app)
                .json(&body),
        )
        .await
    }

    /// Calls the data API with an empty object, and returns the status.
    pub async fn status(&self, line: &str) -> u16 {
        self.send(line, json!({})).await.0
    }

    /// Creates a document, and returns its id.
    pub async fn create(&self, collection: &str, fields: Value) -> String {
        let (status, document) = self.send(&format!("POST {collection}"), fields).await;
        assert_eq!(status, 201, "{document}");
        text(&document["id"]).to_owned()
    }

    /// Sends a file to `/_files`.
    pub async fn try_upload(&self, name: &str, bytes: impl Into<reqwest::Body>) -> (u16, Value) {
        let request = self
            .request(Method::POST, "/_files")
            .header("origin", &self.app);
        send_json(request.query(&[("name", name)]).body(bytes)).await
    }

    /// Uploads a file, and returns its id.
    pub async fn upload(&self, name: &str, bytes: impl Into<reqwest::Body>) -> String {
        let (status, file) = self.try_upload(name, bytes).await;
        assert_eq!(status, 201, "{file}");
        text(&file["id"]).to_owned()
    }

    /// Returns the groups of a summary. `query` is its query string.
    pub async fn summary(&self, collection: &str, query: &[(&str, &str)]) -> Value {
        let request = self.request(Method::GET, &format!("/_data/{collection}/_summary"));
        let (status, mut summary) = send_json(request.query(query)).await;
        assert_eq!(status, 200, "{summary}");
        summary["items"].take()
    }

    /// Fetches every page of a collection, and returns one field of each document.
    pub async fn list(&self, collection: &str, query: &[(&str, &str)], field: &str) -> Value {
        let mut all = Vec::new();
        let mut cursor = json!("");
        while let Some(next) = cursor.as_str() {
            let request = self
                .request(Method::GET, &format!("/_data/{collection}"))
                .query(query);
            let (status, page) = send_json(request.query(&[("cursor", next)])).await;
            assert_eq!(status, 200, "{page}");

            for document in page["items"].as_array().unwrap() {
                all.push(document[field].clone());
            }
            cursor = page["next"].clone();
        }

        all.into()
    }

    /// Opens a stream of live changes.
    pub async fn follow(&self, path: &str) -> Stream {
        let request = self
            .request(Method::GET, &format!("/_data/{path}"))
            .header("accept", "text/event-stream");
        Stream::new(request.send().await.unwrap())
    }

    /// Returns what the app knows of this visitor, or null.
    pub async fn identity(&self) -> Value {
        let (_, mut body) = send_json(self.request(Method::GET, "/_auth/visitor")).await;
        body["visitor"].take()
    }

    /// Returns the email address under which the app knows this visitor, or null.
    pub async fn email(&self) -> Value {
        self.identity().await["email"].clone()
    }
}
