//! GitHub's OAuth web application flow, with PKCE, and the few calls that we make to its API.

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
use crate::protocol::text::{root_cause, single_line};

/// The OAuth flow of the app that the settings name.
pub struct OauthFlow<'a> {
    settings: &'a Github,
    client_id: &'a str,
    client_secret: &'a str,
    callback: String,
}

/// A client of GitHub's API that acts for one user.
pub struct GithubApi<'a> {
    pub settings: &'a Github,
    pub http: &'a reqwest::Client,
    pub token: SecretString,
}

/// Why a request to GitHub failed.
#[derive(Debug, thiserror::Error)]
pub enum GithubError {
    #[error("a repository's name has letters, digits, `-`, `_` and `.`")]
    Name,
    #[error("GitHub refused: {0}")]
    Refused(String),
    #[error("your connection to GitHub has expired or was revoked")]
    Expired,
    #[error("GitHub cannot be reached ({0})")]
    Unreachable(String),
}

/// Who a GitHub user is.
pub struct Identity {
    pub id: String,
    /// The user's verified addresses in lower case, with the primary one first.
    pub verified_emails: Vec<String>,
}

/// An access token. One that expires comes with a refresh token, which works once.
#[derive(Deserialize)]
pub struct Grant {
    pub access_token: SecretString,
    pub refresh_token: Option<SecretString>,
    /// The access token's lifetime, in seconds.
    pub expires_in: Option<u32>,
}

/// The response to a token request. A refusal also comes with the status 200.
#[derive(Deserialize)]
#[serde(untagged)]
enum TokenResponse {
    Granted(Grant),
    Refused { error: String },
}

#[derive(Deserialize)]
struct UserResponse {
    id: u64,
    login: String,
}

#[derive(Deserialize)]
struct RepositoryResponse {
    full_name: String,
    clone_url: String,
    default_branch: String,
    private: bool,
}

#[derive(Deserialize)]
struct EmailResponse {
    email: String,
    primary: bool,
    verified: bool,
}

impl<'a> OauthFlow<'a> {
    /// Returns `None` unless the settings name an OAuth app.
    pub fn new(config: &'a Config) -> Option<Self> {
        let settings = &config.github;
        Some(Self {
            settings,
            client_id: settings.client_id.as_deref()?,
            client_secret: settings.client_secret.as_ref()?.expose_secret(),
            callback: format!("{}/api/v1/auth/github/callback", config.public_origin()),
        })
    }

