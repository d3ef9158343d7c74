//! A repository's address, and the git settings that are needed to reach it safely.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use secrecy::{ExposeSecret, SecretString};
use url::{Host, Url};

use super::GitError;
use crate::config::Config;
use crate::fetch::{self, ForbiddenUrl, UrlPermission};
use crate::limits;

/// A repository that git is allowed to contact.
pub struct Address {
    pub(super) url: String,
    /// Settings for git. They go in its environment, where no other user can read a token.
    pub(super) settings: Vec<(&'static str, String)>,
    /// Whether the repository is on this machine.
    pub(super) local: bool,
}

/// The credentials for a git server.
pub struct Login {
    pub username: String,
    pub token: SecretString,
}

/// Parses a repository's address. `owner/name` stands for a repository on GitHub.
pub fn parse_url(config: &Config, given: &str) -> Result<Url, GitError> {
    let given = given.trim().trim_end_matches('/');
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    let is_name = |part: &str| !part.is_empty() && part.bytes().all(is_allowed);

    let url = match given.split_once('/') {
        Some((owner, name)) if is_name(owner) && is_name(name) && !owner.contains('.') => {
            Url::parse(&format!(
                "{}/{owner}/{}.git",
                config.github.url.as_str().trim_end_matches('/'),
                name.trim_end_matches(".git")
            ))
        }
        _ => Url::parse(given),
    };
    let url = url.map_err(|_| GitError::Url)?;

    let has_extras = !url.username().is_empty()
        || url.password().is_some()
        || url.query().is_some()
        || url.fragment().is_some();
    let is_http = matches!(url.scheme(), "http" | "https");
    if has_extras || !is_http || url.as_str().len() > limits::URL_BYTES {
        return Err(GitError::Url);
    }

    Ok(url)
}

impl Address {
    /// Checks a remote repository against the address rules, from which the operator's GitHub is
    /// exempt. git is then pinned to the IP addresses that were checked.
    pub async fn remote(
        config: &Config,
        url: &Url,
        login: Option<Login>,
    ) -> Result<Self, GitError> {
        let mut settings = vec![
            ("protocol.http.allow", "always".to_owned()),
            ("protocol.https.allow", "always".to_owned()),
        ];
        let is_github = url.origin() == config.github.url.origin();
        if !is_github {
            // A proxy would resolve names where the address rules cannot see them.
            settings.push(("http.proxy", String::new()));
        }

        if !is_github
            && fetch::check_url(url, &config.fetch.allow).map_err(GitError::Forbidden)?
                == UrlPermission::IfPublic
        {
            if login.is_some() && url.scheme() != "https" {
                return Err(GitError::Url);
            }
            if let (Some(Host::Domain(host)), Some(port)) =
                (url.host(), url.port_or_known_default())
            {
                settings.push((
                    "http.curloptResolve",
                    format!("{host}:{port}:{}", public_addresses(host).await?),
                ));
            }
        }

        if let Some(Login { username, token }) = login {
            let pair = BASE64_STANDARD.encode(format!("{username}:{}", token.expose_secret()));
            settings.push(("http.extraHeader", format!("Authorization: Basic {pair}")));
        }

        Ok(Self {
            url: url.to_string(),
            settings,
            local: false,
        })
    }

    /// Names a repository by a path or a `file:` URL. Only the command line may use this.
    pub fn local(place: &str) -> Self {
        Self {
            url: place.to_owned(),
            settings: vec![("protocol.file.allow", "always".to_owned())],
            local: true,
        }
    }
}

/// Resolves `host`, and lists its addresses as curl's `--resolve` takes them. Fails if any is not
/// public.
async fn public_addresses(host: &str) -> Result<String, GitError> {
    let found = tokio::net::lookup_host((host, 0))
        .await
        .map_err(|_| GitError::Failed(format!("{host} is not in the DNS")))?;

    let mut addresses = Vec::new();
    for address in found.map(|socket| socket.ip()) {
        if !fetch::is_public(address) {
            return Err(GitError::Forbidden(ForbiddenUrl::Address));
        }

        if address.is_ipv6() {
            addresses.push(format!("[{address}]"));
        } else {
            addresses.push(address.to_string());
        }
    }

    Ok(addresses.join(","))
}
