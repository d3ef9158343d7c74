//! Outbound HTTP. An address that the operator set is trusted. Any other must pass the address
//! rules, which [`PageReader`] applies.

#[cfg(feature = "server")]
mod dns;
#[cfg(feature = "server")]
mod html;
#[cfg(feature = "server")]
mod proxy_client;
#[cfg(feature = "server")]
mod reader;
mod rules;
#[cfg(feature = "server")]
mod search;

use std::time::Duration;

use bytes::Bytes;

#[cfg(feature = "server")]
pub use dns::txt_records;
#[cfg(feature = "server")]
pub use proxy_client::{ProxyClient, proxy_client};
#[cfg(feature = "server")]
pub use reader::PageReader;
pub use rules::{ForbiddenUrl, UrlPermission, check_url, is_public};
#[cfg(feature = "server")]
pub use search::search;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// Starts an HTTP client that trusts the system's root certificates. It applies no address rules.
pub fn client() -> reqwest::ClientBuilder {
    install_crypto();
    reqwest::Client::builder()
        .user_agent(concat!("appkiln/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
}

/// Installs the TLS provider. This must be called before any HTTP client is made, including one
/// inside a library.
pub fn install_crypto() {
    // An error only says that it is installed already.
    let _ = crypto().install_default();
}

#[allow(
    deprecated,
    reason = "ring has no post-quantum key exchange, but it builds with a C compiler alone"
)]
fn crypto() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// Reads a response's whole body. Returns `None` if it is longer than `max` bytes.
pub async fn read_body(
    mut response: reqwest::Response,
    max: usize,
) -> reqwest::Result<Option<Bytes>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > max {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }

    Ok(Some(body.into()))
}
