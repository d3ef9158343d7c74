//! The names that apps are found by.

use url::Host;

use crate::config::Config;
use crate::protocol::ids::random_bytes;
use crate::protocol::sites::{NameError, check_site_name};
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

/// Easy to say, and with 70 random bits that owe nothing to any id, so that a link is the only way to know one.
pub fn preview_name() -> String {
    let [adjective, animal, suffix @ ..] = random_bytes::<14>().map(|byte| usize::from(byte % 32));
    let suffix: String = suffix
        .iter()
        .map(|&index| char::from(LETTERS[index]))
        .collect();
    format!("{}-{}-{suffix}", ADJECTIVES[adjective], ANIMALS[animal])
}

/// After the project: as it is, and with a random end for when that cannot be had.
pub fn for_site(project: &str) -> [String; 2] {
    let name = slug(project);
    let name = name[..name.len().min(50)].trim_end_matches('-');
    let unique = format!("{name}-{}", hex::encode(random_bytes::<3>()));

    [
        name.to_owned(),
        if check_site_name(&unique).is_ok() {
            unique
        } else {
            format!("my-{unique}")
        },
    ]
}

pub fn check_site(config: &Config, name: &str) -> Result<(), NameError> {
    let is_products = format!("{name}.{}", config.preview.domain) == config.public_host();
    check_site_name(name).and(if is_products {
        Err(NameError::Reserved)
    } else {
        Ok(())
    })
}

/// As a Host header has it, from how people type or paste it.
pub fn domain(typed: &str) -> String {
    let bare = typed
        .trim()
        .trim_start_matches("https://")
        .trim_start_matches("http://")
        .trim_end_matches(['/', '.']);
    Host::parse(bare)
        .map(|host| host.to_string())
        .unwrap_or_default()
}

/// Whether a site could have this host as its own.
pub fn check_domain(config: &Config, host: &str) -> Result<(), &'static str> {
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && label
                .bytes()
                .all(|c| c.is_ascii_alphanumeric() || c == b'-')
    };

    // Its TXT record's name must fit the DNS too.
    if host.len() > 240
        || !host.contains('.')
        || !host.split('.').all(is_label)
        || host.parse::<std::net::IpAddr>().is_ok()
    {
        return Err("give a host name, such as www.example.com, with no port or path");
    }

    let own = [
        Some(config.public_host()),
        config.preview.origin.as_ref().and_then(url::Url::host_str),
        Some(&config.preview.domain),
    ];
    if own.contains(&Some(host)) || config.app_name(host).is_some() {
        return Err("this host is the server's own, or lies in its preview domain");
    }

    Ok(())
}
