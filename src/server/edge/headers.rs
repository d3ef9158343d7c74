//! Which headers cross the proxy.

use axum::http::{HeaderMap, HeaderName, HeaderValue, header};

use crate::config::Config;
use crate::server::http::client::{Peer, is_trusted_proxy};

/// They are about one connection. `expect` is answered here.
const HOP_BY_HOP: [&str; 9] = [
    "connection",
    "expect",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "transfer-encoding",
    "upgrade",
];

const FORWARDING: [&str; 5] = [
    "forwarded",
    "x-forwarded-for",
    "x-forwarded-host",
    "x-forwarded-proto",
    "x-real-ip",
];

/// Keeps the end-to-end headers, and a wish to upgrade.
pub fn end_to_end(headers: &mut HeaderMap) {
    let named: Vec<_> = values(headers, header::CONNECTION, ',')
        .map(str::to_ascii_lowercase)
        .collect();
    let upgrade = headers
        .get(header::UPGRADE)
        .filter(|_| named.iter().any(|name| name == "upgrade"))
        .cloned();

    if headers.contains_key(header::TRANSFER_ENCODING) {
        headers.remove(header::CONTENT_LENGTH);
    }

    named
        .iter()
        .map(String::as_str)
        .chain(HOP_BY_HOP)
        .for_each(|name| drop(headers.remove(name)));
    if let Some(protocol) = upgrade {
        headers.insert(header::CONNECTION, HeaderValue::from_static("upgrade"));
        headers.insert(header::UPGRADE, protocol);
    }
}

/// Tells the origin who asked, and under what name. Only a trusted proxy's own word on that is passed on.
pub fn forward(config: &Config, Peer(peer): Peer, headers: &mut HeaderMap) {
    if !is_trusted_proxy(config, peer) {
        FORWARDING
            .into_iter()
            .for_each(|name| drop(headers.remove(name)));
    }

    let name = HeaderName::from_static("x-forwarded-for");
    let peer = peer.to_canonical().to_string();
    let hops = values(headers, name.clone(), ',')
        .chain([peer.as_str()])
        .collect::<Vec<_>>()
        .join(", ");
    headers.extend(HeaderValue::try_from(hops).map(|hops| (name, hops)));

    if let Some(host) = headers.remove(header::HOST) {
        headers.entry("x-forwarded-host").or_insert(host);
    }

    let scheme = if config.is_https() { "https" } else { "http" };
    headers
        .entry("x-forwarded-proto")
        .or_insert(HeaderValue::from_static(scheme));
}

/// The items of a header that is a list.
pub fn values(
    headers: &HeaderMap,
    name: HeaderName,
    separator: char,
) -> impl Iterator<Item = &str> {
    let lines = headers
        .get_all(name)
        .into_iter()
        .filter_map(|line| std::str::from_utf8(line.as_bytes()).ok());
    lines
        .flat_map(move |line| line.split(separator))
        .map(str::trim)
        .filter(|item| !item.is_empty())
}
