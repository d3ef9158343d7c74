//! Google's Vertex AI, which serves Gemini and Claude in their makers' formats, but at paths of its
//! own and to a service account.

use google_cloud_auth::credentials::service_account::Builder;
use reqwest::header::HeaderMap;
use serde::Deserialize;
use serde_json::Value;

use super::anthropic;
use crate::llm::LlmError;
use crate::llm::json::remove_field;
use crate::protocol::models::{Api, ModelSettings};

/// Vertex AI's name for [`anthropic::VERSION`].
const ANTHROPIC_VERSION: &str = "vertex-2023-10-16";

/// What we read of a service account's key file. Google's library reads the rest.
#[derive(Deserialize)]
pub struct ServiceAccount {
    #[serde(rename = "type")]
    kind: String,
    pub project_id: String,
}

impl ServiceAccount {
    /// Reads a key file, if it is a service account's.
    pub fn parse(key: &str) -> Option<Self> {
        let account: Self = serde_json::from_str(key).ok()?;
        (account.kind == "service_account").then_some(account)
    }
}

/// Returns an access token for a service account's key file. The key signs it here, so no request
/// is made, and no address in the file is ever called.
pub async fn token(key: &str) -> Result<String, LlmError> {
    // The library's own errors are left out, since they may quote the file.
    let unusable = || LlmError::Key("it is not a service account's JSON key file".to_owned());

    let file = serde_json::from_str(key).map_err(|_| unusable())?;
    let credentials = Builder::new(file)
        .build_access_token_credentials()
        .map_err(|_| unusable())?;
    let token = credentials.access_token().await.map_err(|_| unusable())?;

    Ok(token.token)
}

/// Turns the path and the body of a request to a maker's API into Vertex AI's.
pub fn adapt(
    settings: &ModelSettings,
    path: &str,
    body: &Value,
    headers: &mut HeaderMap,
) -> (String, Value) {
    let mut body = body.clone();
    if settings.api != Api::Anthropic {
        return (path.replacen("v1beta/", "publishers/google/", 1), body);
    }

    let version = headers.remove("anthropic-version");
    body["anthropic_version"] = match version.as_ref().and_then(|value| value.to_str().ok()) {
        None | Some(anthropic::VERSION) => ANTHROPIC_VERSION.into(),
        Some(later) => later.into(),
    };

    let method = if path.ends_with("count_tokens") {
        "count-tokens:rawPredict".to_owned()
    } else {
        remove_field(&mut body, "model");
        let name = settings.name.replace(['/', '?', '#'], "");
        if body["stream"] == true {
            format!("{name}:streamRawPredict")
        } else {
            format!("{name}:rawPredict")
        }
    };
    (format!("publishers/anthropic/models/{method}"), body)
}
