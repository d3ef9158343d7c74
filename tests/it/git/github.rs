//! Sign-in with GitHub, against a mock of what its documentation describes under "Authorizing OAuth
//! apps" and "Emails".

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

/// The state of the mock GitHub.
#[derive(Default)]
struct Github {
    /// Who is signed in to GitHub, as `{id, emails}`. Null is someone who declines.
    account: Value,
    /// The authorization request that the one unused code was issued for.
    pending: Option<HashMap<String, String>>,
}

type Shared = State<Arc<Mutex<Github>>>;

/// Parses a query string or a form body.
fn parse_form(text: &str) -> HashMap<String, String> {
    url::form_urlencoded::parse(text.as_bytes())
        .into_owned()
        .collect()
}

/// Sends the browser back to the product, with a code or a refusal.
async fn authorize(State(github): Shared, uri: Uri) -> Redirect {
    let request = parse_form(uri.query().unwrap());
    assert_eq!(request["client_id"], "app");
    assert_eq!(request["scope"], "user:email");
    assert_eq!(request["code_challenge_method"], "S256");

    let mut github = github.lock().unwrap();
    let result = if github.account.is_null() {
        "error=access_denied"
    } else {
        "code=once"
    };
    let callback = format!(
        "{}?{result}&state={}",
        request["redirect_uri"], request["state"]
    );
    github.pending = Some(request);

    Redirect::to(&callback)
}

/// Exchanges the code for a token, once, if the client and its PKCE verifier match.
async fn exchange(State(github): Shared, headers: HeaderMap, body: String) -> Response {
    let form = parse_form(&body);
    let pending = github.lock().unwrap().pending.take();
    let is_valid = pending.is_some_and(|request| {
        let challenge = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&form["code_verifier"]));

        form["client_id"] == "app"
            && form["client_secret"] == "made-up"
            && form["code"] == "once"
            && form["redirect_uri"] == request["redirect_uri"]
            && challenge == request["code_challenge"]
    });

    if headers["accept"] != "application/json" {
        return "access_token=gho_made_up&token_type=bearer".into_response();
    }

    let body = if is_valid {
        json!({"access_token": "gho_made_up", "scope": "user:email", "token_type": "bearer"})
    } else {
        json!({"error": "bad_verification_code"})
    };

    Json(body).into_response()
}

/// Serves the signed-in account's profile, or its email addresses.
async fn user(
    State(github): Shared,
    uri: Uri,
    headers: HeaderMap,
) -> Result<Json<Value>, StatusCode> {
    if headers["authorization"] != "Bearer gho_made_up" || !headers.contains_key("user-agent") {
        return Err(StatusCode::UNAUTHORIZED);
    }

    let account = &github.lock().unwrap().account;
    if uri.path().ends_with("emails") {
        return Ok(Json(account["emails"].clone()));
    }

    let profile = json!({"login": "someone", "id": account["id"], "email": "owner@example.com"});
    Ok(Json(profile))
}

/// A server that offers sign-in with the mock GitHub.
struct Fixture {
    kiln: Kiln,
    github: Arc<Mutex<Github>>,
}

/// Where GitHub sends a browser back to, and the state cookie that this browser holds.
struct Callback {
    path: String,
    cookie: String,
}

impl Fixture {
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

        let kiln = Kiln::with(&settings, []).await;
        Self { kiln, github }
    }

    /// Goes to GitHub as a browser does, signed in there as `account`.
    async fn authorize(&self, account: Value) -> Callback {
        self.github.lock().unwrap().account = account;

        let started = self
            .kiln
            .bare(Method::GET, "/auth/github")
            .send()
            .await
            .unwrap();
        let url = redirect_of(self.kiln.http.get(location(&started))).await;

        Callback {
            path: url.split_once("/api/v1").unwrap().1.to_owned(),
            cookie: cookie_of(&started),
        }
    }

    /// Returns the request with which the browser comes back from GitHub.
    fn come_back(&self, callback: &Callback) -> RequestBuilder {
        self.kiln
            .bare(Method::GET, &callback.path)
            .header("cookie", &callback.cookie)
    }
}

/// Sends a request, and returns where it is redirected to.
async fn redirect_of(request: RequestBuilder) -> String {
    location(&request.send().await.unwrap())
}

/// Returns a GitHub account that has `email` as its second address.
fn account(id: u64, email: &str, verified: bool) -> Value {
    let emails = [
        json!({"email": "home@example.org", "primary": true, "verified": true}),
        json!({"email": email, "primary": false, "verified": verified}),
    ];
    json!({"id": id, "emails": emails})
}

#[tokio::test]
async fn members_and_the_invited_get_in_by_a_verified_address_and_then_by_their_id() {
    let fixture = Fixture::new().await;
    let kiln = &fixture.kiln;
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
        let callback = fixture.authorize(account).await;
        let person = kiln.session(fixture.come_back(&callback)).await;
        assert_eq!(
            person.get("/session").await.1["user"],
            json!({
                "email": email, "name": null, "admin": admin, "hasPassword": false, "sso": false,
                "groups": [],
            })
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
        let callback = fixture.authorize(refused).await;
        assert_eq!(
            redirect_of(fixture.come_back(&callback)).await,
            "/?github=uninvited"
        );
    }

    assert_eq!(
        kiln.audited("member.linked").await,
        ["owner@example.com", "new@example.com"]
    );
    assert!(!(kiln.home.stored() + &kiln.home.log()).contains("gho_"));
}

#[tokio::test]
async fn a_callback_counts_only_once_and_only_in_the_browser_that_asked() {
    let fixture = Fixture::new().await;
    let declined = fixture.authorize(Value::Null).await;
    assert_eq!(
        redirect_of(fixture.come_back(&declined)).await,
        "/?github=denied"
    );

    let granted = fixture
        .authorize(account(1, "owner@example.com", true))
        .await;
    for cookie in [declined.cookie, "other=1".into()] {
        let other_browser = Callback {
            path: granted.path.clone(),
            cookie,
        };
        assert_eq!(
            redirect_of(fixture.come_back(&other_browser)).await,
            "/?github=expired"
        );
    }

    assert_eq!(redirect_of(fixture.come_back(&granted)).await, "/");
    assert_eq!(
        redirect_of(fixture.come_back(&granted)).await,
        "/?github=failed"
    );
}
