//! Swaps the addresses of packages in a lock file for the registry proxy's, and back.
//!
//! A lock file keeps naming the registry that it named, whichever one this server installs from.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

/// The address of a package's archive: the registry's own, and then the path under it.
static ARCHIVE_URL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(https?://[^"\s]+?/)((?:@[^/"\s]+/)?[^/"\s]+/-/[^"\s]+?\.tgz)"#)
        .expect("it is valid")
});

/// Points yarn's lock file at the proxy, since yarn cannot update it without downloading.
pub fn through_proxy(name: &str, text: &str, proxy: &str) -> String {
    if name != "yarn.lock" {
        return text.to_owned();
    }
    ARCHIVE_URL
        .replace_all(text, format!("{proxy}${{2}}"))
        .into_owned()
}

/// Returns the registry that most of a lock file's addresses name.
pub fn usual_registry(text: &str) -> Option<&str> {
    let mut counts = BTreeMap::new();
    for found in ARCHIVE_URL.captures_iter(text) {
        let (_, [registry, _]) = found.extract();
        *counts.entry(registry).or_insert(0) += 1;
    }

    let most_used = counts.into_iter().max_by_key(|(_, count)| *count);
    most_used.map(|(registry, _)| registry)
}

/// Takes the proxy out of an updated lock file. A package gets the registry that it had in the
/// original, and a new one gets that of most others. If none had an address, it gets none either.
pub fn without_proxy(name: &str, original: &str, updated: &str, proxy: &str) -> String {
    let mut registries = BTreeMap::new();
    for found in ARCHIVE_URL.captures_iter(original) {
        let (_, [registry, path]) = found.extract();
        registries.insert(path, registry);
    }
    let usual = usual_registry(original);

    let mut text = String::new();
    for line in updated.split_inclusive('\n') {
        let Some((before, rest)) = line.split_once(proxy) else {
            text.push_str(line);
            continue;
        };
        let (address, after) = rest.split_at(rest.find('"').unwrap_or(rest.len()));

        // Yarn adds a checksum to the path.
        let path = address.split('#').next().unwrap_or_default();
        if name == "bun.lock" {
            // An empty address is bun's word for the user's own registry.
            text += &format!("{before}{after}");
        } else if let Some(registry) = registries.get(path).copied().or(usual) {
            text += &format!("{before}{registry}{rest}");
        } else if !before.contains("resolved") {
            text += &format!("{before}{rest}");
        }
    }

    text
}

#[cfg(test)]
mod tests {
    use super::*;

    const PROXY: &str = "http://127.0.0.1:1/";

    #[test]
    fn each_package_keeps_its_registry_and_a_new_one_gets_the_usual_one() {
        let line = |url: &str| format!("  resolved \"{url}-1.0.0.tgz#abc\"\n");
        let original = [
            "https://public.example/a/-/a",
            "https://public.example/@types/b/-/b",
            "https://acme.example/repo/npm/@acme/ui/-/ui",
        ]
        .map(line)
        .concat();

        let proxied = through_proxy("yarn.lock", &original, PROXY);
        assert!(!proxied.contains("example"), "{proxied}");
        assert!(proxied.contains("127.0.0.1:1/@acme/ui/-/"), "{proxied}");

        let updated = proxied + &line(&format!("{PROXY}new/-/new"));
        assert_eq!(
            without_proxy("yarn.lock", &original, &updated, PROXY),
            original + &line("https://public.example/new/-/new")
        );
    }

    #[test]
    fn a_lock_file_without_addresses_gets_none() {
        let updated = format!(
            "\"version\": \"1\",\n\"resolved\": \"{PROXY}a/-/a-1.tgz\",\n\"integrity\": \"x\"\n"
        );

        assert_eq!(
            without_proxy("package-lock.json", "{}", &updated, PROXY),
            "\"version\": \"1\",\n\"integrity\": \"x\"\n"
        );
    }
}
