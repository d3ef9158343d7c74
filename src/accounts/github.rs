//! GitHub's web application flow, with PKCE, and the few calls of its API that we make.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use reqwest::header::ACCEPT;
use reqwest::{Method, RequestBuilder};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use url::Url;

use crate::config::{Config, Github};
use crate::limits;
use crate::protocol::projects::{NewRepository, Repository};
use crate::protocol::text::{root_cause, title};

pub struct Flow<'a> {
    settings: &'a Github,
    client_id: &'a str,
    client_secret: &'a str,
    callback: String,
}

pub struct Api<'a> {
    pub settings: &'a Github,
    pub http: &'a reqwest::Client,
    pub token: SecretString,
}

#[derive(Debug, thiserror::Error)]
pub enum GithubError {
    #[error("a repository's name has letters, digits, `-`, `_` and `.`")]
    Name,
    #[error("GitHub refused: {0}")]
    Refused(String),
    #[error("GitHub cannot be reached ({0})")]
    Unreachable(String),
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
    login: String,
}

#[derive(Deserialize)]
struct Described {
    full_name: String,
    clone_url: String,
    default_branch: String,
    private: bool,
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

    pub fn start_url(&self, scope: &str, state: &str, verifier: &str) -> Url {
        let mut url = below(&self.settings.url, "login/oauth/authorize");
        url.query_pairs_mut().extend_pairs([
            ("client_id", self.client_id),
            ("redirect_uri", &self.callback),
            ("scope", scope),
            ("state", state),
            ("code_challenge", &BASE64.encode(Sha256::digest(verifier))),
            ("code_challenge_method", "S256"),
        ]);
        url
    }

    /// Gives the access token.
    pub async fn exchange(
        &self,
        http: &reqwest::Client,
        code: &str,
        verifier: &str,
    ) -> Result<String, GithubError> {
        let exchange = http
            .post(below(&self.settings.url, "login/oauth/access_token"))
            .form(&[
                ("client_id", self.client_id),
                ("client_secret", self.client_secret),
                ("code", code),
                ("redirect_uri", &self.callback),
                ("code_verifier", verifier),
            ]);

        let Grant {
            access_token,
            error,
        } = answer(exchange.header(ACCEPT, "application/json")).await?;
        access_token.ok_or_else(|| {
            GithubError::Refused(title(&error.unwrap_or_default(), limits::NAME_CHARS))
        })
    }
}

impl Api<'_> {
    pub async fn identify(&self) -> Result<Identity, GithubError> {
        let Profile { id, .. } = answer(self.request(Method::GET, "user")).await?;
        let mut addresses: Vec<Address> = answer(
            self.request(Method::GET, "user/emails")
                .query(&[("per_page", 100)]),
        )
        .await?;
        addresses.sort_by_key(|address| !address.primary);
        let verified = addresses.into_iter().filter(|address| address.verified);

        Ok(Identity {
            id: id.to_string(),
            verified_emails: verified
                .map(|address| address.email.to_ascii_lowercase())
                .collect(),
        })
    }

    pub async fn login(&self) -> Result<String, GithubError> {
        Ok(title(
            &answer::<Profile>(self.request(Method::GET, "user"))
                .await?
                .login,
            limits::NAME_CHARS,
        ))
    }

    pub async fn repositories(&self) -> Result<Vec<Repository>, GithubError> {
        let found: Vec<Described> = answer(
            self.request(Method::GET, "user/repos")
                .query(&[("sort", "pushed"), ("per_page", "100")]),
        )
        .await?;
        Ok(found
            .into_iter()
            .map(|one| Repository {
                name: one.full_name,
                url: one.clone_url,
                private: one.private,
            })
            .collect())
    }

    /// Gives its address and its default branch.
    pub async fn create(
        &self,
        login: &str,
        new: &NewRepository,
    ) -> Result<(String, String), GithubError> {
        let (owner, name) = new
            .name
            .trim()
            .split_once('/')
            .unwrap_or((login, new.name.trim()));
        let plain = |part: &str| {
            (1..=100).contains(&part.len())
                && !part.starts_with('.')
                && part
                    .bytes()
                    .all(|c| c.is_ascii_alphanumeric() || b"-_.".contains(&c))
        };
        if !plain(owner) || !plain(name) {
            return Err(GithubError::Name);
        }

        let path = if owner.eq_ignore_ascii_case(login) {
            "user/repos".to_owned()
        } else {
            format!("orgs/{owner}/repos")
        };

        let made: Described = answer(
            self.request(Method::POST, &path)
                .json(&json!({"name": name, "private": !new.public})),
        )
        .await?;
        Ok((made.clone_url, made.default_branch))
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.http.request(method, below(&self.root(), path));
        request
            .bearer_auth(self.token.expose_secret())
            .header(ACCEPT, "application/vnd.github+json")
    }

    /// GitHub Enterprise Server has its API under `/api/v3`.
    fn root(&self) -> Url {
        match (&self.settings.api_url, self.settings.url.host_str()) {
            (Some(url), _) => url.clone(),
            (None, Some("github.com")) => {
                Url::parse("https://api.github.com").expect("it is a URL")
            }
            (None, _) => below(&self.settings.url, "api/v3"),
        }
    }
}

fn below(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{}/{path}", base.path().trim_end_matches('/')));
    url
}

async fn answer<T: DeserializeOwned>(request: RequestBuilder) -> Result<T, GithubError> {
    let unreachable =
        |error: reqwest::Error| GithubError::Unreachable(root_cause(&error.without_url()));
    let response = request
        .timeout(limits::FETCH_TIME)
        .send()
        .await
        .map_err(unreachable)?;
    if !response.status().is_client_error() {
        return response
            .error_for_status()
            .map_err(unreachable)?
            .json()
            .await
            .map_err(unreachable);
    }

    let status = response.status();
    let said = response.json::<Value>().await.unwrap_or_default();
    let words = said["errors"][0]["message"]
        .as_str()
        .or(said["message"].as_str())
        .unwrap_or(status.as_str());

    Err(GithubError::Refused(title(words, 300)))
}
