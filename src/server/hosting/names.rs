//! Makes and checks the names that apps are found by.

use std::net::IpAddr;

use url::{Host, Url};

use crate::config::Config;
use crate::protocol::ids::random_bytes;
use crate::protocol::sites::{SiteNameError, check_site_name};
use crate::protocol::text::slug;

const ADJECTIVES: [&str; 32] = [
    "amber", "bold", "brave", "bright", "calm", "clever", "cosy", "crisp", "eager", "fair",
    "gentle", "glad", "golden", "happy", "hardy", "jolly", "keen", "kind", "lively", "lucky",
    "mellow", "merry", "nimble", "noble", "proud", "quick", "quiet", "rosy", "steady", "sunny",
    "swift", "witty",
];
const ANIMALS: [&str; 32] = [
    "badger", "beaver", "bison", "crane", "deer", "dolphin", "eagle", "falcon", "finch", "fox",
    "gecko", "hare", "heron", "ibis", "koala", "lark", "lemur", "llama", "lynx", "marten", "moose",
    "newt", "otter", "owl", "panda", "puffin", "raven", "robin", "seal", "tapir", "walrus", "wren",
];
const LETTERS: &[u8; 32] = b"abcdefghijkmnpqrstuvwxyz23456789";

/// How much of a project's name goes into its site's.
const SITE_NAME_BYTES: usize = 50;
/// Less than the DNS allows, since the name of a domain's TXT record must fit too.
const DOMAIN_BYTES: usize = 240;

/// Returns a new name for a preview. It is easy to say, and its 70 random bits owe nothing to any
/// id, so that a link is the only way to know it.
pub fn new_preview_name() -> String {
    let [adjective, animal, suffix @ ..] = random_bytes::<14>().map(|byte| usize::from(byte % 32));
    let suffix: String = suffix
        .iter()
        .map(|&index| char::from(LETTERS[index]))
        .collect();
    format!("{}-{}-{suffix}", ADJECTIVES[adjective], ANIMALS[animal])
}

/// Returns two names for a project's site: one after the project, and one with a random end, for
/// when the first is taken or not valid.
pub fn site_name_candidates(project_name: &str) -> [String; 2] {
    let name = slug(project_name);
    let name = name[..name.len().min(SITE_NAME_BYTES)].trim_end_matches('-');

    let mut unique = format!("{name}-{}", hex::encode(random_bytes::<3>()));
    if check_site_name(&unique).is_err() {
        unique.insert_str(0, "my-");
    }
    [name.to_owned(), unique]
}

/// Checks that a site may have this name on this server, where it must not be the product's host.
pub fn check_site(config: &Config, name: &str) -> Result<(), SiteNameError> {
    check_site_name(name)?;
    if format!("{name}.{}", config.preview.domain) == config.public_host() {
        return Err(SiteNameError::Reserved);
    }
    Ok(())
}

/// Turns a domain, as people type or paste it, into the form that a Host header has. The result
/// is empty if it is no host at all.
pub fn normalize_domain(typed: &str) -> String {
    let bare = typed
        .trim()
        .trim_start_matches("https://")
        .trim_start_matches("http://")
        .trim_end_matches(['/', '.']);
    Host::parse(bare)
        .map(|host| host.to_string())
        .unwrap_or_default()
}

/// Checks that a site could have this host as its custom domain.
pub fn check_domain(config: &Config, host: &str) -> Result<(), &'static str> {
    let is_host_name = host.len() <= DOMAIN_BYTES
        && host.contains('.')
        && host.split('.').all(is_dns_label)
        && host.parse::<IpAddr>().is_err();
    if !is_host_name {
        return Err("give a host name, such as www.example.com, with no port or path");
    }

    let own_hosts = [
        Some(config.public_host()),
        config.preview.origin.as_ref().and_then(Url::host_str),
        Some(&config.preview.domain),
    ];
    if own_hosts.contains(&Some(host)) || config.app_name(host).is_some() {
        return Err("this host is the server's own, or lies in its preview domain");
    }

    Ok(())
}

fn is_dns_label(label: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-';
    (1..=63).contains(&label.len()) && label.bytes().all(is_allowed)
}
