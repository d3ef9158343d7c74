//! Someone on an app's origin, and the handoff that gives them a pass.

use reqwest::{Method, RequestBuilder, Response};

use super::{Kiln, Person, Stream, Value, answer, json, text};

#[derive(Clone)]
pub struct Visitor {
    pub address: String,
    pub app: String,
    pub cookie: String,
}

/// The first that it sets, as it is sent back.
pub fn cookie_of(response: &Response) -> String {
    response.headers()["set-cookie"]
        .to_str()
        .unwrap()
        .split(';')
        .next()
        .unwrap()
        .to_owned()
}

pub fn location(response: &Response) -> String {
    response.headers()["location"].to_str().unwrap().to_owned()
}

impl Kiln {
    pub fn stranger(&self, app: &str) -> Visitor {
        Visitor {
            address: self.address.clone(),
            app: app.to_owned(),
            cookie: String::new(),
        }
    }

    /// A `vanilla` project with these rules, and the address of its preview, which is public.
    pub async fn ruled(&self, rules: Value) -> (String, String) {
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
    /// As far as the way back to the app: a visitor who holds the state cookie, and the path with the ticket.
    pub async fn ticket(&self, app: &str) -> (Visitor, String) {
        let stranger = self.kiln.stranger(app);
        let sent = stranger
            .request(Method::GET, "/_auth/sign-in")
            .send()
            .await
            .unwrap();
        let back = self
            .api(
                Method::GET,
                location(&sent).split_once("/api/v1").unwrap().1,
            )
            .send()
            .await
            .unwrap();

        (
            Visitor {
                cookie: cookie_of(&sent),
                ..stranger
            },
            location(&back).strip_prefix(app).unwrap().to_owned(),
        )
    }

    pub async fn enter(&self, app: &str) -> Visitor {
        let (visitor, path) = self.ticket(app).await;
        Visitor {
            cookie: cookie_of(&visitor.request(Method::GET, &path).send().await.unwrap()),
            ..visitor
        }
    }
}

impl Visitor {
    /// With the same cookie.
    pub fn at(&self, app: &str) -> Self {
        Self {
            app: app.to_owned(),
            ..self.clone()
        }
    }

    pub fn through(&self, address: &str) -> Self {
        Self {
            address: address.to_owned(),
            ..self.clone()
        }
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = super::http().request(method, format!("http://{}{path}", self.address));
        request
            .header("host", self.app.split_once("://").unwrap().1)
            .header("cookie", &self.cookie)
    }

    /// `line` is a method and what follows `/_data/`.
    pub async fn send(&self, line: &str, body: Value) -> (u16, Value) {
        let (method, path) = line.split_once(' ').unwrap();
        answer(
            self.request(method.parse().unwrap(), &format!("/_data/{path}"))
                .header("origin", &self.app)
                .json(&body),
        )
        .await
    }

    pub async fn status(&self, line: &str) -> u16 {
        self.send(line, json!({})).await.0
    }

    /// Gives its id.
    pub async fn create(&self, collection: &str, fields: Value) -> String {
        let (status, document) = self.send(&format!("POST {collection}"), fields).await;
        assert_eq!(status, 201, "{document}");
        text(&document["id"]).to_owned()
    }

    /// One field of every document of every page.
    pub async fn list(&self, collection: &str, query: &[(&str, &str)], field: &str) -> Value {
        let mut all = Vec::new();
        let mut cursor = json!("");
        while let Some(next) = cursor.as_str() {
            let request = self
                .request(Method::GET, &format!("/_data/{collection}"))
                .query(query);
            let (status, page) = answer(request.query(&[("cursor", next)])).await;
            assert_eq!(status, 200, "{page}");

            all.extend(
                page["items"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|document| document[field].clone()),
            );

            cursor = page["next"].clone();
        }

        all.into()
    }

    pub async fn follow(&self, path: &str) -> Stream {
        let request = self
            .request(Method::GET, &format!("/_data/{path}"))
            .header("accept", "text/event-stream");
        Stream::new(request.send().await.unwrap())
    }

    pub async fn email(&self) -> Value {
        answer(self.request(Method::GET, "/_auth/visitor")).await.1["visitor"]["email"].clone()
    }
}
