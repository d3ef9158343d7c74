//! The extra HTTP headers that are sent with a model's calls.

use std::collections::BTreeMap;

use reqwest::header::{HeaderName, HeaderValue};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Names the workspace that pays, for an Anthropic key that belongs to several.
pub const WORKSPACE_HEADER: &str = "anthropic-workspace-id";

const ACCOUNT_HEADERS: [&str; 4] = [
    WORKSPACE_HEADER,
    "openai-organization",
    "openai-project",
    "x-goog-user-project",
];
const TRANSPORT_HEADERS: [&str; 6] = [
    "host",
    "connection",
    "content-length",
    "content-type",
    "transfer-encoding",
    "accept-encoding",
];
const SECRET_WORDS: [&str; 6] = ["auth", "key", "token", "secret", "password", "cookie"];
const MAX_HEADERS: usize = 20;
const MAX_HEADER_BYTES: usize = 2000;

/// Header values by name. Names are in lower case, and everything is fit to be sent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "BTreeMap<String, String>")]
pub struct Headers(BTreeMap<String, String>);

/// Returns whether a header says which of a key's accounts pays. It belongs to that key alone.
pub fn is_account_header(name: &str) -> bool {
    ACCOUNT_HEADERS.contains(&name)
}

impl TryFrom<BTreeMap<String, String>> for Headers {
    type Error = String;

    fn try_from(given: BTreeMap<String, String>) -> Result<Self, String> {
        if given.len() > MAX_HEADERS {
            return Err(format!("there can be {MAX_HEADERS} headers at most"));
        }

        let mut headers = BTreeMap::new();
        for (name, value) in given {
            let (name, value) = (name.trim().to_lowercase(), value.trim());
            if name.len() + value.len() > MAX_HEADER_BYTES {
                return Err(format!(
                    "a header can have {MAX_HEADER_BYTES} bytes at most"
                ));
            }
            if HeaderName::try_from(&name).is_err() || TRANSPORT_HEADERS.contains(&name.as_str()) {
                return Err(format!("`{name}` is not a header that can be set"));
            }
            if value.is_empty() || !value.is_ascii() || HeaderValue::try_from(value).is_err() {
                return Err(format!("the header `{name}` needs one line of ASCII text"));
            }
            headers.insert(name, value.to_owned());
        }

        Ok(Self(headers))
    }
}

impl Headers {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns each name with its value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        let headers = self.0.iter();
        headers.map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// Returns these headers with `others`, which win where both have a name.
    pub fn merged(&self, others: &Self) -> Self {
        let mut headers = self.0.clone();
        headers.extend(others.0.clone());
        Self(headers)
    }

    /// Returns these headers without the one of a name.
    pub fn without(&self, name: &str) -> Self {
        let mut others = self.clone();
        others.0.remove(name);
        others
    }

    /// Returns the headers to send with a member's key, which has its own `account` headers.
    pub fn for_own_key(&self, account: &Self) -> Self {
        let mut shared = self.clone();
        shared.0.retain(|name, _| !is_account_header(name));
        shared.merged(account)
    }

    /// Returns the name of a header that seems to hold a credential.
    pub fn secret_name(&self) -> Option<&str> {
        self.iter()
            .map(|(name, _)| name)
            .find(|name| is_secret(name))
    }

    /// Returns the values that seem to be credentials.
    pub fn secret_values(&self) -> impl Iterator<Item = &str> {
        let secrets = self.iter().filter(|(name, _)| is_secret(name));
        secrets.map(|(_, value)| value)
    }

    /// Returns the headers as they may be shown, without the values of credentials.
    pub fn masked(&self) -> Self {
        let mut masked = self.clone();
        for (name, value) in &mut masked.0 {
            if is_secret(name) {
                *value = "[hidden]".to_owned();
            }
        }
        masked
    }
}

fn is_secret(name: &str) -> bool {
    SECRET_WORDS.iter().any(|word| name.contains(word))
}
