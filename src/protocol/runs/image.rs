//! Images that come with a message.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use imagesize::ImageType;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::limits;
use crate::protocol::ids::Digest;

/// A PNG, JPEG or WebP image, in base64 or as a `data:` URL; alone, or with a file name.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(
    untagged,
    expecting = "an image in base64 or as a data: URL, or an object with that as its `data`"
)]
pub enum NewImage {
    Bare(String),
    Named { name: Option<String>, data: String },
}

/// An image that was attached to a message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Attachment {
    /// The image's address in the app. The image becomes a file of the project once the code refers
    /// to this address.
    pub path: String,
    pub hash: Digest,
    pub media_type: String,
    pub width: u32,
    pub height: u32,
}

/// Why an image is refused. Each message is written to follow the image's name.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ImageError {
    #[error("is larger than {} MiB", limits::IMAGE_BYTES >> 20)]
    TooLarge,
    #[error("is not in base64, nor a data: URL")]
    Encoding,
    #[error("is no PNG, JPEG or WebP image, whatever its name says")]
    Kind,
}

impl NewImage {
    /// Encodes an image file for a request.
    pub fn from_bytes(name: &str, bytes: &[u8]) -> Self {
        Self::Named {
            name: Some(name.to_owned()),
            data: BASE64_STANDARD.encode(bytes),
        }
    }

    /// Decodes and checks the image. Returns its description and its bytes.
    pub fn decode(&self) -> Result<(Attachment, Vec<u8>), ImageError> {
        let (name, data) = match self {
            Self::Bare(data) => (None, data),
            Self::Named { name, data } => (name.as_deref(), data),
        };
        let bytes = decode_base64(data).ok_or(ImageError::Encoding)?;

        Ok((
            Attachment::from_bytes(name.unwrap_or_default(), &bytes)?,
            bytes,
        ))
    }
}

impl Attachment {
    /// Checks and describes an image. Its type is read from the bytes, whatever the name says.
    pub fn from_bytes(name: &str, bytes: &[u8]) -> Result<Self, ImageError> {
        if bytes.len() > limits::IMAGE_BYTES {
            return Err(ImageError::TooLarge);
        }

        let kind = match imagesize::image_type(bytes) {
            Ok(ImageType::Png) => "png",
            Ok(ImageType::Jpeg) => "jpeg",
            Ok(ImageType::Webp) => "webp",
            _ => return Err(ImageError::Kind),
        };

        let size = imagesize::blob_size(bytes).map_err(|_| ImageError::Kind)?;
        if size.width == 0 || size.height == 0 {
            return Err(ImageError::Kind);
        }

        let hash = Digest::of(bytes);
        let prefix = file_name_prefix(name);

        Ok(Self {
            path: format!("/attachments/{prefix}{}.{kind}", &hash.as_str()[..8]),
            hash,
            media_type: format!("image/{kind}"),
            width: size.width as u32,
            height: size.height as u32,
        })
    }
}

/// Decodes base64, or a `data:` URL that holds it.
pub(super) fn decode_base64(data: &str) -> Option<Vec<u8>> {
    let data_url = data
        .strip_prefix("data:")
        .and_then(|url| url.split_once(";base64,"));
    let data = match data_url {
        Some((_media_type, encoded)) => encoded,
        None => data,
    };

    // The `base64` command wraps its lines.
    let data: Vec<_> = data
        .bytes()
        .filter(|byte| !byte.is_ascii_whitespace())
        .collect();
    BASE64_STANDARD.decode(data).ok()
}

/// Returns the first three words of a file's name in lower case, each followed by a hyphen.
fn file_name_prefix(name: &str) -> String {
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    stem.to_ascii_lowercase()
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| (1..=20).contains(&word.len()))
        .take(3)
        .map(|word| format!("{word}-"))
        .collect()
}
