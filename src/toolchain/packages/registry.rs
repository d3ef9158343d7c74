//! The npm registry: which packages may be had, and in which versions.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use nodejs_semver::{Range, Version};
use quick_cache::sync::Cache;
use reqwest::StatusCode;
use serde::Deserialize;
use serde::de::IgnoredAny;
use url::Url;

use crate::protocol::text::root_cause;
use crate::toolchain::BuildError;
use crate::{config, fetch, limits, sandbox};

/// The short form of a package's metadata, where the registry has one.
pub(crate) const ABBREVIATED: &str =
    "application/vnd.npm.install-v1+json; q=1.0, application/json; q=0.8";
const CACHED_PACKAGES: usize = 512;
const TIMEOUT: Duration = Duration::from_secs(60);

/// Names that have carried malware, and tools that only work by downloading a program in an install script.
const BLOCKED: [&str; 8] = [
    "crossenv",
    "flatmap-stream",
    "node-ipc",
    "peacenotwar",
    "cypress",
    "electron",
    "node-sass",
    "puppeteer",
];

pub struct Registry {
    base: Url,
    http: reqwest::Client,
    blocked: Vec<String>,
    known: Cache<String, (Instant, Option<Arc<Releases>>)>,
}

#[derive(Debug, PartialEq)]
pub struct Resolved {
    /// What goes into package.json.
    pub range: String,
    /// The version asked for does not exist, and this is the nearest that does.
    pub substitute: bool,
}

struct Releases {
    tags: BTreeMap<String, String>,
    /// In ascending order.
    versions: Vec<Version>,
}

#[derive(Deserialize)]
struct Packument {
    #[serde(default, rename = "dist-tags")]
    tags: BTreeMap<String, String>,
    #[serde(default)]
    versions: BTreeMap<String, IgnoredAny>,
}

impl Registry {
    /// The one in the settings, else the one that npm uses on this machine.
    pub async fn find(
        settings: &config::Packages,
        cache: &Path,
        http: reqwest::Client,
    ) -> Result<Self, BuildError> {
        let base = match &settings.registry {
            Some(url) => url.clone(),
            None => {
                let mut path = cache.join(sandbox::OWN_NODE).into_os_string();
                path.extend([":".into(), std::env::var_os("PATH").unwrap_or_default()]);
                let mut npm = tokio::process::Command::new("npm");
                let answer = npm
                    .args(["config", "get", "registry"])
                    .env("PATH", path)
                    .current_dir("/")
                    .output()
                    .await;
                let url = answer
                    .ok()
                    .and_then(|answer| String::from_utf8_lossy(&answer.stdout).trim().parse().ok());

                url.ok_or(BuildError::Install(
                    "npm did not name a registry. Install npm, or set `packages.registry`".into(),
                ))?
            }
        };
        Ok(Self {
            base,
            http,
            blocked: settings.blocked.clone(),
            known: Cache::new(CACHED_PACKAGES),
        })
    }

    /// Checks a name and a range, a tag or nothing. Another package is never put in a name's place.
    pub async fn resolve(&self, name: &str, wanted: &str) -> Result<Resolved, BuildError> {
        let refuse = |why: &str| Err(BuildError::Project(format!("{name} {why}")));
        check_form(name, wanted)?;

        if self.blocks(name) {
            return refuse("is on this server's block-list");
        }

        match self
            .releases(name)
            .await?
            .and_then(|releases| releases.choose(wanted.trim()))
        {
            Some(resolved) => Ok(resolved),
            None => refuse("does not exist in the npm registry"),
        }
    }

    pub(crate) fn blocks(&self, name: &str) -> bool {
        let matches = |entry: &str| {
            entry
                .strip_suffix('*')
                .map_or(entry == name, |prefix| name.starts_with(prefix))
        };
        BLOCKED.contains(&name) || self.blocked.iter().any(|entry| matches(entry))
    }

    /// A request for a package's metadata, or for one of its tarballs. Both names must have been checked.
    pub(crate) fn get(&self, name: &str, tarball: Option<&str>) -> reqwest::RequestBuilder {
        let base = self.base.as_str().trim_end_matches('/');
        self.http.get(match tarball {
            Some(file) => format!("{base}/{name}/-/{file}"),
            None => format!("{base}/{}", name.replace('/', "%2f")),
        })
    }

