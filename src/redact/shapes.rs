//! Finds secrets by what they look like.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

const CREDENTIAL_HEADERS: &str =
    "authorization|x-api-key|x-goog-api-key|api-key|x-auth-token|private-token";

/// The pattern of one kind of secret.
///
/// If it has a group, only that group is the secret. No pattern takes in the quote that ends a JSON
/// string.
struct Shape {
    pattern: &'static str,
    in_files: InFiles,
}

/// Whether a match in a project's file makes that file a secret.
#[derive(Clone, Copy, PartialEq)]
enum InFiles {
    /// The shape is common in code, or is often meant for browsers, as Google's keys and signed
    /// tokens are.
    Ignored,
    /// A match counts unless it looks like a placeholder.
    Key,
    /// As `Key`, but the prefix is so common that plain words after it do not count either.
    KeyWithCommonPrefix,
}

const fn shape(in_files: InFiles, pattern: &'static str) -> Shape {
    Shape { pattern, in_files }
}

const SHAPES: [Shape; 18] = [
    // API keys and tokens, by their issuers' prefixes.
    shape(InFiles::KeyWithCommonPrefix, r"\b(?:sk|rk)[-_][\w-]{20,}"),
    shape(
        InFiles::Key,
        r"\b(?:gsk_|xai-|hf_|r8_|pplx-|npm_|nvapi-)[A-Za-z0-9]{30,}[\w-]*",
    ),
    shape(
        InFiles::Key,
        r"\b(?:tvly-|glpat-|pypi-AgE|whsec_|GOCSPX-|xox[abeprs]-|xapp-\d)[\w-]{16,}",
    ),
    shape(InFiles::Key, r"sk-(?:ant|proj|svcacct|admin|or)-[\w-]{20,}"),
    shape(InFiles::Ignored, r"AIza[\w-]{30,}"),
    shape(InFiles::Ignored, r"\bya29\.[\w.-]{20,}"),
    shape(InFiles::Key, r"(?:gh[pousr]_|github_pat_)\w{20,}"),
    // AWS key ids, secret keys and signatures.
    shape(InFiles::Key, r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b"),
    shape(
        InFiles::Ignored,
        concat!(
            r"(?i)(?:secret_?access_?key|session_?token|x-amz-signature|x-amz-security-token)",
            r#"\\?["']?[ \t]*[=:][ \t]*\\?["']?([\w/+=%]{20,})"#,
        ),
    ),
    // JSON web tokens.
    shape(InFiles::Ignored, r"eyJ[\w-]{5,}\.[\w-]{2,}\.[\w-]*"),
    // Passwords in URLs. The second pattern is for one that holds a slash.
    shape(InFiles::Ignored, r#"://[^\s:/@"'\\]*:([^\s/"\\]+)@"#),
    shape(
        InFiles::Ignored,
        r#"://[^\s:/@"'\\\[]+:([^\s"\\/@]*[^\s"\\/@0-9][^\s"\\@]*)@"#,
    ),
    // Our own tokens and links.
    shape(InFiles::Key, r"(?:kiln|share)_[0-9a-f]{48}"),
    shape(InFiles::Ignored, r"crt1\.[\w-]+\.[\w-]+"),
    shape(InFiles::Ignored, r"/(?:setup|join)#([\w-]{20,})"),
    // Bearer tokens.
    shape(InFiles::Ignored, r"\b[Bb]earer[ \t]+([\w.~+/=-]{20,})"),
    // Assignments to variables with secret names, bare and quoted.
    shape(
        InFiles::Ignored,
        concat!(
            r"(?:SECRET|TOKEN|PASSWORD|(?:API|SECRET|PRIVATE|ACCESS)_KEY)[0-9]*=",
            r#"([^\s"'\\$<\[][^\s"'\\]{7,})"#,
        ),
    ),
    shape(
        InFiles::Ignored,
        concat!(
            r"(?:SECRET|TOKEN|PASSWORD|(?:API|SECRET|PRIVATE|ACCESS)_KEY)[0-9]*=",
            r#"\\?["']([^\s"'\\$<\[,:}][^\n"'\\]{5,200})\\?["']"#,
        ),
    ),
];

fn compile(pattern: &str) -> Regex {
    // ASCII classes and word boundaries keep the search fast in any script.
    regex::bytes::RegexBuilder::new(pattern)
        .unicode(false)
        .build()
        .expect("it is a pattern")
}

/// The compiled [`SHAPES`] in their order, followed by the patterns for credential headers.
static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    // A header's name as it is on the wire, and as the common languages print a map or a pair.
    let separator = r#"(?:\\?["'](?:, ?\\?"value\\?":|,|[ \t]*(?:=>|[:=]))|[ \t]*[:=])"#;
    let name = format!(r#"(?i)(?:{CREDENTIAL_HEADERS}){separator}[ \t]*\[?(?:b?\\?["'])?"#);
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
        .iter()
        .map(|shape| shape.pattern)
        .chain([with_scheme.as_str(), &bare])
        .map(compile)
        .collect()
});

/// Matches what may be followed, after a space, by a secret that has not arrived yet.
static SECRET_PREFIX: LazyLock<Regex> = LazyLock::new(|| {
    compile(&format!(
        "(?i){CREDENTIAL_HEADERS}|bearer|secret_?access|session_?token|x-amz-|-----\
         |\\w*(?:secret|token|password|_key)[0-9]*=\\\\?[\"']"
    ))
});
static KEY_START: LazyLock<Regex> =
    LazyLock::new(|| compile("-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----"));
static KEY_END: LazyLock<Regex> = LazyLock::new(|| compile("-----END [A-Z0-9 ]*-----"));
static KEY_BODY: LazyLock<Regex> = LazyLock::new(|| compile("[A-Za-z0-9+/]{40}"));
static KEY_LINE: LazyLock<Regex> = LazyLock::new(|| compile("[A-Za-z0-9+/]{16}"));

/// Returns whether a file's text holds a private key, or a token that is a secret wherever it
/// appears.
pub fn holds_key(text: &str) -> bool {
    !find_keys(text).is_empty()
}

/// Returns a file's text with each key that [`holds_key`] finds replaced by the placeholder.
pub fn mask_keys(text: &str) -> String {
    super::replace_with_marks(text, find_keys(text))
}

/// Returns where the keys in a file are, sorted by their start.
fn find_keys(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for (shape, pattern) in SHAPES.iter().zip(PATTERNS.iter()) {
        if shape.in_files == InFiles::Ignored {
            continue;
        }

        let common_prefix = shape.in_files == InFiles::KeyWithCommonPrefix;
        for token in pattern.find_iter(text.as_bytes()) {
            if looks_random(token.as_bytes(), common_prefix) {
                found.push(token.range());
            }
        }
    }

    // Libraries that read private keys also name their first line, with no key after it.
    for PrivateKey { range, .. } in private_keys(text) {
        let start = &text.as_bytes()[range.start..range.end.min(range.start + 300)];
        if KEY_BODY.is_match(start) {
            found.push(range);
        }
    }

    found.sort_by_key(|key| key.start);
    found
}

/// Tells a real token from a placeholder, which can be all x. With a prefix as common as `sk-`, a
/// match can also be a class name such as `sk-fading-circle-child-12`.
fn looks_random(token: &[u8], common_prefix: bool) -> bool {
    let has_digit = token.iter().skip(4).any(u8::is_ascii_digit);
    let is_words = token
        .split(|c| b"-_".contains(c))
        .all(|word| word.len() < 12 && !word.iter().any(u8::is_ascii_uppercase));
    has_digit && !(common_prefix && is_words)
}

/// Returns where the secrets of any known shape are, in no particular order.
pub fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    let shaped = PATTERNS
        .iter()
        .flat_map(move |pattern| pattern.captures_iter(text.as_bytes()));
    // A pattern's count of bytes may end inside a character.
    shaped
        .filter_map(|found| found.get(1).or(found.get(0)))
        .map(|found| text.floor_char_boundary(found.start())..text.ceil_char_boundary(found.end()))
        .chain(private_keys(text).map(|key| key.range))
}

