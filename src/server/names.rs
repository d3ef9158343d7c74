//! Host names for previews: easy to say, and random enough that a link is the only way to know one.

use crate::protocol::{BuildId, random_bytes};
use crate::token::Vault;

const ADJECTIVES: [&str; 32] = [
    "amber", "bold", "brave", "bright", "calm", "clever", "cosy", "crisp", "eager", "fair", "gentle", "glad", "golden",
    "happy", "hardy", "jolly", "keen", "kind", "lively", "lucky", "mellow", "merry", "nimble", "noble", "proud",
    "quick", "quiet", "rosy", "steady", "sunny", "swift", "witty",
];
const ANIMALS: [&str; 32] = [
    "badger", "beaver", "bison", "crane", "deer", "dolphin", "eagle", "falcon", "finch", "fox", "gecko", "hare",
    "heron", "ibis", "koala", "lark", "lemur", "llama", "lynx", "marten", "moose", "newt", "otter", "owl", "panda",
    "puffin", "raven", "robin", "seal", "tapir", "walrus", "wren",
];
const LETTERS: &[u8; 32] = b"abcdefghijkmnpqrstuvwxyz23456789";

/// 70 random bits, which owe nothing to any id.
pub fn preview_name() -> String {
    let [adjective, animal, suffix @ ..] = random_bytes::<14>().map(|byte| usize::from(byte % 32));
    let suffix: String = suffix.iter().map(|&index| char::from(LETTERS[index])).collect();
    format!("{}-{}-{suffix}", ADJECTIVES[adjective], ANIMALS[animal])
}

/// A build's own name. An old version may show what was since taken out, so no other name leads to it.
pub fn of_build(vault: &Vault, build: &BuildId) -> String {
    format!("{}-{}", build.as_str().replace('_', "-"), vault.mark(build.as_str()))
}

pub fn build(vault: &Vault, name: &str) -> Option<BuildId> {
    let (id, mark) = name.rsplit_once('-').filter(|_| name.starts_with("bld-"))?;
    Some(id.replace('-', "_")).filter(|id| vault.is_mark(id, mark)).map(Into::into)
}
