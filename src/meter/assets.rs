//! Pictures and sounds, which have a fixed price and a hold like any other call.

use bytes::Bytes;

use super::models::{KeyError, key_in};
use super::{Model, Models, Purpose, placed};
use crate::config::AssetMaker;
use crate::events::Writer;
use crate::llm::{Endpoint, LlmError};
use crate::protocol::ids::Micros;
use crate::protocol::log::Usage;
use crate::protocol::models::{Api, ModelSettings};
use crate::store::{CommitError, Effect};

/// Something that could be made.
pub struct Asset<'a> {
    maker: &'a AssetMaker,
    model: Model,
    format: &'static str,
    prompt: &'a str,
    pub cost: Micros,
}

const PICTURES: [&str; 3] = ["png", "jpeg", "webp"];
const SOUNDS: [&str; 5] = ["mp3", "wav", "opus", "aac", "flac"];

impl Models {
    /// The file's ending says what it is. The error is for the model that asked.
    pub fn asset<'a>(&'a self, path: &str, prompt: &'a str) -> Result<Asset<'a>, String> {
        let ending = path
            .rsplit('.')
            .next()
            .unwrap_or_default()
            .to_ascii_lowercase()
            .replace("jpg", "jpeg");

        let format = PICTURES
            .into_iter()
            .chain(SOUNDS)
            .find(|format| *format == ending);
        let format = format.ok_or(
            "the path must end in .png, .jpg or .webp for a picture, or in .mp3 or .wav for speech",
        )?;
        let assets = &self.config.assets;
        let picture = PICTURES.contains(&format);
        let maker = if picture {
            &assets.images
        } else {
            &assets.speech
        }
        .as_ref()
        .filter(|_| self.config.credits.enabled);
        let maker = maker.ok_or(format!(
            "this server makes no {}",
            if picture { "pictures" } else { "sounds" }
        ))?;
        let characters = prompt.chars().count();

        if !(1..=crate::limits::ASSET_PROMPT_CHARS).contains(&characters) {
            return Err(format!(
                "give from 1 to {} characters",
                crate::limits::ASSET_PROMPT_CHARS
            ));
        }

        let key = maker
            .api_key_env
            .as_deref()
            .map(key_in)
            .transpose()
            .map_err(|error: KeyError| error.to_string())?;

        let settings =
            ModelSettings::new(Api::OpenaiChat, maker.base_url.clone(), maker.name.clone());
        let model = Model {
            id: maker.name.clone(),
            endpoint: Endpoint {
                http: self.http.clone(),
                settings,
                key,
            },
            own_key: false,
            config: self.config.clone(),
        };

        let cost = if picture {
            Micros::of_usd(maker.price_usd)
        } else {
            Micros((maker.price_usd * characters as f64).ceil() as i64)
        };

        Ok(Asset {
            maker,
            model,
            format,
            prompt,
            cost,
        })
    }
}

impl Asset<'_> {
    /// Commit the effect, which settles the call, together with whatever came of it.
    pub async fn make(
        &self,
        log: &Writer,
        step: &str,
    ) -> Result<(Result<Bytes, LlmError>, Effect), CommitError> {
        let mut hold =
            self.model
                .hold_for(Some(step), Purpose::Work, 0, Some((self.cost, Micros(0))));
        hold.estimate.cost_micros = Some(self.cost);
        placed(|| log.hold(&hold), std::future::pending).await?;
        let made = match PICTURES.contains(&self.format) {
            true => {
                self.model
                    .endpoint
                    .picture(self.prompt, self.format, self.maker.size.as_deref())
                    .await
            }
            false => {
                self.model
                    .endpoint
                    .speech(self.prompt, self.format, self.maker.voice.as_deref())
                    .await
            }
        };

        let settlement = match &made {
            Ok(_) => Effect::Settle {
                call: hold.call,
                usage: Usage {
                    estimated: false,
                    ..hold.estimate
                },
            },
            Err(LlmError::Cut | LlmError::TooLong | LlmError::Malformed(_)) => Effect::Settle {
                call: hold.call,
                usage: hold.estimate,
            },
            Err(_) => Effect::Release(hold.call),
        };

        Ok((made, settlement))
    }
}
