//! Host names for previews: easy to say, and random enough that a link is the only way to know one.

use crate::protocol::random_bytes;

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
