//! What holds for every request: who it is from behind proxies, its id, https, CORS and the guarding headers.

use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::net::{IpAddr, Ipv6Addr, SocketAddr};

use axum::extract::Request;
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};

use crate::config::Config;
use crate::server::hosting::Door;

/// The other end of the connection.
#[derive(Clone, Copy)]
pub struct Peer(pub IpAddr);

/// The client, as rate limits count it.
#[derive(Clone, Copy)]
pub struct Address(IpAddr);

impl Address {
    /// Each proxy appends whom it heard from. So the last entry that is no proxy of ours is true, and any before it may be made up.
    pub fn of(config: &Config, Peer(peer): Peer, headers: &HeaderMap) -> Self {
        if !is_proxy(config, peer) {
            return Self(peer.to_canonical());
        }

        let lists = headers.get_all("x-forwarded-for").iter().rev();
        let mut hops = lists
            .flat_map(|list| list.as_bytes().rsplit(|&byte| byte == b','))
            .map_while(|hop| {
                let hop = std::str::from_utf8(hop).ok()?.trim();
                hop.parse()
                    .or(hop.parse::<SocketAddr>().map(|socket| socket.ip()))
                    .ok()
            });

        let mut client = peer;
        while is_proxy(config, client)
            && let Some(hop) = hops.next()
        {
            client = hop;
        }

        Self(client.to_canonical())
    }
}

impl fmt::Display for Address {
    /// One IPv6 subscriber has a whole /64.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            IpAddr::V4(address) => address.fmt(f),
            IpAddr::V6(address) => write!(
                f,
                "{}/64",
                Ipv6Addr::from_bits(address.to_bits() >> 64 << 64)
            ),
        }
    }
}

pub fn is_proxy(config: &Config, address: IpAddr) -> bool {
    config
        .trusted_proxies
        .iter()
        .any(|network| network.0.contains(&address.to_canonical()))
}

static REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

/// The caller's own if it is plain enough for a log line.
pub fn request_id(headers: &HeaderMap) -> String {
    let plain = |id: &&str| {
        (1..=128).contains(&id.len())
            && id
                .bytes()
                .all(|c| c.is_ascii_alphanumeric() || b"-_.".contains(&c))
    };

    let given = headers
        .get(&REQUEST_ID)
        .and_then(|id| id.to_str().ok())
        .filter(plain);

    // It is no secret, so its randomness need not cost a system call.
    let fresh = || format!("req_{:x}", RandomState::new().hash_one(()) | 1 << 63);
    given.map_or_else(fresh, str::to_owned)
}

/// Whether it reached a trusted proxy over plain http, where https is expected.
pub fn came_plain(config: &Config, peer: Peer, headers: &HeaderMap) -> bool {
    let scheme = || {
        headers
            .get("x-forwarded-proto")?
            .to_str()
            .ok()?
            .split(',')
            .next()
    };
    config.is_https()
        && is_proxy(config, peer.0)
        && scheme().is_some_and(|name| name.trim().eq_ignore_ascii_case("http"))
}

pub fn to_https(
    config: &Config,
    peer: Peer,
    app: Option<&Door>,
    request: &Request,
) -> Option<Response> {
    let health = app.is_none()
        && matches!(
            request.uri().path(),
            "/healthz" | "/readyz" | "/metrics" | "/rt/health"
        );
    if !came_plain(config, peer, request.headers()) || health {
        return None;
    }

    let origin = app.map_or_else(|| config.public_origin(), |door| door.origin(config));
    let path = request
        .uri()
        .path_and_query()
        .map(|path| path.as_str())
        .filter(|path| path.starts_with('/'));
    Some(Redirect::permanent(&format!("{origin}{}", path.unwrap_or("/"))).into_response())
}

