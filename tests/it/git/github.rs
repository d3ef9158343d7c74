//! Sign-in with GitHub, against a mock of what its documentation describes under "Authorizing OAuth apps" and "Emails".

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use reqwest::{Method, RequestBuilder};
use sha2::{Digest, Sha256};

use crate::support::*;

#[derive(Default)]
struct Github {
    /// Who is signed in there: `{id, emails}`. Null is someone who declines.
    account: Value,
    /// The request that the one unused code was given for.
    asked: Option<HashMap<String, String>>,
}

type Shared = State<Arc<Mutex<Github>>>;

fn pairs(text: &str) -> HashMap<String, String> {
    url::form_urlencoded::parse(text.as_bytes())
        .into_owned()
        .collect()
}

async fn authorize(State(github): Shared, uri: Uri) -> Redirect {
    let asked = pairs(uri.query().unwrap());
    let mut github = github.lock().unwrap();
    assert_eq!(
        ["client_id", "scope", "code_challenge_method"].map(|name| &asked[name]),
        ["app", "user:email", "S256"]
    );

    let result = if github.account.is_null() {
        "error=access_denied"
    } else {
        "code=once"
    };

    let back = Redirect::to(&format!(
        "{}?{result}&state={}",
        asked["redirect_uri"], asked["state"]
    ));
    github.asked = Some(asked);
    back
}

async fn exchange(State(github): Shared, headers: HeaderMap, body: String) -> Response {
    let given = pairs(&body);
    let sound = github.lock().unwrap().asked.take().is_some_and(|asked| {
        ["client_id", "client_secret", "code", "redirect_uri"].map(|name| &given[name])
            == ["app", "made-up", "once", &asked["redirect_uri"]]
            && BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&given["code_verifier"]))
                == asked["code_challenge"]
    });

    match (headers["accept"] == "application/json", sound) {
        (true, true) => Json(
            json!({"access_token": "gho_made_up", "scope": "user:email", "token_type": "bearer"}),
        )
        .into_response(),
        (true, false) => Json(json!({"error": "bad_verification_code"})).into_response(),
        (false, _) => "access_token=gho_made_up&token_type=bearer".into_response(),
    }
}

async fn user(
    State(github): Shared,
    uri: Uri,
    headers: HeaderMap,
) -> Result<Json<Value>, StatusCode> {
    if headers["authorization"] != "Bearer gho_made_up" || !headers.contains_key("user-agent") {
        return Err(StatusCode::UNAUTHORIZED);
    }

    let account = &github.lock().unwrap().account;
    let profile = json!({"login": "someone", "id": account["id"], "email": "owner@example.com"});
    Ok(Json(if uri.path().ends_with("emails") {
        account["emails"].clone()
    } else {
        profile
    }))
}

struct Scene(Kiln, Arc<Mutex<Github>>);

impl Scene {
    async fn new() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let github = Arc::default();
        let settings = format!(
            "[github]\nclient_id = 'app'\nclient_secret = 'made-up'\nurl = 'http://{}'",
            listener.local_addr().unwrap()
        );
        let router = axum::Router::new()
            .route("/login/oauth/authorize", get(authorize))
            .route("/login/oauth/access_token", post(exchange))
            .route("/api/v3/user", get(user))
            .route("/api/v3/user/emails", get(user));
        tokio::spawn(axum::serve(listener, router.with_state(Arc::clone(&github))).into_future());

        Self(Kiln::with(&settings, []).await, github)
    }

    /// Goes to GitHub as a browser does, and gives the path that it is sent back to, with its cookie.
    async fn visit(&self, account: Value) -> (String, String) {
        self.1.lock().unwrap().account = account;
        let started = self
            .0
            .bare(Method::GET, "/auth/github")
            .send()
            .await
            .unwrap();
        let cookie = started.headers()["set-cookie"]
            .to_str()
            .unwrap()
            .split(';')
            .next()
            .unwrap()
            .to_owned();

        let back = location(
            self.0
                .http
                .get(started.headers()["location"].to_str().unwrap()),
        )
        .await;
        (back.split_once("/api/v1").unwrap().1.to_owned(), cookie)
    }

    fn back(&self, (path, cookie): &(String, String)) -> RequestBuilder {
        self.0.bare(Method::GET, path).header("cookie", cookie)
    }
}

async fn location(request: RequestBuilder) -> String {
    request.send().await.unwrap().headers()["location"]
        .to_str()
        .unwrap()
        .to_owned()
}

fn account(id: u64, email: &str, verified: bool) -> Value {
    let emails = [
        json!({"email": "home@example.org", "primary": true, "verified": true}),
        json!({"email": email, "primary": false, "verified": verified}),
    ];
    json!({"id": id, "emails": emails})
}

#[tokio::test]
async fn members_and_the_invited_get_in_by_a_verified_address_and_then_by_their_id() {
    let scene = Scene::new().await;
    let kiln = &scene.0;
    kiln.home
        .run(&["user", "invite", "new@example.com", "--admin"])
        .await
        .ok();

    for (account, email, admin) in [
        (
            account(1, "Owner@Example.com", true),
            "owner@example.com",
            false,
        ),
        (account(2, "new@example.com", true), "new@example.com", true),
        (
            account(1, "new@example.com", true),
            "owner@example.com",
            false,
        ),
    ] {
        let person = kiln.session(scene.back(&scene.visit(account).await)).await;
        assert_eq!(
            person.get("/session").await.1["user"],
            json!({"email": email, "admin": admin, "hasPassword": false})
        );
    }

    kiln.member("plain@example.com").await;
    kiln.home
        .run(&["user", "disable", "owner@example.com"])
        .await
        .ok();

    for refused in [
        account(3, "plain@example.com", false),
        account(4, "new@example.com", true),
        account(1, "owner@example.com", true),
    ] {
        assert_eq!(
            location(scene.back(&scene.visit(refused).await)).await,
            "/?github=uninvited"
        );
    }
    assert!(!(kiln.home.stored() + &kiln.home.log()).contains("gho_"));
}

#[tokio::test]
async fn an_answer_counts_only_once_and_only_in_the_browser_that_asked() {
    let scene = Scene::new().await;
    let declined = scene.visit(Value::Null).await;
    assert_eq!(location(scene.back(&declined)).await, "/?github=denied");

    let granted = scene.visit(account(1, "owner@example.com", true)).await;
    for cookie in [declined.1, "other=1".into()] {
        assert_eq!(
            location(scene.back(&(granted.0.clone(), cookie))).await,
            "/?github=expired"
        );
    }
    assert_eq!(
        [
            location(scene.back(&granted)).await,
            location(scene.back(&granted)).await
        ],
        ["/", "/?github=failed"]
    );
}
