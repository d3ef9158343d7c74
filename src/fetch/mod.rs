//! Outbound HTTP. What the operator set is trusted; any other URL goes through [`Reader`].

mod html;
mod reader;
mod rules;
mod search;

use std::time::Duration;

use bytes::Bytes;
pub use reader::Reader;
pub use search::search;

/// Trusts the system's roots.
pub fn client() -> reqwest::ClientBuilder {
    install_crypto();
    reqwest::Client::builder()
        .user_agent(concat!("appkiln/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(15))
}

/// Must precede the making of any HTTP client, also one inside a library.
#[allow(deprecated, reason = "ring has no post-quantum key exchange, but it builds with a C compiler alone")]
pub fn install_crypto() {
    // An error only says that it is installed already.
    let _ = rustls::crypto::ring::default_provider().install_default();
}

/// The whole body, or none if it is longer than `max`.
pub async fn body(mut response: reqwest::Response, max: usize) -> reqwest::Result<Option<Bytes>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > max {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Some(body.into()))
}
