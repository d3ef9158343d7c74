//! Outbound HTTP. What the operator set is trusted; any other URL goes through [`Reader`].

mod html;
mod reader;
mod rules;
mod search;

use std::time::Duration;

use bytes::Bytes;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
pub use reader::Reader;
pub use search::search;

const CONNECT_TIME: Duration = Duration::from_secs(15);

/// Trusts the system's roots.
pub fn client() -> reqwest::ClientBuilder {
    install_crypto();
    reqwest::Client::builder().user_agent(concat!("appkiln/", env!("CARGO_PKG_VERSION"))).connect_timeout(CONNECT_TIME)
}

/// A client for a proxy: it adds no header, decodes no body, follows no redirect, and leaves a path as it is spelled.
pub type Verbatim<Body> = Client<HttpsConnector<HttpConnector>, Body>;

pub fn verbatim<Body: hyper::body::Body<Data: Send> + Send>() -> std::io::Result<Verbatim<Body>> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(CONNECT_TIME));
    let connector = HttpsConnectorBuilder::new()
        .with_provider_and_native_roots(crypto())?
        .https_or_http()
        .enable_http1()
        .wrap_connector(tcp);
    // Node's servers close an idle connection after five seconds, and a request that meets that cannot be sent again.
    let mut client = Client::builder(TokioExecutor::new());
    Ok(client.pool_timer(TokioTimer::new()).pool_idle_timeout(Duration::from_secs(4)).build(connector))
}

/// Must precede the making of any HTTP client, also one inside a library.
pub fn install_crypto() {
    // An error only says that it is installed already.
    let _ = crypto().install_default();
}

#[allow(deprecated, reason = "ring has no post-quantum key exchange, but it builds with a C compiler alone")]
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
