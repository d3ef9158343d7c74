//! Generates images and speech, with OpenAI's routes for those or a server that has the same.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use bytes::Bytes;
use reqwest::Method;
use serde_json::{Value, json};

use super::json::text_of;
use super::{Endpoint, LlmError};
use crate::limits;

impl Endpoint {
    /// Generates an image. `format` is `png`, `jpeg` or `webp`.
    pub async fn generate_image(
        &self,
        prompt: &str,
        format: &str,
        size: Option<&str>,
    ) -> Result<Bytes, LlmError> {
        let mut request = json!({
            "model": self.settings.name,
            "prompt": prompt,
            "n": 1,
            "size": size.unwrap_or("1024x1024"),
        });
        // The gpt-image models always answer in base64, and refuse to be asked to.
        if self.settings.name.contains("gpt-image") {
            request["output_format"] = format.into();
        } else {
            request["response_format"] = "b64_json".into();
        }

        let body = self.post("images/generations", &request).await?;
        let response: Value = serde_json::from_slice(&body).unwrap_or_default();
        match BASE64_STANDARD.decode(text_of(&response["data"][0]["b64_json"])) {
            Ok(image) if imagesize::blob_size(&image).is_ok() => Ok(image.into()),
            _ => Err(LlmError::Malformed("it holds no picture in base64".into())),
        }
    }

    /// Generates a recording of a text. `format` is an audio format, such as `mp3`.
    pub async fn generate_speech(
        &self,
        text: &str,
        format: &str,
        voice: Option<&str>,
    ) -> Result<Bytes, LlmError> {
        let request = json!({
            "model": self.settings.name,
            "input": text,
            "voice": voice.unwrap_or("alloy"),
            "response_format": format,
        });

        let audio = self.post("audio/speech", &request).await?;
        if audio.is_empty() || audio.starts_with(b"{") {
            return Err(LlmError::Malformed("it holds no sound".into()));
        }
        Ok(audio)
    }

    /// Posts JSON, and returns the whole body of the response.
    async fn post(&self, path: &str, json: &Value) -> Result<Bytes, LlmError> {
        let request = self
            .request(Method::POST, path)
            .await?
            .json(json)
            .timeout(limits::MODEL_START_TIMEOUT);
        let mut response = self.send(request).await?;

        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|_| LlmError::Interrupted)? {
            body.extend_from_slice(&chunk);
            if body.len() > 2 * limits::REPLY_BYTES {
                return Err(LlmError::TooLong);
            }
        }

        Ok(body.into())
    }
}
