//! A client of the npm registry, which decides what packages and versions may be installed.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use nodejs_semver::{Range, Version};
use quick_cache::sync::Cache;
use reqwest::StatusCode;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::upstream::Upstream;
use crate::protocol::text::root_cause;
use crate::toolchain::{BuildError, default_registry};
use crate::{config, fetch, limits};

/// An `Accept` header that asks for the short form of a package's metadata, if there is one.
pub const ACCEPT_ABBREVIATED: &str =
    "application/vnd.npm.install-v1+json; q=1.0, application/json; q=0.8";
/// The longest name that npm allows a package.
const MAX_NAME_BYTES: usize = 214;
const CACHED_PACKAGES: usize = 512;
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(60);
/// The pause after a first failed lookup. Each later one is longer by as much.
const RETRY_DELAY: Duration = Duration::from_millis(250);

const ALWAYS_BLOCKED: [&str; 8] = [
    // These have carried malware.
    "crossenv",
    "flatmap-stream",
    "node-ipc",
    "peacenotwar",
    // These work only by downloading a program in an install script.
    "cypress",
    "electron",
    "node-sass",
    "puppeteer",
];

/// The npm registries, with this server's block-list and a cache of recent lookups.
pub struct Registry {
    default: Upstream,
    /// The servers of single scopes, by the scope's name without its `@`.
    scopes: BTreeMap<String, Upstream>,
    /// The names from the settings. One that ends in `*` is a prefix.
    blocked: Vec<String>,
    lookups: Cache<String, CachedLookup>,
}

/// A version range that some release of a package satisfies.
#[derive(Debug, PartialEq)]
pub struct ResolvedRange {
    /// What goes into `package.json`.
    pub range: String,
    /// True if the requested version does not exist, and this is the nearest that does.
    pub is_substitute: bool,
}

/// Why a lookup has no result.
enum LookupError {
    /// The server wants another token, so a further attempt would not help.
    Refused(BuildError),
    Failed(String),
}

#[derive(Clone)]
struct CachedLookup {
    fetched_at: Instant,
    /// `None` if the package does not exist.
    releases: Option<Arc<Releases>>,
}

/// The published versions of one package.
struct Releases {
    /// The version that each tag, such as `latest`, stands for.
    tags: BTreeMap<String, String>,
    /// In ascending order.
    versions: Vec<Version>,
}

/// The parts of a package's metadata that a lookup needs.
#[derive(Deserialize)]
struct Packument {
    #[serde(default, rename = "dist-tags")]
    tags: BTreeMap<String, String>,
    #[serde(default)]
    versions: BTreeMap<String, IgnoredAny>,
}

impl Registry {
    /// Returns the registry in the settings, or else the one that npm uses on this machine or, if
    /// there is no npm, in a sandbox.
    pub async fn find(
        settings: &config::Packages,
        sandbox_settings: &config::Sandbox,
        cache: &Path,
        http: reqwest::Client,
    ) -> Result<Self, BuildError> {
        let mut base_url = settings.registry.clone();
        if base_url.is_none() {
            base_url = default_registry::ask_host(cache).await;
        }
        if base_url.is_none() {
            base_url = default_registry::ask_sandbox(sandbox_settings, cache).await;
        }
        let Some(base_url) = base_url else {
            return Err(BuildError::Install(
                "npm did not name a registry. Install npm, or set `packages.registry`".into(),
            ));
        };

        let mut scopes = BTreeMap::new();
        for (name, scope) in &settings.scopes {
            let section = format!("packages.scopes.{name}");
            let upstream = Upstream::new(section, &scope.registry, &scope.token, &http);
            scopes.insert(name.clone(), upstream);
        }

        Ok(Self {
            default: Upstream::new("packages".into(), &base_url, &settings.token, &http),
            scopes,
            blocked: settings.blocked.clone(),
            lookups: Cache::new(CACHED_PACKAGES),
        })
    }