/// Returns whether an HTTP header of this name carries a credential.
pub fn is_credential_header(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    CREDENTIAL_HEADERS
        .split('|')
        .any(|header| header == name.trim_start_matches("proxy-"))
}

/// Returns where a secret may have begun that more text would complete. The caller must also hold
/// back the last word, which this does not look at.
pub fn incomplete_secret_start(text: &str) -> Option<usize> {
    let last_line = text.rfind('\n').map_or(0, |end| end + 1);
    let key_start = private_keys(text)
        .find(|key| !key.is_complete)
        .map(|key| key.range.start);
    let prefix_start = SECRET_PREFIX
        .find_at(text.as_bytes(), last_line)
        .map(|prefix| prefix.start());

    [key_start, prefix_start].into_iter().flatten().min()
}

/// A private key in PEM form.
struct PrivateKey {
    range: Range<usize>,
    /// False if the text ends before the key is seen to end.
    is_complete: bool,
}

/// Finds the private keys in `text`, in order.
fn private_keys(text: &str) -> impl Iterator<Item = PrivateKey> {
    let mut from = 0;
    std::iter::from_fn(move || {
        let begin = KEY_START.find_at(text.as_bytes(), from)?;
        let key = read_private_key(text, begin.range());
        from = key.range.end;
        Some(key)
    })
}

/// Finds the end of the key whose BEGIN line is at `begin`.
///
/// A key with no END line ends where its lines stop looking like a key's, so that a mere mention of
/// the first line hides nothing else. Lines may have a prefix, such as a time or a number.
fn read_private_key(text: &str, begin: Range<usize>) -> PrivateKey {
    let mut key = PrivateKey {
        range: begin.clone(),
        is_complete: false,
    };
    let mut line_start = begin.end;
    let mut other_lines = 0;

    for line in text[begin.end..].split_inclusive('\n') {
        if let Some(end) = KEY_END.find(line.as_bytes()) {
            key.range.end = line_start + end.end();
            key.is_complete = true;
            break;
        }

        if KEY_LINE.is_match(line.as_bytes()) {
            key.range.end = line_start + line.trim_end().len();
            other_lines = 0;
        } else if line.ends_with('\n') {
            other_lines += 1;
        }

        // A few such lines are normal: a key has headers, and a short last line.
        if other_lines > 4 {
            key.is_complete = true;
            break;
        }
        line_start += line.len();
    }

    key
}
