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

use std::env;
use std::time::Duration;

use bytes::Bytes;
use reqwest::{NoProxy, Proxy};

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

/// The hosts that a proxy on another machine would take for its own.
const LOOPBACK_HOSTS: &str = "localhost,127.0.0.0/8,::1";

/// Starts an HTTP client that trusts the system's root certificates. It applies no address rules.
/// It uses the proxies that the environment names, but never to reach this machine.
pub fn client() -> reqwest::ClientBuilder {
    install_crypto();
    let mut builder = reqwest::Client::builder()
        .user_agent(concat!("appkiln/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT);

    let exceptions = proxy_variable("NO_PROXY").unwrap_or_default();
    let exceptions = NoProxy::from_string(&format!("{LOOPBACK_HOSTS},{exceptions}"));
    let proxies = [
        proxy_variable("HTTP_PROXY").map(Proxy::http),
        proxy_variable("HTTPS_PROXY").map(Proxy::https),
        proxy_variable("ALL_PROXY").map(Proxy::all),
    ];
    for proxy in proxies.into_iter().flatten().flatten() {
        builder = builder.proxy(proxy.no_proxy(exceptions.clone()));
    }

    builder
}

/// Reads a variable about proxies, which by custom may be spelled in either case.
fn proxy_variable(name: &str) -> Option<String> {
    env::var(name).or(env::var(name.to_lowercase())).ok()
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
