//! What a model's name says about it.

const CLOUD_VENDOR_PREFIXES: [&str; 2] = ["anthropic.", "openai."];
const NON_REASONING_FAMILIES: [&str; 7] = [
    "gpt-3",
    "gpt-4",
    "-chat",
    "gemini-1",
    "gemini-2.0",
    "claude-3-5",
    "claude-3-haiku",
];
const REASONING_FAMILIES: [&str; 3] = ["claude-", "gemini-", "gpt-"];

/// Returns the name under which a model's maker sells it, without what a cloud adds to it.
/// `us.anthropic.claude-haiku-4-5-20251001-v1:0` and `claude-haiku-4-5@20251001` are both
/// `claude-haiku-4-5`.
pub fn makers_name(name: &str) -> &str {
    let mut name = name.trim_start_matches("models/");
    for prefix in CLOUD_VENDOR_PREFIXES {
        if let Some((_, rest)) = name.split_once(prefix) {
            name = rest.rsplit_once("-v1").map_or(rest, |(model, _)| model);
        }
    }

    name = name.split_once('@').map_or(name, |(model, _)| model);
    let mut starts = name.match_indices("-20").map(|(start, _)| start);
    let date = starts.find(|&start| is_date_suffix(&name[start..]));
    &name[..date.unwrap_or(name.len())]
}

/// Returns whether a model can think before it answers, if its family is a known one.
pub fn reasons(name: &str) -> Option<bool> {
    let is_in = |families: &[&str]| families.iter().any(|family| name.contains(family));

    if is_in(&NON_REASONING_FAMILIES) {
        Some(false)
    } else if is_in(&REASONING_FAMILIES) || name.starts_with("o3") || name.starts_with("o4") {
        Some(true)
    } else {
        None
    }
}

/// Returns whether `suffix` is a snapshot's date, such as `-20251001` or `-2026-04-23`.
fn is_date_suffix(suffix: &str) -> bool {
    suffix.bytes().filter(u8::is_ascii_digit).count() == 8 && suffix.len() <= 11
}
