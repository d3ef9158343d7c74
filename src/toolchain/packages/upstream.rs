//! One npm registry server, and the requests to it. Its token goes to no other server.

use std::collections::BTreeMap;

use reqwest::header::ACCEPT;
use reqwest::{RequestBuilder, Response, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use url::Url;

use super::registry::ACCEPT_ABBREVIATED;
use crate::toolchain::BuildError;
use crate::{fetch, limits};

/// A registry server. Names go into its URLs, so they must have been checked.
pub struct Upstream {
    /// The section of the settings that names it.
    section: String,
    /// Its address, which may hold a user name and a password.
    base_url: Url,
    token: Option<SecretString>,
    /// It drops the credentials when it follows a redirect to another server.
    http: reqwest::Client,
}

/// The part of a package's metadata that says where its tarballs are.
#[derive(Deserialize)]
struct Packument {
    versions: BTreeMap<String, Release>,
}

#[derive(Deserialize)]
struct Release {
    dist: Dist,
}

#[derive(Deserialize)]
struct Dist {
    tarball: Url,
}

impl Upstream {
    pub fn new(
        section: String,
        base_url: &Url,
        token: &Option<SecretString>,
        http: &reqwest::Client,
    ) -> Self {
        Self {
            section,
            base_url: base_url.clone(),
            token: token.clone(),
            http: http.clone(),
        }
    }

    /// Starts a request for a package's metadata.
    pub fn metadata(&self, name: &str) -> RequestBuilder {
        self.get(self.url_of(&name.replace('/', "%2f")))
    }

    /// Requests the tarball that [`tarball_name`] calls `file`.
    ///
    /// Most registries have it under that name. Others, such as GitHub's and GitLab's, have it
    /// only where the metadata says.
    pub async fn tarball(&self, name: &str, file: &str) -> reqwest::Result<Response> {
        let usual = self.url_of(&format!("{name}/-/{file}"));
        let response = self.get(usual).send().await?;
        if !response.status().is_client_error() {
            return Ok(response);
        }

        match self.listed_url(name, file).await {
            Some(url) => self.get(url).send().await,
            None => Ok(response),
        }
    }

    /// Returns the error to report if `status` says that the server wants another token.
    pub fn refusal(&self, name: &str, status: StatusCode) -> Option<BuildError> {
        if !matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            return None;
        }

        let section = &self.section;
        let advice = if self.token.is_some() {
            format!("Check `{section}.token`")
        } else if self.base_url.password().is_some() {
            format!("Check the password in `{section}.registry`")
        } else {
            format!("Set `{section}.token`, beside `{section}.registry`")
        };
        Some(BuildError::Install(format!(
            "the npm registry refuses access to {name} ({status}). {advice}"
        )))
    }

    /// Returns the address that the metadata gives for a tarball, if that is on this server.
    async fn listed_url(&self, name: &str, file: &str) -> Option<Url> {
        let request = self.metadata(name).header(ACCEPT, ACCEPT_ABBREVIATED);
        let response = request.send().await.ok()?;
        let body = fetch::read_body(response, limits::PACKUMENT_BYTES).await;
        let packument: Packument = serde_json::from_slice(&body.ok()??).ok()?;

        let mut releases = packument.versions.into_iter();
        let (_, release) = releases.find(|(version, _)| tarball_name(name, version) == file)?;
        let listed = release.dist.tarball;
        if listed.origin() != self.base_url.origin() {
            return None;
        }

        let mut url = self.base_url.clone();
        url.set_path(listed.path());
        url.set_query(listed.query());
        Some(url)
    }

    fn url_of(&self, path: &str) -> Url {
        let folder = self.base_url.path().trim_end_matches('/');
        let mut url = self.base_url.clone();
        url.set_path(&format!("{folder}/{path}"));
        url
    }

    fn get(&self, url: Url) -> RequestBuilder {
        let request = self.http.get(url);
        match &self.token {
            Some(token) => request.bearer_auth(token.expose_secret()),
            None => request,
        }
    }
}

/// Returns the usual name of a release's tarball. pnpm leaves an address with such a name out of
/// the lock file, which then works with any registry.
pub fn tarball_name(package: &str, version: &str) -> String {
    let unscoped = package.rsplit('/').next().unwrap_or(package);
    format!("{unscoped}-{version}.tgz")
}
