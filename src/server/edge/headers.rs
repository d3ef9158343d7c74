//! Decides which headers cross the proxy.

use axum::http::{HeaderMap, HeaderName, HeaderValue, header};

use crate::config::Config;
use crate::server::http::client::{Peer, is_trusted_proxy};

/// Headers that are about one connection. `expect` is among them because the edge answers it.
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

/// Headers by which a proxy says who its client is.
const FORWARDING: [&str; 5] = [
    "forwarded",
    "x-forwarded-for",
    "x-forwarded-host",
    "x-forwarded-proto",
    "x-real-ip",
];

const X_FORWARDED_FOR: HeaderName = HeaderName::from_static("x-forwarded-for");

/// Removes the headers that are about one connection, except a request to upgrade it.
pub fn remove_hop_by_hop(headers: &mut HeaderMap) {
    let named_in_connection: Vec<_> = list_items(headers, header::CONNECTION, ',')
        .map(str::to_ascii_lowercase)
        .collect();
    let is_upgrade = named_in_connection.iter().any(|name| name == "upgrade");
    let protocol = headers.get(header::UPGRADE).cloned();

    if headers.contains_key(header::TRANSFER_ENCODING) {
        headers.remove(header::CONTENT_LENGTH);
    }
    for name in &named_in_connection {
        headers.remove(name);
    }
    for name in HOP_BY_HOP {
        headers.remove(name);
    }

    if is_upgrade && let Some(protocol) = protocol {
        headers.insert(header::CONNECTION, HeaderValue::from_static("upgrade"));
        headers.insert(header::UPGRADE, protocol);
    }
}

/// Adds the headers that tell the origin who the client is, and which host and scheme it used.
/// What the request already says about that is kept only if it came from a trusted proxy.
pub fn add_forwarding(config: &Config, Peer(peer): Peer, headers: &mut HeaderMap) {
    if !is_trusted_proxy(config, peer) {
        for name in FORWARDING {
            headers.remove(name);
        }
    }

    let peer = peer.to_canonical().to_string();
    let mut hops: Vec<_> = list_items(headers, X_FORWARDED_FOR, ',').collect();
    hops.push(&peer);
    if let Ok(hops) = HeaderValue::try_from(hops.join(", ")) {
        headers.insert(X_FORWARDED_FOR, hops);
    }

    if let Some(host) = headers.remove(header::HOST) {
        headers.entry("x-forwarded-host").or_insert(host);
    }

    let scheme = if config.is_https() { "https" } else { "http" };
    headers
        .entry("x-forwarded-proto")
        .or_insert(HeaderValue::from_static(scheme));
}

/// Returns a copy of the headers whose names `keep` accepts.
pub fn only(headers: &HeaderMap, keep: impl Fn(&str) -> bool) -> HeaderMap {
    headers
        .iter()
        .filter(|(name, _)| keep(name.as_str()))
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}

/// Returns the items of a header that is a list.
pub fn list_items(
    headers: &HeaderMap,
    name: HeaderName,
    separator: char,
) -> impl Iterator<Item = &str> {
    headers
        .get_all(name)
        .into_iter()
        .filter_map(|line| std::str::from_utf8(line.as_bytes()).ok())
        .flat_map(move |line| line.split(separator))
        .map(str::trim)
        .filter(|item| !item.is_empty())
}
