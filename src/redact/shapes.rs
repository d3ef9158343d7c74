//! Secrets that are known by how they look.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

const HEADERS: &str = "authorization|x-api-key|x-goog-api-key|api-key|x-auth-token|private-token";

/// Where a pattern has a group, only that is the secret. None takes in a quote or a backslash, which would break JSON around it,
/// and each starts and ends beside an ASCII character, so that no match splits another.
const SHAPES: [&str; 15] = [
    r"\b(?:sk|rk)[-_][\w-]{20,}",
    r"\b(?:gsk_|xai-|hf_|r8_|pplx-|npm_|nvapi-)[A-Za-z0-9]{30,}[\w-]*",
    r"\b(?:tvly-|glpat-|pypi-AgE|whsec_|GOCSPX-|xox[abeprs]-|xapp-\d)[\w-]{16,}",
    r"AIza[\w-]{30,}",
    r"\bya29\.[\w.-]{20,}",
    r"(?:gh[pousr]_|github_pat_)\w{20,}",
    r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b",
    r#"(?i)(?:secret_?access_?key|session_?token|x-amz-signature|x-amz-security-token)\\?["']?[ \t]*[=:][ \t]*\\?["']?([\w/+=%]{20,})"#,
    r"eyJ[\w-]{5,}\.[\w-]{2,}\.[\w-]*",
    r#"://[^\s:/@"'\\]*:([^\s/"\\]+)@"#,
    r"(?:kiln|share)_[0-9a-f]{48}",
    r"crt1\.[\w-]+\.[\w-]+",
    r"/(?:setup|join)#([\w-]{20,})",
    r"\b[Bb]earer[ \t]+([\w.~+/=-]{20,})",
    r#"\b[A-Z_]*(?:SECRET|TOKEN|PASSWORD|API_KEY)=\\?["']?([^\s"'\\$<\[][^\s"'\\]{7,})"#,
];

fn compile(pattern: &str) -> Regex {
    // ASCII classes and word boundaries keep the search fast in any script.
    regex::bytes::RegexBuilder::new(pattern).unicode(false).build().expect("it is a pattern")
}

static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    // In code, as in `Authorization: "Bearer " + token`, no value is as long as a credential.
    let header = format!(
        r#"(?i)(?:{HEADERS})\\?["']?[ \t]*[:=][ \t]*\\?["']?((?:[a-z0-9-]+[ \t]+[\w.~+/=:-]{{4,}}|[\w.~+/=:-]{{8,}})(?:[,; \t]+[a-z]+=[\w.~+/=;:-]+)*)"#
    );
    SHAPES.into_iter().chain([header.as_str()]).map(compile).collect()
});
/// What may be followed, after a space, by a secret that has not come yet.
static LEAD: LazyLock<Regex> =
    LazyLock::new(|| compile(&format!("(?i){HEADERS}|bearer|secret_?access|session_?token|x-amz-|-----")));
static KEY_START: LazyLock<Regex> = LazyLock::new(|| compile("-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----"));
static KEY_END: LazyLock<Regex> = LazyLock::new(|| compile("-----END [A-Z0-9 ]*-----"));
static KEY_LINE: LazyLock<Regex> = LazyLock::new(|| compile("[A-Za-z0-9+/]{16}"));

pub fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    let shaped = PATTERNS.iter().flat_map(move |pattern| pattern.captures_iter(text.as_bytes()));
    shaped
        .filter_map(|found| Some(found.get(1).or(found.get(0))?.range()))
        .chain(private_keys(text).map(|(key, _)| key))
}

pub fn is_credential_header(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    HEADERS.split('|').any(|header| header == name.trim_start_matches("proxy-"))
}

/// Where a secret may have begun that more text would complete, short of the last word.
pub fn open_from(text: &str) -> Option<usize> {
    let last_line = text.rfind('\n').map_or(0, |end| end + 1);
    let key = private_keys(text).find(|(_, whole)| !whole).map(|(key, _)| key.start);
    key.into_iter().chain(LEAD.find_at(text.as_bytes(), last_line).map(|lead| lead.start())).min()
}

/// Each with whether its end has been seen. One with no END line ends where its lines stop looking like a key's, so that
/// a mere mention of the first line hides nothing else. Lines may have a prefix, such as a time or a number.
fn private_keys(text: &str) -> impl Iterator<Item = (Range<usize>, bool)> {
    let mut from = 0;
    std::iter::from_fn(move || {
        let start = KEY_START.find_at(text.as_bytes(), from)?;
        let (mut end, mut at, mut strays) = (start.end(), start.end(), 0);
        let whole = text[at..].split_inclusive('\n').any(|line| {
            if let Some(last) = KEY_END.find(line.as_bytes()) {
                end = at + last.end();
                return true;
            }
            if KEY_LINE.is_match(line.as_bytes()) {
                (end, strays) = (at + line.trim_end().len(), 0);
            } else {
                strays += usize::from(line.ends_with('\n'));
            }
            at += line.len();
            // A key's headers and its short last line are strays too.
            strays > 4
        });
        from = end;
        Some((start.start()..end, whole))
    })
}
