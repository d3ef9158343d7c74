//! Makes a replacement in a file's bytes, so that a file that is not UTF-8 keeps its encoding.
//!
//! The model is shown U+FFFD for each byte of such a file that is not UTF-8, and an edit is located
//! in that text.

use std::char::REPLACEMENT_CHARACTER;

use super::patch::Replacement;

const ONLY_ASCII: &str = "It is not UTF-8, so an edit can add only ASCII, and must keep all or \
                          none of the \u{fffd} in the text to find. Write other characters as \
                          escapes, such as &eacute; or \\u00e9, or write the whole file again";

/// Returns `bytes` with a replacement made, or what the model needs to know to try again.
pub fn apply(bytes: &[u8], replacement: &Replacement) -> Result<Vec<u8>, String> {
    let start = byte_offset(bytes, replacement.range.start);
    let end = byte_offset(bytes, replacement.range.end);

    let new = if str::from_utf8(bytes).is_ok() {
        replacement.text.clone().into_bytes()
    } else {
        restore_bytes(&bytes[start..end], &replacement.text).ok_or(ONLY_ASCII)?
    };

    Ok([&bytes[..start], &new, &bytes[end..]].concat())
}

/// Turns an offset in the text that is shown into one in the file's bytes.
fn byte_offset(bytes: &[u8], mut shown_offset: usize) -> usize {
    let mut offset = 0;

    for chunk in bytes.utf8_chunks() {
        let valid = chunk.valid().len();
        if shown_offset <= valid {
            break;
        }
        shown_offset -= valid + REPLACEMENT_CHARACTER.len_utf8();
        offset += valid + chunk.invalid().len();
    }

    offset + shown_offset
}

/// Returns `text` with each U+FFFD turned back into the bytes of `old` that it stands for. Returns
/// `None` if it is not certain which those are, or if `text` brings characters of its own that are
/// not ASCII.
fn restore_bytes(old: &[u8], text: &str) -> Option<Vec<u8>> {
    let shown = String::from_utf8_lossy(old);
    let mut unreadable = old
        .utf8_chunks()
        .map(|chunk| chunk.invalid())
        .filter(|invalid| !invalid.is_empty());

    let mut bytes = Vec::new();
    for character in text.chars() {
        if character == REPLACEMENT_CHARACTER {
            bytes.extend(unreadable.next()?);
        } else if character.is_ascii() || shown.contains(character) {
            bytes.extend(character.to_string().bytes());
        } else {
            return None;
        }
    }

    let keeps_only_some = text.contains(REPLACEMENT_CHARACTER) && unreadable.next().is_some();
    (!keeps_only_some).then_some(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agent::fixups::patch;

    const LATIN_1: &[u8] = b"caf\xe9\nprice: 3\nna\xefve \xa3\n";

    fn edit(bytes: &[u8], find: &str, replace: &str) -> Result<Vec<u8>, String> {
        let replacement = patch::locate(&String::from_utf8_lossy(bytes), find, replace)?;
        apply(bytes, &replacement)
    }

    #[test]
    fn bytes_that_are_not_utf_8_stay_around_an_edit_and_in_it() {
        assert_eq!(
            edit(LATIN_1, "price: 3", "price: 40").unwrap(),
            b"caf\xe9\nprice: 40\nna\xefve \xa3\n"
        );
        assert_eq!(
            edit(LATIN_1, "na\u{fffd}ve \u{fffd}", "Na\u{fffd}ve: \u{fffd}5").unwrap(),
            b"caf\xe9\nprice: 3\nNa\xefve: \xa35\n"
        );
        assert_eq!(
            edit(LATIN_1, "caf\u{fffd}", "caf&eacute;").unwrap(),
            b"caf&eacute;\nprice: 3\nna\xefve \xa3\n"
        );
    }

    #[test]
    fn an_edit_that_would_mix_encodings_or_guess_a_byte_is_refused() {
        for (find, replace) in [
            ("price: 3", "price: 3 €"),
            ("price: 3", "price: \u{fffd}3"),
            ("na\u{fffd}ve \u{fffd}", "\u{fffd}"),
        ] {
            assert_eq!(edit(LATIN_1, find, replace).unwrap_err(), ONLY_ASCII);
        }

        let utf_8 = edit("é \u{fffd} 3".as_bytes(), "3", "3 €");
        assert_eq!(utf_8.unwrap(), "é \u{fffd} 3 €".as_bytes());
    }
}
