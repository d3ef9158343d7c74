//! Outbound HTTP. What the operator set is trusted; any other URL goes through [`Reader`].

#[cfg(feature = "server")]
mod dns;
#[cfg(feature = "server")]
mod html;
#[cfg(feature = "server")]
mod reader;
mod rules;
#[cfg(feature = "server")]
mod search;
#[cfg(feature = "server")]
mod verbatim;

use std::time::Duration;

use bytes::Bytes;

#[cfg(feature = "server")]
pub use dns::txt_records;
#[cfg(feature = "server")]
pub use reader::Reader;
pub use rules::{Forbidden, Passage, is_public, judge};
#[cfg(feature = "server")]
pub use search::search;
#[cfg(feature = "server")]
pub use verbatim::{Verbatim, verbatim};

const CONNECT_TIME: Duration = Duration::from_secs(15);

/// Trusts the system's roots.
pub fn client() -> reqwest::ClientBuilder {
    install_crypto();
    reqwest::Client::builder()
        .user_agent(concat!("appkiln/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIME)
}

/// Must precede the making of any HTTP client, also one inside a library.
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