/// Answers a request to the product's own host through `route`.
pub async fn guard_product<Routed: Future<Output = Response>>(
    config: &Config,
    request: Request,
    route: impl FnOnce(Request) -> Routed,
) -> Response {
    let listed = |origin: &&HeaderValue| {
        config
            .cors_origins
            .iter()
            .any(|url| url.origin().ascii_serialization() == **origin)
    };

    let origin = request
        .headers()
        .get(header::ORIGIN)
        .filter(listed)
        .cloned();
    let preflight = request.method() == Method::OPTIONS && origin.is_some();
    let mut response = if preflight {
        (StatusCode::NO_CONTENT, PREFLIGHT).into_response()
    } else {
        route(request).await
    };
    let headers = response.headers_mut();

    if !config.cors_origins.is_empty() {
        headers.append(header::VARY, HeaderValue::from_static("origin"));
    }

    // Credentials are never allowed: a listed origin sends a token, and gets nothing for the cookie.
    if let Some(origin) = origin {
        headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
        headers.insert(
            header::ACCESS_CONTROL_EXPOSE_HEADERS,
            HeaderValue::from_static("*"),
        );
    }

    headers.reserve(GUARDS.len() + 3);
    for (name, value) in &GUARDS {
        headers.entry(name).or_insert_with(|| value.clone());
    }

    response
}

pub const PREFLIGHT: [(&str, &str); 3] = [
    (
        "access-control-allow-methods",
        "GET, POST, PUT, PATCH, DELETE",
    ),
    ("access-control-allow-headers", "authorization, *"),
    ("access-control-max-age", "600"),
];

/// Unless the route has set its own.
static GUARDS: [(HeaderName, HeaderValue); 5] = [
    (
        header::CONTENT_SECURITY_POLICY,
        HeaderValue::from_static("default-src 'none'; frame-ancestors 'none'"),
    ),
    (header::X_FRAME_OPTIONS, HeaderValue::from_static("DENY")),
    (
        header::REFERRER_POLICY,
        HeaderValue::from_static("no-referrer"),
    ),
    (header::CACHE_CONTROL, HeaderValue::from_static("no-store")),
    // An app is sent the cookie with an image or a script that it loads from here; this keeps it from using the answer.
    (
        HeaderName::from_static("cross-origin-resource-policy"),
        HeaderValue::from_static("same-origin"),
    ),
];

/// For every answer, an app's too.
pub fn stamp(config: &Config, id: String, headers: &mut HeaderMap) {
    headers.insert(
        header::X_CONTENT_TYPE_OPTIONS,
        HeaderValue::from_static("nosniff"),
    );
    if let Ok(id) = HeaderValue::try_from(id) {
        headers.insert(&REQUEST_ID, id);
    }

    if config.is_https() {
        headers.insert(
            header::STRICT_TRANSPORT_SECURITY,
            HeaderValue::from_static("max-age=31536000"),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_trusted_proxies_are_believed_about_the_client() {
        let trusted_proxies = ["10.0.0.0/8", "::1"]
            .map(|network| network.to_owned().try_into().unwrap())
            .into();
        let config = Config {
            trusted_proxies,
            ..Config::default()
        };

        for (peer, lists, client) in [
            ("192.0.2.1", &["198.51.100.1"][..], "192.0.2.1"),
            ("10.0.0.1", &[], "10.0.0.1"),
            (
                "::ffff:10.0.0.1",
                &["203.0.113.9, 198.51.100.1, 10.0.0.2"],
                "198.51.100.1",
            ),
            (
                "10.0.0.1",
                &["203.0.113.9", "198.51.100.1:4711"],
                "198.51.100.1",
            ),
            ("10.0.0.1", &["é, 198.51.100.1"], "198.51.100.1"),
            ("10.0.0.1", &["203.0.113.9, unknown"], "10.0.0.1"),
            ("::1", &["2001:db8:0:1:2:3:4:5"], "2001:db8:0:1::/64"),
        ] {
            let name = HeaderName::from_static("x-forwarded-for");
            let headers = lists
                .iter()
                .map(|list| {
                    (
                        name.clone(),
                        HeaderValue::from_bytes(list.as_bytes()).unwrap(),
                    )
                })
                .collect();
            assert_eq!(
                Address::of(&config, Peer(peer.parse().unwrap()), &headers).to_string(),
                client,
                "{lists:?}"
            );
        }
    }
}