    /// Returns the range to declare for a package. `requested` is a range, a tag, or empty.
    ///
    /// A version that does not exist is replaced by the nearest one, but a name never is.
    pub async fn resolve(&self, name: &str, requested: &str) -> Result<ResolvedRange, BuildError> {
        let refusal = |reason: &str| BuildError::Project(format!("{name} {reason}"));

        check_dependency(name, requested)?;
        if self.is_blocked(name) {
            return Err(refusal("is on this server's block-list"));
        }

        let releases = self.releases(name).await?;
        releases
            .and_then(|releases| releases.choose(requested.trim()))
            .ok_or_else(|| refusal("does not exist in the npm registry"))
    }

    /// Returns whether a package may not be installed on this server.
    pub(super) fn is_blocked(&self, name: &str) -> bool {
        let matches = |entry: &String| match entry.strip_suffix('*') {
            Some(prefix) => name.starts_with(prefix),
            None => name == entry,
        };
        ALWAYS_BLOCKED.contains(&name) || self.blocked.iter().any(matches)
    }

    /// Returns the one server that is asked for a package. A scope with a server of its own never
    /// falls back to the default, where a stranger may have published the same name.
    pub(super) fn upstream(&self, name: &str) -> &Upstream {
        let scoped = name.strip_prefix('@').and_then(|rest| rest.split_once('/'));
        scoped
            .and_then(|(scope, _)| self.scopes.get(scope))
            .unwrap_or(&self.default)
    }

    /// Checks that each scope's server answers and takes its token, by asking it for a package
    /// that need not exist.
    pub async fn check_scopes(&self) -> Result<(), BuildError> {
        for scope in self.scopes.keys() {
            self.releases(&format!("@{scope}/appkiln-doctor")).await?;
        }
        Ok(())
    }

    /// Returns a package's releases, from the cache if it was looked up recently.
    async fn releases(&self, name: &str) -> Result<Option<Arc<Releases>>, BuildError> {
        if let Some(cached) = self.lookups.get(name)
            && cached.fetched_at.elapsed() < limits::PACKUMENT_CACHE_TTL
        {
            return Ok(cached.releases);
        }

        let releases = self.fetch_with_retries(name).await?.map(Arc::new);
        let lookup = CachedLookup {
            fetched_at: Instant::now(),
            releases: releases.clone(),
        };
        self.lookups.insert(name.to_owned(), lookup);

        Ok(releases)
    }

    async fn fetch_with_retries(&self, name: &str) -> Result<Option<Releases>, BuildError> {
        let mut attempt = 1;
        loop {
            match self.fetch_releases(name).await {
                Ok(releases) => return Ok(releases),
                Err(LookupError::Refused(error)) => return Err(error),
                Err(LookupError::Failed(cause)) if attempt == limits::INSTALL_ATTEMPTS => {
                    return Err(BuildError::Install(format!(
                        "the npm registry did not answer for {name} ({cause}). Run `appkiln doctor`"
                    )));
                }
                Err(_) => tokio::time::sleep(RETRY_DELAY * attempt).await,
            }
            attempt += 1;
        }
    }

