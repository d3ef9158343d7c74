//! Pictures and speech, from OpenAI's images and speech routes or a server that has the same.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use bytes::Bytes;
use reqwest::Method;
use serde_json::{Value, json};

use super::{Endpoint, LlmError, text_of};
use crate::limits;

impl Endpoint {
    /// `format` is `png`, `jpeg` or `webp`.
    pub async fn picture(
        &self,
        prompt: &str,
        format: &str,
        size: Option<&str>,
    ) -> Result<Bytes, LlmError> {
        let mut body = json!({"model": self.settings.name, "prompt": prompt, "n": 1, "size": size.unwrap_or("1024x1024")});
        // The gpt-image models always answer in base64, and refuse to be asked to.
        match self.settings.name.contains("gpt-image") {
            true => body["output_format"] = format.into(),
            false => body["response_format"] = "b64_json".into(),
        }

        let answer: Value = serde_json::from_slice(&self.made("images/generations", &body).await?)
            .unwrap_or_default();
        let bytes = BASE64_STANDARD
            .decode(text_of(&answer["data"][0]["b64_json"]))
            .ok()
            .filter(|bytes| imagesize::blob_size(bytes).is_ok());
        bytes
            .map(Into::into)
            .ok_or_else(|| LlmError::Malformed("it holds no picture in base64".into()))
    }

    pub async fn speech(
        &self,
        words: &str,
        format: &str,
        voice: Option<&str>,
    ) -> Result<Bytes, LlmError> {
        let body = json!({"model": self.settings.name, "input": words, "voice": voice.unwrap_or("alloy"), "response_format": format});
        let sound = Some(self.made("audio/speech", &body).await?)
            .filter(|sound| !sound.is_empty() && !sound.starts_with(b"{"));
        sound.ok_or_else(|| LlmError::Malformed("it holds no sound".into()))
    }

    async fn made(&self, path: &str, body: &Value) -> Result<Bytes, LlmError> {
        let mut response = self
            .send(
                self.request(Method::POST, path)
                    .json(body)
                    .timeout(limits::MODEL_SILENCE),
            )
            .await?;

        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|_| LlmError::Cut)? {
            bytes.extend(chunk);
            if bytes.len() > 2 * limits::REPLY_BYTES {
                return Err(LlmError::TooLong);
            }
        }

        Ok(bytes.into())
    }
}
