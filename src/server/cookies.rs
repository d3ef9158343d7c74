//! The product's two cookies.

use std::time::Duration;

use axum::http::{HeaderMap, header};
use cookie::{Cookie, SameSite};

use crate::config::Config;
use crate::limits;

#[derive(Clone, Copy)]
pub struct Jar {
    name: &'static str,
    life: Duration,
}

pub const SESSION: Jar = Jar { name: "appkiln", life: limits::SESSION_LIFE };
/// Ties GitHub's answer to the browser that asked.
pub const GITHUB: Jar = Jar { name: "appkiln-github", life: Duration::from_secs(600) };

impl Jar {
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
        (header::SET_COOKIE, cookie.same_site(SameSite::Lax).secure(config.is_https()).max_age(life).to_string())
    }

    /// Browsers let no other host set a cookie whose name starts with `__Host-`.
    fn name(self, config: &Config) -> String {
        format!("{}{}", if config.is_https() { "__Host-" } else { "" }, self.name)
    }
}
