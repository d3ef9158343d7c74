//! Keeps text from being saved as a picture, a font or a sound. A model cannot write one, and would destroy the real file by trying.

use super::act::Done;
use super::{Halt, Work};
use crate::protocol::projects::ProjectPath;

const BINARY_EXTENSIONS: [&str; 27] = [
    "png", "jpg", "jpeg", "gif", "webp", "avif", "ico", "bmp", "tiff", "heic", "woff", "woff2",
    "ttf", "otf", "eot", "mp3", "wav", "ogg", "opus", "aac", "flac", "mp4", "webm", "mov", "wasm",
    "glb", "zip",
];

impl Work<'_> {
    /// The refusal for bytes from a model, a command or a builder that cannot be what the file is.
    pub(super) async fn refuse_text_as_binary(
        &self,
        path: &ProjectPath,
        bytes: &[u8],
    ) -> Result<Option<Done>, Halt> {
        let Some(text) = str::from_utf8(bytes)
            .ok()
            .filter(|text| !text.contains('\0'))
        else {
            return Ok(None);
        };

        let old = self.agent.files.read(&self.draft, path.as_str()).await?;

        let fits = match path.extension().to_lowercase().as_str() {
            "svg" => text.contains("<svg") && !text.starts_with("data:"),
            "pdf" => text.starts_with("%PDF") && old.is_none(),
            extension if BINARY_EXTENSIONS.contains(&extension) => false,
            _ => old
                .as_deref()
                .is_none_or(|old| !encoding_rs::UTF_8.decode(old).0.contains('\0')),
        };
        if fits {
            return Ok(None);
        }

        let outcome = if old.is_some() {
            "The file is unchanged, and can be used as it is"
        } else {
            "Nothing was saved"
        };

        let why = format!(
            "Neither text nor a data URL can be saved as this kind of file. {outcome}. To draw a picture, write an SVG file"
        );
        Ok(Some(Done::refused("binary_file", Some(path.as_str()), why)))
    }
}
