//! The cookies that we set, on the product's origin and on apps'.

use std::time::Duration;

use axum::http::{HeaderMap, header};
use axum::response::AppendHeaders;
use cookie::{Cookie, SameSite};

use crate::config::Config;
use crate::limits;
use crate::protocol::ids::Digest;

#[derive(Clone, Copy)]
pub struct Jar {
    name: &'static str,
    life: Duration,
    framed: bool,
}

pub const SESSION: Jar = Jar::new("appkiln", limits::SESSION_LIFE);
/// Ties GitHub's answer to the browser that asked.
pub const GITHUB: Jar = Jar::new("appkiln-github", Duration::from_secs(600));
/// The share links that a browser has opened, as a series. Only the handoff reads them, since a redirect can carry no header.
pub const SHARE: Jar = Jar::new("appkiln-share", Duration::from_secs(24 * 3600));
/// On an app's origin: it opens that app.
pub const PASS: Jar = Jar::new("appkiln-pass", limits::PASS_LIFE);
/// Ties a ticket to the browser that asked, as a series. It lasts for as long as signing in may take.
pub const STATE: Jar = Jar::new("appkiln-state", Duration::from_secs(3600));

impl Jar {
    const fn new(name: &'static str, life: Duration) -> Self {
        Self {
            name,
            life,
            framed: false,
        }
    }

    /// A frame in another site's page is sent only a partitioned cookie. It has a name of its own, since a browser may send both.
    pub fn framed(self) -> Self {
        Self {
            framed: true,
            ..self
        }
    }

    /// Over plain HTTP a sibling host can plant a second cookie of the same name, and then neither is believed.
    pub fn read(self, config: &Config, headers: &HeaderMap) -> Option<String> {
        let mut ours = all_cookies(headers).filter(|cookie| cookie.name() == self.name(config));
        ours.next()
            .filter(|_| ours.next().is_none())
            .map(|cookie| cookie.value().to_owned())
    }

    /// The header that sets it or, given none, ends it.
    pub fn set(self, config: &Config, value: Option<String>) -> (header::HeaderName, String) {
        self.header(config, self.name(config), value)
    }

    /// The values of a series, newest first. Each is a cookie with a name of its own, so that no tab overwrites another's.
    pub fn read_series(self, config: &Config, headers: &HeaderMap) -> Vec<String> {
        let series = self
            .series(config, headers)
            .into_iter()
            .take(limits::COOKIES_IN_A_SERIES);
        series.map(|cookie| cookie.value().to_owned()).collect()
    }

    /// The headers that add a value to a series, and end the oldest ones if it is full.
    pub fn add_to_series(
        self,
        config: &Config,
        headers: &HeaderMap,
        value: String,
    ) -> AppendHeaders<Vec<(header::HeaderName, String)>> {
        let name = format!(
            "{}.{}",
            self.name(config),
            &Digest::of(&value).as_str()[..8]
        );
        let others = self
            .series(config, headers)
            .into_iter()
            .filter(|cookie| cookie.name() != name);

        let mut changes = vec![self.header(config, name.clone(), Some(value))];
        for oldest in others.skip(limits::COOKIES_IN_A_SERIES - 1) {
            changes.push(self.header(config, oldest.name().to_owned(), None));
        }

        AppendHeaders(changes)
    }

    fn series<'a>(self, config: &Config, headers: &'a HeaderMap) -> Vec<Cookie<'a>> {
        let prefix = format!("{}.", self.name(config));
        let mut series: Vec<_> = all_cookies(headers)
            .filter(|cookie| cookie.name().starts_with(&prefix))
            .collect();
        // Browsers send the oldest first.
        series.reverse();
        series
    }

    fn header(
        self,
        config: &Config,
        name: String,
        value: Option<String>,
    ) -> (header::HeaderName, String) {
        let life = cookie::time::Duration::seconds(if value.is_some() {
            self.life.as_secs() as i64
        } else {
            0
        });

        let cookie = Cookie::build((name, value.unwrap_or_default()))
            .path("/")
            .http_only(true);
        let cookie = match self.framed {
            true => cookie
                .same_site(SameSite::None)
                .secure(true)
                .partitioned(true),
            false => cookie.same_site(SameSite::Lax).secure(config.is_https()),
        };

        (header::SET_COOKIE, cookie.max_age(life).to_string())
    }

    /// Browsers let no other host set a cookie whose name starts with `__Host-`.
    fn name(self, config: &Config) -> String {
        let start = if config.is_https() { "__Host-" } else { "" };
        let end = if self.framed { "-framed" } else { "" };
        format!("{start}{}{end}", self.name)
    }
}

fn all_cookies(headers: &HeaderMap) -> impl Iterator<Item = Cookie<'_>> {
    let lists = headers
        .get_all(header::COOKIE)
        .iter()
        .map(|list| String::from_utf8_lossy(list.as_bytes()));
    lists.flat_map(Cookie::split_parse).flatten()
}
