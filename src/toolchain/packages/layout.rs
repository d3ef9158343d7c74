//! Writes a file again in the layout that it had: its indentation, line ends and byte order mark.

use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};

use super::manifest::Manifest;

const BYTE_ORDER_MARK: char = '\u{feff}';

/// Returns a manifest as JSON, laid out as the file `original` is.
pub fn json_like(original: &str, manifest: &Manifest) -> String {
    let mut bytes = Vec::new();
    let formatter = PrettyFormatter::with_indent(indentation(original).as_bytes());
    manifest
        .serialize(&mut Serializer::with_formatter(&mut bytes, formatter))
        .expect("JSON values can be written to memory");

    let mut text = String::from_utf8_lossy(&bytes).into_owned();
    // A file on one line has no layout to keep.
    if original.ends_with('\n') || !original.contains('\n') {
        text.push('\n');
    }
    text_like(original, &text)
}

/// Returns `text` with the line ends and the byte order mark of `original`.
pub fn text_like(original: &str, text: &str) -> String {
    let mut text = plain(text);
    if original.contains("\r\n") {
        text = text.replace('\n', "\r\n");
    }
    if original.starts_with(BYTE_ORDER_MARK) {
        text.insert(0, BYTE_ORDER_MARK);
    }
    text
}

/// Returns `text` with Unix line ends and no byte order mark.
pub fn plain(text: &str) -> String {
    text.trim_start_matches(BYTE_ORDER_MARK)
        .replace("\r\n", "\n")
}

/// Returns the white space before the first indented key, or two spaces if there is none.
fn indentation(json: &str) -> &str {
    for line in json.lines() {
        let key = line.trim_start_matches([' ', '\t']);
        if key.starts_with('"') && key.len() < line.len() {
            return &line[..line.len() - key.len()];
        }
    }
    "  "
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::toolchain::packages::manifest;

    #[test]
    fn an_unchanged_manifest_is_written_byte_for_byte() {
        for original in [
            "{\n  \"b\": {\n    \"a\": \"1\"\n  }\n}\n",
            "{\n    \"b\": {\n        \"a\": \"é\"\n    }\n}",
            "\u{feff}{\r\n\t\"b\": {\r\n\t\t\"a\": \"\\n\"\r\n\t}\r\n}\r\n",
        ] {
            let manifest = manifest::parse(original.as_bytes()).unwrap();
            assert_eq!(json_like(original, &manifest), original);
        }
    }
}
