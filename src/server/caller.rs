//! Who is asking: a bearer token, or the web app's cookie under the Origin rule.
//!
//! Apps are often the product's sibling hosts, to which SameSite gives the cookie freely. So a cookie
//! authorises a write or a WebSocket only when `Origin` is exactly the product's.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method, StatusCode, header};
use cookie::{Cookie, SameSite};

use super::Server;
use super::error::ApiError;
use crate::config::Config;
use crate::limits;
use crate::store::User;

/// Every route of the API takes one, but for those that sign in.
pub struct Caller(pub User);

impl FromRequestParts<Arc<Server>> for Caller {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Result<Self, ApiError> {
        identify(server, &parts.method, &parts.headers).await?.map(Self).ok_or_else(|| {
            ApiError::new(StatusCode::UNAUTHORIZED, "unauthorized", "the request has no valid API token or session")
                .hint("Sign in, or send `Authorization: Bearer TOKEN`. On the server, `appkiln user add EMAIL` prints a token.")
        })
    }
}

impl Caller {
    pub fn must_be_admin(&self) -> Result<(), ApiError> {
        if self.0.admin {
            Ok(())
        } else {
            Err(ApiError::new(StatusCode::FORBIDDEN, "forbidden", "only an administrator can do this"))
        }
    }
}

pub async fn identify(server: &Server, method: &Method, headers: &HeaderMap) -> Result<Option<User>, ApiError> {
    let given = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    if let Some((_, token)) = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) {
        return Ok(server.accounts.authenticate(token.trim()).await?);
    }
    let Some(secret) = session(&server.config, headers) else { return Ok(None) };
    if !method.is_safe() || headers.contains_key(header::UPGRADE) {
        own_origin(&server.config, headers)?;
    }
    Ok(server.accounts.resume(&secret).await?)
}

/// With no public URL, the product is wherever it was reached: the request's host is no app's, or it would not be here.
pub fn own_origin(config: &Config, headers: &HeaderMap) -> Result<(), ApiError> {
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let own =
        if config.public_url.is_some() { config.public_origin() } else { format!("http://{}", text(header::HOST)) };
    if text(header::ORIGIN) == own {
        return Ok(());
    }
    Err(ApiError::new(StatusCode::FORBIDDEN, "wrong_origin", "the request does not come from this server's own pages")
        .hint(format!("Open {own}, or set `public_url` to the address that people use.")))
}

/// Over plain HTTP a sibling host can plant a second cookie of the same name, and then neither is believed.
pub fn session(config: &Config, headers: &HeaderMap) -> Option<String> {
    let lists = headers.get_all(header::COOKIE).iter().map(|list| String::from_utf8_lossy(list.as_bytes()));
    let mut ours = lists.flat_map(Cookie::split_parse).flatten().filter(|cookie| cookie.name() == cookie_name(config));
    ours.next().filter(|_| ours.next().is_none()).map(|cookie| cookie.value().to_owned())
}

/// The `Set-Cookie` header that starts a session or, given none, ends it.
pub fn set_cookie(config: &Config, secret: Option<String>) -> [(header::HeaderName, String); 1] {
    let life = if secret.is_some() { limits::SESSION_LIFE.as_secs() as i64 } else { 0 };
    let cookie = Cookie::build((cookie_name(config), secret.unwrap_or_default()))
        .path("/")
        .http_only(true)
        .same_site(SameSite::Lax);
    [(header::SET_COOKIE, cookie.secure(is_https(config)).max_age(cookie::time::Duration::seconds(life)).to_string())]
}

/// Browsers let no other host set a cookie whose name starts with `__Host-`.
fn cookie_name(config: &Config) -> &'static str {
    if is_https(config) { "__Host-appkiln" } else { "appkiln" }
}

fn is_https(config: &Config) -> bool {
    config.public_url.as_ref().is_some_and(|url| url.scheme() == "https")
}
