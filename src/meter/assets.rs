//! Generates images and speech. They have a fixed price, and a hold like any other call.

use std::future;

use bytes::Bytes;

use super::holds::place_when_unblocked;
use super::models::key_from_env;
use super::{CallPurpose, Model, Models};
use crate::config::AssetModel;
use crate::events::Writer;
use crate::limits;
use crate::llm::LlmError;
use crate::protocol::ids::Micros;
use crate::protocol::log::Usage;
use crate::protocol::models::{Api, ModelSettings};
use crate::store::{CommitError, Effect};

/// An image or a recording that has been priced, and can be generated.
pub struct Asset<'a> {
    settings: &'a AssetModel,
    model: Model,
    kind: AssetKind,
    format: &'static str,
    prompt: &'a str,
    pub cost: Micros,
}

#[derive(Clone, Copy)]
enum AssetKind {
    Image,
    Speech,
}

impl Models {
    /// Checks and prices a request for an asset, whose kind is told by the extension of `path`. An
    /// error is meant for the model that asked.
    pub fn quote_asset<'a>(&'a self, path: &str, prompt: &'a str) -> Result<Asset<'a>, String> {
        let (kind, format) = kind_and_format(path).ok_or(
            "the path must end in .png, .jpg or .webp for a picture, or in .mp3 or .wav for speech",
        )?;
        let settings = self.asset_settings(kind)?;

        let characters = prompt.chars().count();
        let max = limits::ASSET_PROMPT_CHARS;
        if !(1..=max).contains(&characters) {
            return Err(format!("give from 1 to {max} characters"));
        }

        let cost = match kind {
            AssetKind::Image => Micros::from_usd(settings.price_usd),
            // Dollars for each million characters are micro-dollars for each one.
            AssetKind::Speech => Micros((settings.price_usd * characters as f64).ceil() as i64),
        };

        Ok(Asset {
            settings,
            model: self.asset_model(settings)?,
            kind,
            format,
            prompt,
            cost,
        })
    }

    fn asset_settings(&self, kind: AssetKind) -> Result<&AssetModel, String> {
        let (settings, plural) = match kind {
            AssetKind::Image => (&self.config.assets.images, "pictures"),
            AssetKind::Speech => (&self.config.assets.speech, "sounds"),
        };

        match settings {
            Some(settings) if self.config.credits.enabled => Ok(settings),
            _ => Err(format!("this server makes no {plural}")),
        }
    }

    fn asset_model(&self, settings: &AssetModel) -> Result<Model, String> {
        let key = match &settings.api_key_env {
            Some(variable) => Some(key_from_env(variable).map_err(|error| error.to_string())?),
            None => None,
        };
        let name = settings.name.clone();
        let settings = ModelSettings::new(Api::OpenaiChat, settings.base_url.clone(), name.clone());

        Ok(Model {
            id: name,
            endpoint: self.endpoint(settings, key),
            has_own_key: false,
            config: self.config.clone(),
        })
    }
}

impl Asset<'_> {
    /// Places a hold and generates the asset. Returns the result, and the effect that settles the
    /// hold. Commit that together with whatever came of the result.
    pub async fn generate(
        &self,
        log: &Writer,
        step: &str,
    ) -> Result<(Result<Bytes, LlmError>, Effect), CommitError> {
        let price = Some((self.cost, Micros(0)));
        let mut hold = self.model.new_hold(Some(step), CallPurpose::Work, 0, price);
        hold.estimate.cost_micros = Some(self.cost);
        place_when_unblocked(|| log.place_hold(&hold), future::pending).await?;

        let result = self.call_provider().await;
        let settlement = match &result {
            Ok(_) => Effect::Settle {
                call: hold.call,
                usage: Usage {
                    estimated: false,
                    ..hold.estimate
                },
            },
            // The provider accepted the request, and so probably bills it.
            Err(LlmError::Interrupted | LlmError::TooLong | LlmError::Malformed(_)) => {
                Effect::Settle {
                    call: hold.call,
                    usage: hold.estimate,
                }
            }
            Err(_) => Effect::Release(hold.call),
        };

        Ok((result, settlement))
    }

    async fn call_provider(&self) -> Result<Bytes, LlmError> {
        let endpoint = &self.model.endpoint;
        match self.kind {
            AssetKind::Image => {
                let size = self.settings.size.as_deref();
                endpoint
                    .generate_image(self.prompt, self.format, size)
                    .await
            }
            AssetKind::Speech => {
                let voice = self.settings.voice.as_deref();
                endpoint
                    .generate_speech(self.prompt, self.format, voice)
                    .await
            }
        }
    }
}

/// Returns what a file's extension stands for, with the provider's name for that format.
fn kind_and_format(path: &str) -> Option<(AssetKind, &'static str)> {
    let extension = path.rsplit('.').next()?.to_ascii_lowercase();
    match extension.as_str() {
        "png" => Some((AssetKind::Image, "png")),
        "jpg" | "jpeg" => Some((AssetKind::Image, "jpeg")),
        "webp" => Some((AssetKind::Image, "webp")),
        "mp3" => Some((AssetKind::Speech, "mp3")),
        "wav" => Some((AssetKind::Speech, "wav")),
        "opus" => Some((AssetKind::Speech, "opus")),
        "aac" => Some((AssetKind::Speech, "aac")),
        "flac" => Some((AssetKind::Speech, "flac")),
        _ => None,
    }
}