    /// Returns the page on GitHub at which the user authorizes the app.
    pub fn start_url(&self, scope: &str, state: &str, verifier: &str) -> Url {
        let mut url = join_path(&self.settings.url, "login/oauth/authorize");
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

    /// Exchanges the code from the callback for an access token.
    pub async fn exchange(
        &self,
        http: &reqwest::Client,
        code: &str,
        verifier: &str,
    ) -> Result<Grant, GithubError> {
        let fields = [
            ("code", code),
            ("redirect_uri", &self.callback),
            ("code_verifier", verifier),
        ];
        self.request_token(http, &fields).await
    }

    /// Exchanges a refresh token for new tokens. Both of the old ones then stop working.
    pub async fn refresh(
        &self,
        http: &reqwest::Client,
        refresh_token: &SecretString,
    ) -> Result<Grant, GithubError> {
        let fields = [
            ("grant_type", "refresh_token"),
            ("refresh_token", refresh_token.expose_secret()),
        ];
        self.request_token(http, &fields).await
    }

    async fn request_token(
        &self,
        http: &reqwest::Client,
        fields: &[(&str, &str)],
    ) -> Result<Grant, GithubError> {
        let client = [
            ("client_id", self.client_id),
            ("client_secret", self.client_secret),
        ];
        let request = http
            .post(join_path(&self.settings.url, "login/oauth/access_token"))
            .header(ACCEPT, "application/json")
            .form(&[&client, fields].concat());

        match send_json(request).await? {
            TokenResponse::Granted(grant) => Ok(grant),
            TokenResponse::Refused { error } if error == "bad_refresh_token" => {
                Err(GithubError::Expired)
            }
            TokenResponse::Refused { error } => Err(GithubError::Refused(single_line(
                &error,
                limits::NAME_CHARS,
            ))),
        }
    }
}

impl Grant {
    /// Wraps a token that a member made by hand, which cannot be renewed.
    pub fn personal(token: &str) -> Self {
        Self {
            access_token: token.into(),
            refresh_token: None,
            expires_in: None,
        }
    }
}

impl GithubApi<'_> {
    /// Fetches the user's id and verified email addresses.
    pub async fn identify(&self) -> Result<Identity, GithubError> {
        let UserResponse { id, .. } = send_json(self.request(Method::GET, "user")).await?;
        let mut addresses: Vec<EmailResponse> = send_json(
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

    /// Fetches the user's GitHub login name.
    pub async fn login(&self) -> Result<String, GithubError> {
        let user: UserResponse = send_json(self.request(Method::GET, "user")).await?;
        Ok(single_line(&user.login, limits::NAME_CHARS))
    }

    /// Lists the 100 repositories of the user's that were last pushed to.
    pub async fn repositories(&self) -> Result<Vec<Repository>, GithubError> {
        let found: Vec<RepositoryResponse> = send_json(
            self.request(Method::GET, "user/repos")
                .query(&[("sort", "pushed"), ("per_page", "100")]),
        )
        .await?;
        Ok(found
            .into_iter()
            .map(|repository| Repository {
                name: repository.full_name,
                url: repository.clone_url,
                private: repository.private,
            })
            .collect())
    }

    /// Creates a repository for the user called `login`, or for one of their organisations. Returns
    /// its address and its default branch.
    pub async fn create_repository(
        &self,
        login: &str,
        new: &NewRepository,
    ) -> Result<(String, String), GithubError> {
        let full_name = new.name.trim();
        let (owner, name) = full_name.split_once('/').unwrap_or((login, full_name));
        let is_valid = |part: &str| {
            (1..=100).contains(&part.len())
                && !part.starts_with('.')
                && part
                    .bytes()
                    .all(|c| c.is_ascii_alphanumeric() || b"-_.".contains(&c))
        };
        if !is_valid(owner) || !is_valid(name) {
            return Err(GithubError::Name);
        }

        let path = if owner.eq_ignore_ascii_case(login) {
            "user/repos".to_owned()
        } else {
            format!("orgs/{owner}/repos")
        };

        let created: RepositoryResponse = send_json(
            self.request(Method::POST, &path)
                .json(&json!({"name": name, "private": !new.public})),
        )
        .await?;
        Ok((created.clone_url, created.default_branch))
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.http.request(method, join_path(&self.api_root(), path));
        request
            .bearer_auth(self.token.expose_secret())
            .header(ACCEPT, "application/vnd.github+json")
    }

    /// Returns the address of the API. GitHub Enterprise Server has it under `/api/v3`.
    fn api_root(&self) -> Url {
        match (&self.settings.api_url, self.settings.url.host_str()) {
            (Some(url), _) => url.clone(),
            (None, Some("github.com")) => {
                Url::parse("https://api.github.com").expect("it is a URL")
            }
            (None, _) => join_path(&self.settings.url, "api/v3"),
        }
    }
}

/// Appends `path` to `base`. Unlike `Url::join`, it keeps the last segment of `base`.
fn join_path(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{}/{path}", base.path().trim_end_matches('/')));
    url
}

/// Sends a request and parses its JSON response. A 4xx status is a refusal, with GitHub's reason.
async fn send_json<T: DeserializeOwned>(request: RequestBuilder) -> Result<T, GithubError> {
    let unreachable =
        |error: reqwest::Error| GithubError::Unreachable(root_cause(&error.without_url()));
    let response = request
        .timeout(limits::FETCH_TIMEOUT)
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
    let body = response.json::<Value>().await.unwrap_or_default();
    let reason = body["errors"][0]["message"]
        .as_str()
        .or(body["message"].as_str())
        .unwrap_or(status.as_str());

    Err(GithubError::Refused(single_line(reason, 300)))
}
