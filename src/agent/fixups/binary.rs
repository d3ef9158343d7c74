//! Notices text that is being saved as a picture, a font or a sound. A model cannot write one, and
//! would destroy the real file by trying.

use crate::protocol::projects::ProjectPath;

const BINARY_EXTENSIONS: [&str; 27] = [
    "png", "jpg", "jpeg", "gif", "webp", "avif", "ico", "bmp", "tiff", "heic", "woff", "woff2",
    "ttf", "otf", "eot", "mp3", "wav", "ogg", "opus", "aac", "flac", "mp4", "webm", "mov", "wasm",
    "glb", "zip",
];

/// Returns `bytes` as text, unless they are binary.
pub fn as_text(bytes: &[u8]) -> Option<&str> {
    let text = str::from_utf8(bytes).ok()?;
    if text.contains('\0') {
        None
    } else {
        Some(text)
    }
}

/// Returns whether `text` can be the content of the file at `path`, which now holds `old`.
pub fn can_hold_text(path: &ProjectPath, text: &str, old: Option<&[u8]>) -> bool {
    match path.extension().to_lowercase().as_str() {
        "svg" => text.contains("<svg") && !text.starts_with("data:"),
        "pdf" => text.starts_with("%PDF") && old.is_none(),
        extension if BINARY_EXTENSIONS.contains(&extension) => false,
        _ => !old.is_some_and(is_binary),
    }
}

/// Decodes before it looks for a NUL, so that UTF-16 with a byte order mark counts as text.
fn is_binary(bytes: &[u8]) -> bool {
    let (text, _, _) = encoding_rs::UTF_8.decode(bytes);
    text.contains('\0')
}
