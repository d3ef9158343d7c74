//! The cookies that the server sets, on the product's origin and on apps' origins.
//!
//! Some are a *series*: several values, each in a cookie with a name of its own, so that no tab
//! overwrites another's.

use std::time::Duration;

use axum::http::{HeaderMap, HeaderName, header};
use axum::response::AppendHeaders;
use cookie::{Cookie, SameSite};

use crate::config::Config;
use crate::limits;
use crate::protocol::ids::Digest;

/// The web app's session.
pub const SESSION: CookieSpec = CookieSpec::new("appkiln", limits::SESSION_TTL);
/// Ties GitHub's callback to the browser that began the sign-in.
pub const GITHUB: CookieSpec = CookieSpec::new("appkiln-github", Duration::from_secs(600));
/// Ties the identity provider's callback to the browser that began the sign-in.
pub const SSO: CookieSpec = CookieSpec::new("appkiln-sso", Duration::from_secs(1800));
/// A guest's session, with one cookie for each project. Only the handoff reads it.
pub const GUEST: CookieSpec = CookieSpec::new("appkiln-guest", limits::PASS_TTL);
/// The series of share links that a browser has opened. Only the handoff reads them, since a
/// redirect can carry no header.
pub const SHARE: CookieSpec = CookieSpec::new("appkiln-share", Duration::from_secs(24 * 3600));
/// The pass that opens an app. It is set on that app's origin.
pub const PASS: CookieSpec = CookieSpec::new("appkiln-pass", limits::PASS_TTL);
/// The series that ties a ticket to the browser that asked for it. It lasts for as long as signing
/// in may take.
pub const STATE: CookieSpec = CookieSpec::new("appkiln-state", Duration::from_secs(3600));

/// A `Set-Cookie` header.
pub type SetCookie = (HeaderName, String);

/// The name and the attributes of one kind of cookie.
#[derive(Clone, Copy)]
pub struct CookieSpec {
    name: &'static str,
    max_age: Duration,
    is_framed: bool,
}

impl CookieSpec {
    const fn new(name: &'static str, max_age: Duration) -> Self {
        Self {
            name,
            max_age,
            is_framed: false,
        }
    }

    /// Returns the partitioned form of the cookie, which is all that a frame in another site's page
    /// is sent. It has a name of its own, since a browser may send both forms.
    pub fn framed(self) -> Self {
        Self {
            is_framed: true,
            ..self
        }
    }

    /// Returns the cookie's value in a request.
    pub fn read(self, config: &Config, headers: &HeaderMap) -> Option<String> {
        read_named(headers, &self.full_name(config))
    }

    /// Returns the value of the cookie of this kind that is for `key`.
    pub fn read_for(self, config: &Config, key: &str, headers: &HeaderMap) -> Option<String> {
        read_named(headers, &format!("{}.{key}", self.full_name(config)))
    }

    /// Returns the header that sets the cookie of this kind that is for `key`.
    pub fn set_for(self, config: &Config, key: &str, value: String) -> SetCookie {
        let name = format!("{}.{key}", self.full_name(config));
        self.set_named(config, name, Some(value))
    }

    /// Returns the header that sets the cookie or, given no value, deletes it.
    pub fn set(self, config: &Config, value: Option<String>) -> SetCookie {
        self.set_named(config, self.full_name(config), value)
    }

    /// Returns the values of a series, newest first.
    pub fn read_series(self, config: &Config, headers: &HeaderMap) -> Vec<String> {
        self.series(config, headers)
            .iter()
            .take(limits::COOKIES_IN_A_SERIES)
            .map(|cookie| cookie.value().to_owned())
            .collect()
    }

    /// Returns the headers that add a value to a series, and delete the oldest if it is full.
    pub fn add_to_series(
        self,
        config: &Config,
        headers: &HeaderMap,
        value: String,
    ) -> AppendHeaders<Vec<SetCookie>> {
        let hash = Digest::of(&value);
        let name = format!("{}.{}", self.full_name(config), &hash.as_str()[..8]);
        let mut others = self.series(config, headers);
        others.retain(|cookie| cookie.name() != name);

        let mut changes = vec![self.set_named(config, name, Some(value))];
        for oldest in others.iter().skip(limits::COOKIES_IN_A_SERIES - 1) {
            changes.push(self.set_named(config, oldest.name().to_owned(), None));
        }

        AppendHeaders(changes)
    }

    /// Returns a request's cookies of this series, newest first.
    fn series<'a>(self, config: &Config, headers: &'a HeaderMap) -> Vec<Cookie<'a>> {
        let prefix = format!("{}.", self.full_name(config));
        let mut series: Vec<_> = request_cookies(headers)
            .filter(|cookie| cookie.name().starts_with(&prefix))
            .collect();

        // Browsers send the oldest first.
        series.reverse();
        series
    }

    fn set_named(self, config: &Config, name: String, value: Option<String>) -> SetCookie {
        let max_age = match value {
            Some(_) => cookie::time::Duration::seconds(self.max_age.as_secs() as i64),
            None => cookie::time::Duration::ZERO,
        };
        let cookie = Cookie::build((name, value.unwrap_or_default()))
            .path("/")
            .http_only(true)
            .max_age(max_age);

        let cookie = if self.is_framed {
            cookie
                .same_site(SameSite::None)
                .secure(true)
                .partitioned(true)
        } else {
            cookie.same_site(SameSite::Lax).secure(config.is_https())
        };
        (header::SET_COOKIE, cookie.to_string())
    }

    fn full_name(self, config: &Config) -> String {
        // Browsers let no other host set a cookie whose name starts with `__Host-`.
        let prefix = if config.is_https() { "__Host-" } else { "" };
        let suffix = if self.is_framed { "-framed" } else { "" };

        format!("{prefix}{}{suffix}", self.name)
    }
}

/// Returns the value of a request's cookie.
///
/// Over plain HTTP a sibling host can plant a second cookie of the same name. Neither is believed
/// then.
fn read_named(headers: &HeaderMap, name: &str) -> Option<String> {
    let matching: Vec<_> = request_cookies(headers)
        .filter(|cookie| cookie.name() == name)
        .collect();

    match matching.as_slice() {
        [only] => Some(only.value().to_owned()),
        _ => None,
    }
}

/// Returns all of a request's cookies that can be parsed.
fn request_cookies(headers: &HeaderMap) -> impl Iterator<Item = Cookie<'_>> {
    headers
        .get_all(header::COOKIE)
        .iter()
        .map(|list| String::from_utf8_lossy(list.as_bytes()))
        .flat_map(Cookie::split_parse)
        .filter_map(Result::ok)
}
