//! Finds out which client a request is from, behind any trusted proxies.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr, SocketAddr};

use axum::http::HeaderMap;

use crate::config::Config;

/// The other end of the connection, which may be a proxy.
#[derive(Clone, Copy)]
pub struct Peer(pub IpAddr);

/// The client's address. It is displayed as rate limits count it.
#[derive(Clone, Copy)]
pub struct ClientAddress(IpAddr);

impl ClientAddress {
    /// Returns the address of the client that made a request.
    ///
    /// Each proxy appends its own peer to `X-Forwarded-For`. So the last entry that is not a
    /// trusted proxy is true, and any entry before it may be made up.
    pub fn of(config: &Config, Peer(peer): Peer, headers: &HeaderMap) -> Self {
        let mut hops = headers
            .get_all("x-forwarded-for")
            .iter()
            .rev()
            .flat_map(|list| list.as_bytes().rsplit(|&byte| byte == b','))
            .map_while(parse_hop);

        let mut client = peer;
        while is_trusted_proxy(config, client)
            && let Some(hop) = hops.next()
        {
            client = hop;
        }

        Self(client.to_canonical())
    }
}

impl fmt::Display for ClientAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            IpAddr::V4(address) => address.fmt(f),
            // One IPv6 subscriber has a whole /64.
            IpAddr::V6(address) => {
                let network = Ipv6Addr::from_bits(address.to_bits() >> 64 << 64);
                write!(f, "{network}/64")
            }
        }
    }
}

/// Parses one entry of `X-Forwarded-For`, which may have a port.
fn parse_hop(hop: &[u8]) -> Option<IpAddr> {
    let hop = std::str::from_utf8(hop).ok()?.trim();
    match hop.parse::<SocketAddr>() {
        Ok(socket) => Some(socket.ip()),
        Err(_) => hop.parse().ok(),
    }
}

/// Returns whether an address is in the `trusted_proxies` setting.
pub fn is_trusted_proxy(config: &Config, address: IpAddr) -> bool {
    config
        .trusted_proxies
        .iter()
        .any(|network| network.0.contains(&address.to_canonical()))
}

#[cfg(test)]
mod tests {
    use axum::http::{HeaderName, HeaderValue};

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
                ClientAddress::of(&config, Peer(peer.parse().unwrap()), &headers).to_string(),
                client,
                "{lists:?}"
            );
        }
    }
}
