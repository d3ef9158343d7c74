//! The address rules: what a URL from a user or a model may reach.

use std::net::{IpAddr, Ipv4Addr};

use url::{Host, Url};

/// IANA's special-purpose blocks, with multicast, and the address of Azure's host agent.
const SPECIAL_V4: [([u8; 4], u32); 15] = [
    ([0, 0, 0, 0], 8),
    ([10, 0, 0, 0], 8),
    ([100, 64, 0, 0], 10),
    ([127, 0, 0, 0], 8),
    ([168, 63, 129, 16], 32),
    ([169, 254, 0, 0], 16),
    ([172, 16, 0, 0], 12),
    ([192, 0, 0, 0], 24),
    ([192, 0, 2, 0], 24),
    ([192, 88, 99, 0], 24),
    ([192, 168, 0, 0], 16),
    ([198, 18, 0, 0], 15),
    ([198, 51, 100, 0], 24),
    ([203, 0, 113, 0], 24),
    ([224, 0, 0, 0], 3),
];

/// Why a URL may not be fetched.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ForbiddenUrl {
    #[error("only http and https addresses without a password are read")]
    Form,
    #[error(
        "it leads to a private, loopback or link-local address. \
         An administrator can name it in `fetch.allow`"
    )]
    Address,
}

/// On what terms a URL may be fetched.
#[derive(Debug, PartialEq)]
pub enum UrlPermission {
    /// The operator has exempted it.
    Allowed,
    /// Every address that its name resolves to must be public.
    IfPublic,
}

/// Checks a URL against the address rules. `allow` lists the exempt hosts, each as `host:port`, or
/// as a host alone for the scheme's default port.
pub fn check_url(url: &Url, allow: &[String]) -> Result<UrlPermission, ForbiddenUrl> {
    if !matches!(url.scheme(), "http" | "https")
        || url.password().is_some()
        || !url.username().is_empty()
    {
        return Err(ForbiddenUrl::Form);
    }

    let matches_url = |entry: &String| {
        Url::parse(&format!("{}://{entry}", url.scheme()))
            .is_ok_and(|entry| entry.origin() == url.origin())
    };
    if allow.iter().any(matches_url) {
        return Ok(UrlPermission::Allowed);
    }

    match url.host() {
        Some(Host::Ipv4(address)) if !is_public(address.into()) => Err(ForbiddenUrl::Address),
        Some(Host::Ipv6(address)) if !is_public(address.into()) => Err(ForbiddenUrl::Address),
        _ => Ok(UrlPermission::IfPublic),
    }
}

/// Returns whether an address is on the public internet.
pub fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => !SPECIAL_V4.iter().any(|&(block, bits)| {
            (address.to_bits() ^ u32::from_be_bytes(block)) >> (32 - bits) == 0
        }),
        IpAddr::V6(address) => match address.segments() {
            // NAT64 carries an IPv4 address.
            [0x64, 0xff9b, 0, 0, 0, 0, ..] => {
                is_public(Ipv4Addr::from_bits(address.to_bits() as u32).into())
            }
            // Teredo and other protocols, documentation, and 6to4.
            [0x2001, ..0x200 | 0xdb8, ..] | [0x2002 | 0x3fff, ..] => false,
            // Global unicast is 2000::/3.
            [first, ..] => first >> 13 == 1,
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_spelling_of_a_private_address_passes() {
        let hosts = "127.0.0.1 127.1 2130706433 0x7f.0.0.1 0177.0.0.1 0.0.0.0 10.1.2.3 \
            172.31.255.255 192.168.1.1 169.254.169.254 100.100.100.200 224.0.0.1 255.255.255.255 \
            [::] [::1] [::ffff:127.0.0.1] [::10.0.0.1] [64:ff9b::a00:1] [2002:7f00:1::] \
            [2001::1] [fe80::1] [fd00:ec2::254] [ff02::1]";
        for host in hosts.split(' ') {
            assert_eq!(
                check_url(&format!("http://{host}/").parse().unwrap(), &[]),
                Err(ForbiddenUrl::Address),
                "{host}"
            );
        }

        for address in [
            "1.1.1.1",
            "172.32.0.1",
            "100.128.0.1",
            "223.255.255.255",
            "2606:4700::1",
            "::ffff:8.8.8.8",
            "64:ff9b::808:808",
        ] {
            assert!(is_public(address.parse().unwrap()), "{address}");
        }
    }

    #[test]
    fn an_exemption_holds_for_its_host_and_port_alone() {
        let allow = ["Wiki.internal:443".to_owned(), "10.0.0.5".to_owned()];
        for (url, verdict) in [
            ("https://wiki.internal/a", Ok(UrlPermission::Allowed)),
            ("http://10.0.0.5/", Ok(UrlPermission::Allowed)),
            ("http://wiki.internal/", Ok(UrlPermission::IfPublic)),
            (
                "https://wiki.internal.example.com/",
                Ok(UrlPermission::IfPublic),
            ),
            ("http://10.0.0.5:6379/", Err(ForbiddenUrl::Address)),
            ("https://wiki.internal@10.0.0.6/", Err(ForbiddenUrl::Form)),
            ("file:///etc/passwd", Err(ForbiddenUrl::Form)),
        ] {
            assert_eq!(check_url(&url.parse().unwrap(), &allow), verdict, "{url}");
        }
    }
}
