//! A mock of GitHub's OAuth for an app whose tokens expire. It refuses what GitHub's documentation
//! says that GitHub does: a code or a refresh token that has been used, and a token that has
//! expired or been replaced.

use std::collections::HashMap;
use std::sync::Arc;

use axum::http::Uri;
use axum::response::Redirect;
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use parking_lot::Mutex;

use super::forge::FORGE_TOKEN;
use crate::support::{Value, json};

/// How long GitHub's access tokens last.
const EIGHT_HOURS: u32 = 8 * 3600;

/// The OAuth server.
#[derive(Default)]
pub struct Oauth {
    pub state: Mutex<OauthState>,
    /// While a test holds this, a refresh is carried out but not answered.
    pub answers: tokio::sync::Mutex<()>,
}

#[derive(Default)]
pub struct OauthState {
    /// The lifetime, in seconds, that the next tokens are given in place of eight hours.
    pub lifetime: Option<u32>,
    /// How many refreshes have been asked for.
    pub refreshes: usize,
    /// The scopes of each access token that works. A test clears it to let them expire.
    pub access_tokens: HashMap<String, String>,
    /// The access token that each unused refresh token came with, and its scopes.
    pub refresh_tokens: HashMap<String, (String, String)>,
    /// The scopes of each unused code.
    codes: HashMap<String, String>,
    issued: usize,
}

impl Oauth {
    /// Returns a token's scopes, or `None` if it does not work.
    pub fn scopes(&self, token: &str) -> Option<String> {
        if token == FORGE_TOKEN {
            return Some("repo".to_owned());
        }
        self.state.lock().access_tokens.get(token).cloned()
    }
}

impl OauthState {
    fn new_secret(&mut self, kind: &str) -> String {
        self.issued += 1;
        format!("made-up-{kind}-{}", self.issued)
    }

    fn grant(&mut self, scopes: String) -> Value {
        let access_token = self.new_secret("access");
        let refresh_token = self.new_secret("refresh");
        let grant = json!({
            "access_token": access_token,
            "expires_in": self.lifetime.unwrap_or(EIGHT_HOURS),
            "refresh_token": refresh_token,
            "refresh_token_expires_in": 15_897_600,
            "scope": scopes.replace(' ', ","),
            "token_type": "bearer",
        });

        self.access_tokens
            .insert(access_token.clone(), scopes.clone());
        self.refresh_tokens
            .insert(refresh_token, (access_token, scopes));
        grant
    }

    fn exchange(&mut self, form: &HashMap<String, String>) -> Value {
        if form["client_id"] != "app" || form["client_secret"] != "made-up" {
            return json!({"error": "incorrect_client_credentials"});
        }

        if form.get("grant_type").map(String::as_str) != Some("refresh_token") {
            return match self.codes.remove(&form["code"]) {
                Some(scopes) => self.grant(scopes),
                None => json!({"error": "bad_verification_code"}),
            };
        }

        self.refreshes += 1;
        let Some((replaced, scopes)) = self.refresh_tokens.remove(&form["refresh_token"]) else {
            return json!({"error": "bad_refresh_token"});
        };
        self.access_tokens.remove(&replaced);
        self.grant(scopes)
    }
}

/// Returns the routes, which need an [`Oauth`] as an extension.
pub fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    Router::new()
        .route("/login/oauth/authorize", get(authorize))
        .route("/login/oauth/access_token", post(issue_token))
}

/// Sends the browser back with a code, as when the user has agreed.
async fn authorize(Extension(oauth): Extension<Arc<Oauth>>, uri: Uri) -> Redirect {
    let request = parse_form(uri.query().unwrap());
    let mut state = oauth.state.lock();
    let code = state.new_secret("code");
    state.codes.insert(code.clone(), request["scope"].clone());

    Redirect::to(&format!(
        "{}?code={code}&state={}",
        request["redirect_uri"], request["state"]
    ))
}

async fn issue_token(Extension(oauth): Extension<Arc<Oauth>>, body: String) -> Json<Value> {
    let answer = oauth.state.lock().exchange(&parse_form(&body));
    let _permission = oauth.answers.lock().await;

    Json(answer)
}

fn parse_form(text: &str) -> HashMap<String, String> {
    serde_urlencoded::from_str(text).unwrap()
}
