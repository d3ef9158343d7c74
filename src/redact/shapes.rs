//! Secrets that are known by how they look.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

const HEADERS: &str = "authorization|x-api-key|x-goog-api-key|api-key|x-auth-token|private-token";

/// Where a pattern has a group, only that is the secret. None takes in the quote that ends a JSON string.
const SHAPES: [&str; 18] = [
    r"\b(?:sk|rk)[-_][\w-]{20,}",
    r"\b(?:gsk_|xai-|hf_|r8_|pplx-|npm_|nvapi-)[A-Za-z0-9]{30,}[\w-]*",
    r"\b(?:tvly-|glpat-|pypi-AgE|whsec_|GOCSPX-|xox[abeprs]-|xapp-\d)[\w-]{16,}",
    r"sk-(?:ant|proj|svcacct|admin|or)-[\w-]{20,}",
    r"AIza[\w-]{30,}",
    r"\bya29\.[\w.-]{20,}",
    r"(?:gh[pousr]_|github_pat_)\w{20,}",
    r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b",
    r#"(?i)(?:secret_?access_?key|session_?token|x-amz-signature|x-amz-security-token)\\?["']?[ \t]*[=:][ \t]*\\?["']?([\w/+=%]{20,})"#,
    r"eyJ[\w-]{5,}\.[\w-]{2,}\.[\w-]*",
    r#"://[^\s:/@"'\\]*:([^\s/"\\]+)@"#,
    r#"://[^\s:/@"'\\\[]+:([^\s"\\/@]*[^\s"\\/@0-9][^\s"\\@]*)@"#,
    r"(?:kiln|share)_[0-9a-f]{48}",
    r"crt1\.[\w-]+\.[\w-]+",
    r"/(?:setup|join)#([\w-]{20,})",
    r"\b[Bb]earer[ \t]+([\w.~+/=-]{20,})",
    r#"(?:SECRET|TOKEN|PASSWORD|(?:API|SECRET|PRIVATE|ACCESS)_KEY)[0-9]*=([^\s"'\\$<\[][^\s"'\\]{7,})"#,
    r#"(?:SECRET|TOKEN|PASSWORD|(?:API|SECRET|PRIVATE|ACCESS)_KEY)[0-9]*=\\?["']([^\s"'\\$<\[,:}][^\n"'\\]{5,200})\\?["']"#,
];

fn compile(pattern: &str) -> Regex {
    // ASCII classes and word boundaries keep the search fast in any script.
    regex::bytes::RegexBuilder::new(pattern)
        .unicode(false)
        .build()
        .expect("it is a pattern")
}

static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    // As on the wire, and as the common languages print a map or a pair.
    let name = format!(
        r#"(?i)(?:{HEADERS})(?:\\?["'](?:, ?\\?"value\\?":|,|[ \t]*(?:=>|[:=]))|[ \t]*[:=])[ \t]*\[?(?:b?\\?["'])?"#
    );
    let scheme =
        r"(?:bearer|basic|token|digest|negotiate|ntlm|oauth|apikey|bot|ssws|aws4-[\w-]+)[ \t]+";
    let part = r#"[^\s"'`\\,\[\]()$<{]"#;
    let parameter = r#"\w+=(?:"[^"\n]*"|[^\s"',\\]+)"#;
    let with_scheme = format!(
        "{name}({scheme}(?:{parameter}(?:, ?{parameter})+|\\w+=\"[^\"\\n]{{4,}}\"|{part}{{4,}}))"
    );

    // With no scheme, a digit or a dash tells a credential from a word or a name in code.
    let bare = format!(
        "{name}({part}{{4,}}[0-9-]{part}{{3,}}|{part}{{7,}}[0-9]|{part}{{0,3}}[0-9]{part}{{7,}})"
    );
    SHAPES
        .into_iter()
        .chain([with_scheme.as_str(), &bare])
        .map(compile)
        .collect()
});
/// What may be followed, after a space, by a secret that has not come yet.
static LEAD: LazyLock<Regex> = LazyLock::new(|| {
    compile(&format!(
        "(?i){HEADERS}|bearer|secret_?access|session_?token|x-amz-|-----|\\w*(?:secret|token|password|_key)[0-9]*=\\\\?[\"']"
    ))
});
static KEY_START: LazyLock<Regex> =
    LazyLock::new(|| compile("-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----"));
