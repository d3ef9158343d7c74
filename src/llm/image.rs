//! An image as a model is sent it.

use std::io::Cursor;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, ImageDecoder, ImageReader, ImageResult, Rgb, RgbImage};

/// Providers refuse much more than this, and scale down what they take.
const LONGEST_SIDE: u32 = 2000;
const MOST_BYTES: usize = 1 << 20;
const DECODED_BYTES: u64 = 256 << 20;

#[derive(Clone, Debug, PartialEq)]
pub struct Image {
    pub(super) media_type: String,
    pub(super) base64: String,
    pub(super) tokens: usize,
}

impl Image {
    pub fn new(media_type: &str, bytes: &[u8], width: u32, height: u32) -> Self {
        // Anthropic's rate, which is the dearest.
        let tokens = (u64::from(width) * u64::from(height) / 750).clamp(300, 4800) as usize;
        Self {
            media_type: media_type.to_owned(),
            base64: BASE64_STANDARD.encode(bytes),
            tokens,
        }
    }

    /// A large image becomes a smaller JPEG, which takes a while. One that cannot be decoded is left to the provider.
    pub fn fitted(media_type: &str, bytes: &[u8], width: u32, height: u32) -> Self {
        let large = width.max(height) > LONGEST_SIDE || bytes.len() > MOST_BYTES;
        large
            .then(|| Self::shrunk(bytes).ok())
            .flatten()
            .unwrap_or_else(|| Self::new(media_type, bytes, width, height))
    }

    fn shrunk(bytes: &[u8]) -> ImageResult<Self> {
        let mut decoder = ImageReader::new(Cursor::new(bytes))
            .with_guessed_format()?
            .into_decoder()?;
        let mut limits = image::Limits::default();
        limits.max_alloc = Some(DECODED_BYTES);
        limits.reserve(decoder.total_bytes())?;
        let orientation = decoder.orientation()?;
        let mut picture = DynamicImage::from_decoder(decoder)?;
        if picture.width().max(picture.height()) > LONGEST_SIDE {
            picture = picture.thumbnail(LONGEST_SIDE, LONGEST_SIDE);
        }

        picture.apply_orientation(orientation);
        let picture = picture.into_rgba8();
        let on_white = RgbImage::from_fn(picture.width(), picture.height(), |x, y| {
            let [red, green, blue, alpha] = picture.get_pixel(x, y).0.map(u32::from);
            Rgb([red, green, blue].map(|channel| (channel * alpha / 255 + 255 - alpha) as u8))
        });

        let mut jpeg = Vec::new();
        JpegEncoder::new_with_quality(&mut jpeg, 85).encode_image(&on_white)?;
        Ok(Self::new(
            "image/jpeg",
            &jpeg,
            on_white.width(),
            on_white.height(),
        ))
    }

    pub(super) fn url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.base64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_page_screenshot_is_scaled_down_and_what_is_clear_turns_white() {
        let mut png = Cursor::new(Vec::new());
        DynamicImage::new_rgba8(45, 9000)
            .write_to(&mut png, image::ImageFormat::Png)
            .unwrap();
        let sent = Image::fitted("image/png", png.get_ref(), 45, 9000);
        let seen = image::load_from_memory(&BASE64_STANDARD.decode(sent.base64).unwrap())
            .unwrap()
            .into_rgb8();
        assert_eq!(
            (&*sent.media_type, seen.dimensions(), seen.get_pixel(0, 0).0),
            ("image/jpeg", (10, 2000), [255; 3])
        );
    }
}
