//! Prepares an image for a request to a model.

use std::io::Cursor;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, ImageDecoder, ImageReader, ImageResult, Rgb, RgbImage, RgbaImage};

/// Providers refuse images much larger than these two limits, and scale down those that they take.
const MAX_SIDE: u32 = 2000;
const MAX_BYTES: usize = 1 << 20;
/// The most memory that decoding one image may take.
const MAX_DECODED_BYTES: u64 = 256 << 20;
const JPEG_QUALITY: u8 = 85;
/// Anthropic's rate, which is the most expensive.
const PIXELS_PER_TOKEN: u64 = 750;

/// An image as it is sent to a model.
#[derive(Clone, Debug, PartialEq)]
pub struct Image {
    pub(super) media_type: String,
    pub(super) base64: String,
    /// An estimate of what it costs.
    pub(super) tokens: usize,
}

impl Image {
    /// Wraps an encoded image as it is.
    pub fn new(media_type: &str, bytes: &[u8], width: u32, height: u32) -> Self {
        let pixels = u64::from(width) * u64::from(height);
        Self {
            media_type: media_type.to_owned(),
            base64: BASE64_STANDARD.encode(bytes),
            tokens: (pixels / PIXELS_PER_TOKEN).clamp(300, 4800) as usize,
        }
    }

    /// Works like [`Self::new`], but turns a large image into a smaller JPEG, which takes a while.
    /// One that cannot be decoded is left for the provider to judge.
    pub fn within_limits(media_type: &str, bytes: &[u8], width: u32, height: u32) -> Self {
        let is_large = width.max(height) > MAX_SIDE || bytes.len() > MAX_BYTES;
        if is_large && let Ok(smaller) = Self::shrink(bytes) {
            return smaller;
        }

        Self::new(media_type, bytes, width, height)
    }

    pub(super) fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.base64)
    }

    fn shrink(bytes: &[u8]) -> ImageResult<Self> {
        let reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?;
        let mut decoder = reader.into_decoder()?;

        let mut limits = image::Limits::default();
        limits.max_alloc = Some(MAX_DECODED_BYTES);
        limits.reserve(decoder.total_bytes())?;

        let orientation = decoder.orientation()?;
        let mut decoded = DynamicImage::from_decoder(decoder)?;
        if decoded.width().max(decoded.height()) > MAX_SIDE {
            decoded = decoded.thumbnail(MAX_SIDE, MAX_SIDE);
        }
        decoded.apply_orientation(orientation);

        let opaque = on_white(&decoded.into_rgba8());
        let mut jpeg = Vec::new();
        JpegEncoder::new_with_quality(&mut jpeg, JPEG_QUALITY).encode_image(&opaque)?;

        let (width, height) = opaque.dimensions();
        Ok(Self::new("image/jpeg", &jpeg, width, height))
    }
}

/// Lays an image over a white background, since a JPEG has no transparency.
fn on_white(image: &RgbaImage) -> RgbImage {
    RgbImage::from_fn(image.width(), image.height(), |x, y| {
        let [red, green, blue, alpha] = image.get_pixel(x, y).0.map(u32::from);
        Rgb([red, green, blue].map(|channel| (channel * alpha / 255 + 255 - alpha) as u8))
    })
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

        let sent = Image::within_limits("image/png", png.get_ref(), 45, 9000);
        assert_eq!(sent.media_type, "image/jpeg");

        let jpeg = BASE64_STANDARD.decode(sent.base64).unwrap();
        let decoded = image::load_from_memory(&jpeg).unwrap().into_rgb8();
        assert_eq!(decoded.dimensions(), (10, 2000));
        assert_eq!(decoded.get_pixel(0, 0).0, [255; 3]);
    }
}