static KEY_END: LazyLock<Regex> = LazyLock::new(|| compile("-----END [A-Z0-9 ]*-----"));
static KEY_BODY: LazyLock<Regex> = LazyLock::new(|| compile("[A-Za-z0-9+/]{40}"));
static KEY_LINE: LazyLock<Regex> = LazyLock::new(|| compile("[A-Za-z0-9+/]{16}"));

/// Whether a file's text holds a private key, or a token that is a secret wherever it stands.
pub fn holds_key(text: &str) -> bool {
    !keys(text).is_empty()
}

/// A file's text with a mark in the place of each key that [`holds_key`] finds.
pub fn mask_keys(text: &str) -> String {
    super::replace_with_marks(text, keys(text))
}

/// The keys in a file, by where they start. Google's keys and signed tokens are often meant for browsers, and the other shapes are
/// common in code, so they do not count.
fn keys(text: &str) -> Vec<Range<usize>> {
    let tokens = [0, 1, 2, 3, 6, 7, 12].into_iter().flat_map(|shape| {
        let found = PATTERNS[shape].find_iter(text.as_bytes());
        found
            .filter(move |token| looks_random(token.as_bytes(), shape == 0))
            .map(|token| token.range())
    });

    // Libraries that read keys name their first line too, with no key after it.
    let private = private_keys(text).map(|(key, _)| key).filter(|key| {
        let start = &text.as_bytes()[key.start..key.end.min(key.start + 300)];
        KEY_BODY.is_match(start)
    });

    let mut keys: Vec<_> = tokens.chain(private).collect();
    keys.sort_by_key(|key| key.start);
    keys
}

/// A placeholder can be all x. Where the prefix is as common as `sk-`, it can also be a class name such as `sk-fading-circle-child-12`.
fn looks_random(token: &[u8], common_prefix: bool) -> bool {
    let has_digit = token.iter().skip(4).any(u8::is_ascii_digit);
    let is_words = token
        .split(|c| b"-_".contains(c))
        .all(|word| word.len() < 12 && !word.iter().any(u8::is_ascii_uppercase));
    has_digit && !(common_prefix && is_words)
}

pub fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    let shaped = PATTERNS
        .iter()
        .flat_map(move |pattern| pattern.captures_iter(text.as_bytes()));
    // A pattern's count of bytes may end inside a character.
    shaped
        .filter_map(|found| found.get(1).or(found.get(0)))
        .map(|found| text.floor_char_boundary(found.start())..text.ceil_char_boundary(found.end()))
        .chain(private_keys(text).map(|(key, _)| key))
}

pub fn is_credential_header(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    HEADERS
        .split('|')
        .any(|header| header == name.trim_start_matches("proxy-"))
}

/// Where a secret may have begun that more text would complete, short of the last word.
pub fn open_from(text: &str) -> Option<usize> {
    let last_line = text.rfind('\n').map_or(0, |end| end + 1);
    let key = private_keys(text)
        .find(|(_, whole)| !whole)
        .map(|(key, _)| key.start);
    key.into_iter()
        .chain(
            LEAD.find_at(text.as_bytes(), last_line)
                .map(|lead| lead.start()),
        )
        .min()
}

/// Each with whether its end has been seen. One with no END line ends where its lines stop looking like a key's, so that
/// a mere mention of the first line hides nothing else. Lines may have a prefix, such as a time or a number.
fn private_keys(text: &str) -> impl Iterator<Item = (Range<usize>, bool)> {
    let mut from = 0;
    std::iter::from_fn(move || {
        let start = KEY_START.find_at(text.as_bytes(), from)?;
        let mut end = start.end();
        let mut at = start.end();
        let mut strays = 0;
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
