//! Reads a page that a user or a model names, under the address rules and within limits of size and
//! time.

use std::error::Error;

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::header::{ACCEPT, CONTENT_TYPE, LOCATION};
use reqwest::redirect::Policy;
use reqwest::{Client, Response};
use url::Url;

use super::html;
use super::rules::{self, ForbiddenUrl, UrlPermission};
use crate::limits;
use crate::protocol::text::{root_cause, single_line};

/// Fetches untrusted URLs.
pub struct PageReader {
    /// The client that connects only to public addresses.
    guarded: Client,
    /// The client for the hosts in `allow`.
    exempt: Client,
    allow: Vec<String>,
}

/// Why a page cannot be read. Each message is written to follow the page's address.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error(transparent)]
    Forbidden(#[from] ForbiddenUrl),
    #[error("it did not answer within {} seconds", limits::FETCH_TIMEOUT.as_secs())]
    Timeout,
    #[error("it redirects more than {} times", limits::FETCH_REDIRECTS)]
    TooManyRedirects,
    #[error("it answered HTTP {0}")]
    Status(u16),
    #[error("it is no text, but {0}")]
    NotText(String),
    #[error("it cannot be reached ({0})")]
    Unreachable(String),
}

/// A DNS resolver that refuses names with a non-public address. The addresses that it checks are
/// the ones that are connected to, so a name cannot change its answer in between.
struct PublicOnlyResolver;

impl Resolve for PublicOnlyResolver {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let addresses: Vec<_> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            if addresses
                .iter()
                .any(|address| !rules::is_public(address.ip()))
            {
                return Err(ForbiddenUrl::Address.into());
            }

            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}

impl PageReader {
    /// Creates a reader. `allow` lists the hosts that are exempt from the address rules.
    pub fn new(allow: Vec<String>) -> reqwest::Result<Self> {
        // A proxy would resolve names where the address rules cannot see them.
        let client = || super::client().no_proxy().redirect(Policy::none());
        Ok(Self {
            guarded: client().dns_resolver(PublicOnlyResolver).build()?,
            exempt: client().build()?,
            allow,
        })
    }

    /// Fetches a page, and returns its text.
    pub async fn read(&self, url: Url) -> Result<String, ReadError> {
        let read = async { read_text(self.get(url).await?).await };
        tokio::time::timeout(limits::FETCH_TIMEOUT, read)
            .await
            .map_err(|_| ReadError::Timeout)?
    }

    /// Sends a GET request and follows its redirects, checking each address against the rules.
    async fn get(&self, mut url: Url) -> Result<Response, ReadError> {
        for _ in 0..=limits::FETCH_REDIRECTS {
            let client = if rules::check_url(&url, &self.allow)? == UrlPermission::Allowed {
                &self.exempt
            } else {
                &self.guarded
            };
            let response = client
                .get(url.clone())
                .header(ACCEPT, "text/markdown, text/html;q=0.9, */*;q=0.5")
                .send()
                .await?;

            let status = response.status();
            if status.is_success() {
                return Ok(response);
            }

            let location = response
                .headers()
                .get(LOCATION)
                .and_then(|location| url.join(location.to_str().ok()?).ok());
            match location {
                Some(next) if status.is_redirection() => url = next,
                _ => return Err(ReadError::Status(status.as_u16())),
            }
        }
        Err(ReadError::TooManyRedirects)
    }
}

/// Decodes the start of a response's body, and converts it to plain text if it is HTML.
async fn read_text(mut response: Response) -> Result<String, ReadError> {
    let content_type = response
        .headers()
        .get(CONTENT_TYPE)
        .and_then(|value| value.to_str().ok())
        .unwrap_or("text/plain")
        .to_lowercase();
    let (media_type, charset) = content_type
        .split_once("charset=")
        .unwrap_or((&content_type, "utf-8"));
    let is_text = media_type.starts_with("text/")
        || ["json", "/xml", "+xml", "javascript"]
            .iter()
            .any(|part| media_type.contains(part));
    if !is_text {
        return Err(ReadError::NotText(single_line(media_type, 100)));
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
    let text = if media_type.contains("html") {
        html::to_text(&text, response.url())
    } else {
        text.into_owned()
    };

    if bytes.len() > limits::FETCH_BYTES {
        let mebibytes = limits::FETCH_BYTES >> 20;
        return Ok(format!(
            "[Only the first {mebibytes} MiB were read.]\n{text}"
        ));
    }
    Ok(text)
}

impl From<reqwest::Error> for ReadError {
    fn from(error: reqwest::Error) -> Self {
        let mut causes = std::iter::successors(error.source(), |&cause| cause.source());
        if causes.any(|cause| cause.is::<ForbiddenUrl>()) {
            ForbiddenUrl::Address.into()
        } else {
            Self::Unreachable(root_cause(&error.without_url()))
        }
    }
}
