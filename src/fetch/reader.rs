//! Reads a page that a user or a model names, under the address rules and within bounds.

use std::error::Error;

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::header::{ACCEPT, CONTENT_TYPE, LOCATION};
use reqwest::redirect::Policy;
use reqwest::{Client, Response};
use url::Url;

use super::html;
use super::rules::{self, Forbidden, Passage};
use crate::limits;
use crate::protocol::text::root_cause;

pub struct Reader {
    guarded: Client,
    exempt: Client,
    allow: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error(transparent)]
    Forbidden(#[from] Forbidden),
    #[error("it did not answer within {} seconds", limits::FETCH_TIME.as_secs())]
    Slow,
    #[error("it redirects more than {} times", limits::FETCH_REDIRECTS)]
    Redirects,
    #[error("it answered HTTP {0}")]
    Status(u16),
    #[error("it is no text, but {0}")]
    NotText(String),
    #[error("it cannot be reached ({0})")]
    Unreachable(String),
}

/// The addresses that are judged are those that are connected to, so a name cannot change its answer in between.
struct PublicOnly;

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let addresses: Vec<_> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            if addresses
                .iter()
                .any(|address| !rules::is_public(address.ip()))
            {
                return Err(Forbidden::Address.into());
            }

            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}

impl Reader {
    pub fn new(allow: Vec<String>) -> reqwest::Result<Self> {
        // A proxy would resolve names out of the rules' sight.
        let client = || super::client().no_proxy().redirect(Policy::none());
        Ok(Self {
            guarded: client().dns_resolver(PublicOnly).build()?,
            exempt: client().build()?,
            allow,
        })
    }

    /// The page as text.
    pub async fn read(&self, url: Url) -> Result<String, ReadError> {
        let read = async { text(self.get(url).await?).await };
        tokio::time::timeout(limits::FETCH_TIME, read)
            .await
            .map_err(|_| ReadError::Slow)?
    }

    async fn get(&self, mut url: Url) -> Result<Response, ReadError> {
        for _ in 0..=limits::FETCH_REDIRECTS {
            let client = if rules::judge(&url, &self.allow)? == Passage::Allowed {
                &self.exempt
            } else {
                &self.guarded
            };
            let response = client
                .get(url.clone())
                .header(ACCEPT, "text/markdown, text/html;q=0.9, */*;q=0.5")
                .send()
                .await?;
            let next = response
                .headers()
                .get(LOCATION)
                .and_then(|location| url.join(location.to_str().ok()?).ok());
            match next.filter(|_| response.status().is_redirection()) {
                Some(next) => url = next,
                None if response.status().is_success() => return Ok(response),
                None => return Err(ReadError::Status(response.status().as_u16())),
            }
        }
        Err(ReadError::Redirects)
    }
}

async fn text(mut response: Response) -> Result<String, ReadError> {
    let kind = response
        .headers()
        .get(CONTENT_TYPE)
        .and_then(|kind| kind.to_str().ok())
        .unwrap_or("text/plain")
        .to_lowercase();
    let (kind, charset) = kind.split_once("charset=").unwrap_or((&kind, "utf-8"));
    if !kind.starts_with("text/")
        && !["json", "/xml", "+xml", "javascript"]
            .iter()
            .any(|word| kind.contains(word))
    {
        return Err(ReadError::NotText(crate::protocol::text::title(kind, 100)));
    }

    let mut bytes = Vec::new();
    while bytes.len() <= limits::FETCH_BYTES
        && let Some(chunk) = response.chunk().await?
    {
        bytes.extend_from_slice(&chunk);
    }

    let encoding = encoding_rs::Encoding::for_label(charset.trim_matches('"').as_bytes())
        .unwrap_or(encoding_rs::UTF_8);
    let (text, ..) = encoding.decode(&bytes[..bytes.len().min(limits::FETCH_BYTES)]);
    let text = if kind.contains("html") {
        html::text(&text, response.url())
    } else {
        text.into_owned()
    };

    Ok(if bytes.len() > limits::FETCH_BYTES {
        format!(
            "[Only the first {} MiB were read.]\n{text}",
            limits::FETCH_BYTES >> 20
        )
    } else {
        text
    })
}

impl From<reqwest::Error> for ReadError {
    fn from(error: reqwest::Error) -> Self {
        let mut causes = std::iter::successors(error.source(), |&cause| cause.source());
        if causes.any(|cause| cause.is::<Forbidden>()) {
            Forbidden::Address.into()
        } else {
            Self::Unreachable(root_cause(&error.without_url()))
        }
    }
}
