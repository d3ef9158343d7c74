//! GitHub's web application flow, with PKCE. The access token is used once to ask who signed in, and is not kept.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use reqwest::RequestBuilder;
use reqwest::header::ACCEPT;
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use url::Url;

use crate::config::{Config, Github};
use crate::limits;
use crate::protocol::{root_cause, title};

pub struct Flow<'a> {
    settings: &'a Github,
    client_id: &'a str,
    client_secret: &'a str,
    callback: String,
}

pub struct Identity {
    pub id: String,
    /// In lower case, the primary one first.
    pub verified_emails: Vec<String>,
}

/// A refusal comes with the status 200 too.
#[derive(Deserialize)]
struct Grant {
    access_token: Option<String>,
    error: Option<String>,
}

#[derive(Deserialize)]
struct Profile {
    id: u64,
}

#[derive(Deserialize)]
struct Address {
    email: String,
    primary: bool,
    verified: bool,
}

impl<'a> Flow<'a> {
    /// None unless it is set up.
    pub fn new(config: &'a Config) -> Option<Self> {
        let settings = &config.github;
        Some(Self {
            settings,
            client_id: settings.client_id.as_deref()?,
            client_secret: settings.client_secret.as_ref()?.expose_secret(),
            callback: format!("{}/api/v1/auth/github/callback", config.public_origin()),
        })
    }

    pub fn start_url(&self, state: &str, verifier: &str) -> Url {
        let mut url = below(&self.settings.url, "login/oauth/authorize");
        url.query_pairs_mut().extend_pairs([
            ("client_id", self.client_id),
            ("redirect_uri", &self.callback),
            ("scope", "user:email"),
            ("state", state),
            ("code_challenge", &BASE64.encode(Sha256::digest(verifier))),
            ("code_challenge_method", "S256"),
        ]);
        url
    }

    /// The error is for the server's log.
    pub async fn identify(&self, http: &reqwest::Client, code: &str, verifier: &str) -> Result<Identity, String> {
        let exchange = http.post(below(&self.settings.url, "login/oauth/access_token")).form(&[
            ("client_id", self.client_id),
            ("client_secret", self.client_secret),
            ("code", code),
            ("redirect_uri", &self.callback),
            ("code_verifier", verifier),
        ]);
        let Grant { access_token, error } = answer(exchange.header(ACCEPT, "application/json")).await?;
        let token = access_token.ok_or_else(|| title(&error.unwrap_or_default(), limits::NAME_CHARS))?;
        let get =
            |path| http.get(below(&self.api(), path)).bearer_auth(&token).header(ACCEPT, "application/vnd.github+json");
        let Profile { id } = answer(get("user")).await?;
        let mut addresses: Vec<Address> = answer(get("user/emails").query(&[("per_page", 100)])).await?;
        addresses.sort_by_key(|address| !address.primary);
        let verified = addresses.into_iter().filter(|address| address.verified);
        Ok(Identity {
            id: id.to_string(),
            verified_emails: verified.map(|address| address.email.to_ascii_lowercase()).collect(),
        })
    }

    /// GitHub Enterprise Server has its API under `/api/v3`.
    fn api(&self) -> Url {
        match (&self.settings.api_url, self.settings.url.host_str()) {
            (Some(url), _) => url.clone(),
            (None, Some("github.com")) => Url::parse("https://api.github.com").expect("it is a URL"),
            (None, _) => below(&self.settings.url, "api/v3"),
        }
    }
}

fn below(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{}/{path}", base.path().trim_end_matches('/')));
    url
}

async fn answer<T: DeserializeOwned>(request: RequestBuilder) -> Result<T, String> {
    let read = async { request.timeout(limits::FETCH_TIME).send().await?.error_for_status()?.json().await };
    read.await.map_err(|error| root_cause(&error))
}