    async fn fetch_releases(&self, name: &str) -> Result<Option<Releases>, LookupError> {
        let describe =
            |error: reqwest::Error| LookupError::Failed(root_cause(&error.without_url()));

        let upstream = self.upstream(name);
        let request = upstream
            .metadata(name)
            .header("accept", ACCEPT_ABBREVIATED)
            .timeout(LOOKUP_TIMEOUT);
        let response = request.send().await.map_err(describe)?;
        if response.status() == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        if let Some(error) = upstream.refusal(name, response.status()) {
            return Err(LookupError::Refused(error));
        }

        let response = response.error_for_status().map_err(describe)?;
        let body = fetch::read_body(response, limits::PACKUMENT_BYTES)
            .await
            .map_err(describe)?
            .ok_or_else(|| LookupError::Failed("its answer is too large".into()))?;
        let packument: Packument = serde_json::from_slice(&body)
            .map_err(|error| LookupError::Failed(error.to_string()))?;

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
    /// Returns the range to declare for a requested range or tag, or `None` if there is no release.
    fn choose(&self, requested: &str) -> Option<ResolvedRange> {
        let tag = match requested {
            "" | "*" => "latest",
            tag => tag,
        };
        if let Some(version) = self.tags.get(tag) {
            return Some(ResolvedRange {
                range: format!("^{version}"),
                is_substitute: false,
            });
        }

        let range = Range::parse(requested).ok();
        if let Some(range) = &range
            && self.versions.iter().any(|version| range.satisfies(version))
        {
            return Some(ResolvedRange {
                range: requested.to_owned(),
                is_substitute: false,
            });
        }

        let lowest = range.and_then(|range| range.min_version());
        let nearest = self.nearest_stable(lowest).or(self.versions.last())?;
        Some(ResolvedRange {
            range: format!("^{nearest}"),
            is_substitute: true,
        })
    }

    /// Returns the stable version that is nearest to `wanted`, or the newest if nothing is wanted.
    ///
    /// The same major version has the API that the model had in mind. Among equals, the newest
    /// wins.
    fn nearest_stable(&self, wanted: Option<Version>) -> Option<&Version> {
        let newest_first = self.versions.iter().rev();
        let stable = newest_first.filter(|version| !version.is_prerelease());
        let Some(wanted) = wanted else {
            return stable.max();
        };

        stable.min_by_key(|version| match version.major().abs_diff(wanted.major()) {
            0 => (0, version.minor().abs_diff(wanted.minor())),
            major_distance => (major_distance, 0),
        })
    }
}

/// Checks that a dependency names a package of the registry. pnpm would take anything else for a
/// path or a URL, and a range that ends like an archive for a file.
pub fn check_dependency(name: &str, range: &str) -> Result<(), BuildError> {
    let is_archive = [".tgz", ".tar", ".gz"]
        .iter()
        .any(|extension| range.ends_with(extension));
    let is_location = range.contains([':', '/', '\\']) || range.starts_with('.') || is_archive;

    if is_location || !is_package_name(name) {
        return Err(BuildError::Project(format!(
            "{name} cannot be installed: only names and versions from the npm registry are, \
             and no git, URL or path dependency"
        )));
    }

    Ok(())
}

/// Returns whether a text has the form `name` or `@scope/name`.
pub fn is_package_name(name: &str) -> bool {
    match name.strip_prefix('@') {
        Some(scoped) => scoped
            .split_once('/')
            .is_some_and(|(scope, name)| is_safe_segment(scope) && is_safe_segment(name)),
        None => is_safe_segment(name),
    }
}

/// Returns whether a text is safe to use as one segment of a URL's path.
pub fn is_safe_segment(text: &str) -> bool {
    text.len() <= MAX_NAME_BYTES
        && text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-._+".contains(&byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_that_does_not_exist_becomes_the_nearest_that_does() {
        let releases = Releases {
            tags: [("latest".into(), "3.2.0".into())].into(),
            versions: ["1.0.1", "2.0.0", "3.0.0", "3.2.0", "5.0.0-beta.1"]
                .map(|version| Version::parse(version).unwrap())
                .into(),
        };

        for (requested, range, is_substitute) in [
            ("", "^3.2.0", false),
            ("latest", "^3.2.0", false),
            ("3", "3", false),
            ("^2.0.6", "^2.0.0", true),
            ("3.0.9", "^3.0.0", true),
            ("^9", "^3.2.0", true),
            ("newest", "^3.2.0", true),
        ] {
            let expected = ResolvedRange {
                range: range.into(),
                is_substitute,
            };
            assert_eq!(releases.choose(requested), Some(expected), "{requested}");
        }
    }
}
