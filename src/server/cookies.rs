//! The cookies that we set, on the product's origin and on apps'.

use std::time::Duration;

use axum::http::{HeaderMap, header};
use cookie::{Cookie, SameSite};

use crate::config::Config;
use crate::limits;

#[derive(Clone, Copy)]
pub struct Jar {
    name: &'static str,
    life: Duration,
    framed: bool,
}

pub const SESSION: Jar = Jar::new("appkiln", limits::SESSION_LIFE);
/// Ties GitHub's answer to the browser that asked.
pub const GITHUB: Jar = Jar::new("appkiln-github", Duration::from_secs(600));
/// The share link that a browser opened last. Only the handoff reads it, since a redirect can carry no header.
pub const SHARE: Jar = Jar::new("appkiln-share", Duration::from_secs(24 * 3600));
/// On an app's origin: it opens that app.
pub const PASS: Jar = Jar::new("appkiln-pass", limits::PASS_LIFE);
/// Ties a ticket to the browser that asked. It lasts for as long as signing in may take.
pub const STATE: Jar = Jar::new("appkiln-state", Duration::from_secs(3600));

impl Jar {
    const fn new(name: &'static str, life: Duration) -> Self {
        Self { name, life, framed: false }
    }

    /// A frame in another site's page is sent only a partitioned cookie. It has a name of its own, since a browser may send both.
    pub fn framed(self) -> Self {
        Self { framed: true, ..self }
    }

    /// Over plain HTTP a sibling host can plant a second cookie of the same name, and then neither is believed.
    pub fn read(self, config: &Config, headers: &HeaderMap) -> Option<String> {
        let lists = headers.get_all(header::COOKIE).iter().map(|list| String::from_utf8_lossy(list.as_bytes()));
        let mut ours =
            lists.flat_map(Cookie::split_parse).flatten().filter(|cookie| cookie.name() == self.name(config));
        ours.next().filter(|_| ours.next().is_none()).map(|cookie| cookie.value().to_owned())
    }

    /// The header that sets it or, given none, ends it.
    pub fn set(self, config: &Config, value: Option<String>) -> (header::HeaderName, String) {
        let life = cookie::time::Duration::seconds(if value.is_some() { self.life.as_secs() as i64 } else { 0 });
        let cookie = Cookie::build((self.name(config), value.unwrap_or_default())).path("/").http_only(true);
        let cookie = match self.framed {
            true => cookie.same_site(SameSite::None).secure(true).partitioned(true),
            false => cookie.same_site(SameSite::Lax).secure(config.is_https()),
        };
        (header::SET_COOKIE, cookie.max_age(life).to_string())
    }

    /// Browsers let no other host set a cookie whose name starts with `__Host-`.
    fn name(self, config: &Config) -> String {
        let (start, end) = (if config.is_https() { "__Host-" } else { "" }, if self.framed { "-framed" } else { "" });
        format!("{start}{}{end}", self.name)
    }
}