    async fn releases(&self, name: &str) -> Result<Option<Arc<Releases>>, BuildError> {
        if let Some((_, releases)) = self
            .known
            .get(name)
            .filter(|(at, _)| at.elapsed() < limits::PACKUMENT_LIFE)
        {
            return Ok(releases);
        }

        let mut attempt = 1;
        let releases = loop {
            match self.fetch_releases(name).await {
                Ok(releases) => break releases.map(Arc::new),
                Err(cause) if attempt == limits::INSTALL_ATTEMPTS => {
                    return Err(BuildError::Install(format!(
                        "the npm registry did not answer for {name} ({cause}). Run `appkiln doctor`"
                    )));
                }
                Err(_) => tokio::time::sleep(Duration::from_millis(250) * attempt).await,
            }
            attempt += 1;
        };

        self.known
            .insert(name.to_owned(), (Instant::now(), releases.clone()));
        Ok(releases)
    }

    async fn fetch_releases(&self, name: &str) -> Result<Option<Releases>, String> {
        let cause = |error: reqwest::Error| root_cause(&error.without_url());
        let response = self
            .get(name, None)
            .header("accept", ABBREVIATED)
            .timeout(TIMEOUT)
            .send()
            .await
            .map_err(cause)?;
        if response.status() == StatusCode::NOT_FOUND {
            return Ok(None);
        }

        let body = fetch::body(
            response.error_for_status().map_err(cause)?,
            limits::PACKUMENT_BYTES,
        )
        .await
        .map_err(cause)?;
        let packument: Packument = serde_json::from_slice(&body.ok_or("its answer is too large")?)
            .map_err(|error| error.to_string())?;
        let mut versions: Vec<_> = packument
            .versions
            .keys()
            .filter_map(|version| Version::parse(version).ok())
            .collect();
        versions.sort();

        Ok(Some(Releases {
            tags: packument.tags,
            versions,
        }))
    }
}

impl Releases {
    fn choose(&self, wanted: &str) -> Option<Resolved> {
        let tag = if matches!(wanted, "" | "*") {
            "latest"
        } else {
            wanted
        };
        if let Some(version) = self.tags.get(tag) {
            return Some(Resolved {
                range: format!("^{version}"),
                substitute: false,
            });
        }

        let range = Range::parse(wanted).ok();
        if range
            .as_ref()
            .is_some_and(|range| self.versions.iter().any(|version| range.satisfies(version)))
        {
            return Some(Resolved {
                range: wanted.to_owned(),
                substitute: false,
            });
        }

        // The same major version has the API that the model had in mind; among equals, the newest wins.
        let stable = self
            .versions
            .iter()
            .rev()
            .filter(|version| !version.is_prerelease());
        let nearest = match range.and_then(|range| range.min_version()) {
            Some(asked) => stable.min_by_key(|version| {
                let minor = if version.major() == asked.major() {
                    version.minor().abs_diff(asked.minor())
                } else {
                    0
                };
                (version.major().abs_diff(asked.major()), minor)
            }),
            None => stable.max(),
        };

        Some(Resolved {
            range: format!("^{}", nearest.or(self.versions.last())?),
            substitute: true,
        })
    }
}

/// pnpm would read anything else as a place, and a name that ends like an archive as a file.
pub(crate) fn check_form(name: &str, range: &str) -> Result<(), BuildError> {
    let placed = range.contains([':', '/', '\\'])
        || range.starts_with('.')
        || [".tgz", ".tar", ".gz"]
            .iter()
            .any(|end| range.ends_with(end));
    if is_package_name(name) && !placed {
        return Ok(());
    }

    Err(BuildError::Project(format!(
        "{name} cannot be installed: only names and versions from the npm registry are, and no git, URL or path dependency"
    )))
}

pub(crate) fn is_package_name(name: &str) -> bool {
    match name.strip_prefix('@') {
        Some(scoped) => scoped
            .split_once('/')
            .is_some_and(|(scope, name)| is_segment(scope) && is_segment(name)),
        None => is_segment(name),
    }
}

/// Safe as one segment of a URL's path.
pub(crate) fn is_segment(text: &str) -> bool {
    text.len() <= 214
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-._+".contains(&byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_that_does_not_exist_becomes_the_nearest_that_does() {
        let versions = ["1.0.1", "2.0.0", "3.0.0", "3.2.0", "5.0.0-beta.1"]
            .map(|version| Version::parse(version).unwrap())
            .into();
        let releases = Releases {
            tags: [("latest".into(), "3.2.0".into())].into(),
            versions,
        };

        for (wanted, range, substitute) in [
            ("", "^3.2.0", false),
            ("latest", "^3.2.0", false),
            ("3", "3", false),
            ("^2.0.6", "^2.0.0", true),
            ("3.0.9", "^3.0.0", true),
            ("^9", "^3.2.0", true),
            ("newest", "^3.2.0", true),
        ] {
            assert_eq!(
                releases.choose(wanted),
                Some(Resolved {
                    range: range.into(),
                    substitute
                }),
                "{wanted}"
            );
        }
    }
}
