//! Where a repository is, and what git may be told in order to reach it.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use secrecy::{ExposeSecret, SecretString};
use url::{Host, Url};

use super::GitError;
use crate::config::Config;
use crate::fetch::{self, Forbidden, Passage};

pub struct Address {
    pub(super) url: String,
    /// git's own settings. They go in its environment, where no other user can read a token.
    pub(super) settings: Vec<(&'static str, String)>,
    pub(super) local: bool,
}

pub struct Login {
    pub username: String,
    pub token: SecretString,
}

/// Takes `owner/name` for a repository on GitHub.
pub fn parse_url(config: &Config, given: &str) -> Result<Url, GitError> {
    let given = given.trim().trim_end_matches('/');
    let is_name = |part: &str| {
        !part.is_empty()
            && part
                .bytes()
                .all(|c| c.is_ascii_alphanumeric() || b"-_.".contains(&c))
    };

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

    let plain = |url: &Url| {
        let bare = url.username().is_empty()
            && url.password().is_none()
            && url.query().is_none()
            && url.fragment().is_none();
        bare && matches!(url.scheme(), "http" | "https")
            && url.as_str().len() <= crate::limits::URL_BYTES
    };
    url.ok().filter(plain).ok_or(GitError::Url)
}

impl Address {
    /// Under the fetcher's address rules, from which the operator's GitHub is exempt. git is held to the addresses that were judged.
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
            // A proxy would resolve names out of the rules' sight.
            settings.push(("http.proxy", String::new()));
        }

        if !is_github
            && fetch::judge(url, &config.fetch.allow).map_err(GitError::Forbidden)?
                == Passage::IfPublic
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

    /// A path or a file: URL. For the command line alone.
    pub fn local(place: &str) -> Self {
        Self {
            url: place.to_owned(),
            settings: vec![("protocol.file.allow", "always".to_owned())],
            local: true,
        }
    }
}

async fn public_addresses(host: &str) -> Result<String, GitError> {
    let found = tokio::net::lookup_host((host, 0))
        .await
        .map_err(|_| GitError::Failed(format!("{host} is not in the DNS")))?;
    let spell = |address: std::net::SocketAddr| match address.ip() {
        address if !fetch::is_public(address) => Err(GitError::Forbidden(Forbidden::Address)),
        address if address.is_ipv6() => Ok(format!("[{address}]")),
        address => Ok(address.to_string()),
    };

    Ok(found.map(spell).collect::<Result<Vec<_>, _>>()?.join(","))
}
