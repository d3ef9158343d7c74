//! The edge's HTTP client. It adds no header, decodes no body, follows no redirect, and leaves a
//! path as it is spelled, none of which reqwest can promise.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use hyper::rt::{Read, ReadBufCursor, Write};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::{Connected, Connection, HttpConnector};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio::net::TcpStream;
use tower::util::MapResponse;

type Socket = TokioIo<TcpStream>;

/// An HTTP client that passes requests on unchanged.
pub type ProxyClient<Body> =
    Client<HttpsConnector<MapResponse<HttpConnector, fn(Socket) -> LenientSocket>>, Body>;

/// A socket that ignores failed writes. A server may refuse an upload and hang up, and its response
/// can then still be read.
pub struct LenientSocket(Socket);

/// Creates a client that trusts the system's root certificates.
pub fn proxy_client<Body: hyper::body::Body<Data: Send> + Send>() -> io::Result<ProxyClient<Body>> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(super::CONNECT_TIMEOUT));
    let tls = HttpsConnectorBuilder::new()
        .with_provider_and_native_roots(super::crypto())?
        .https_or_http()
        .enable_http1();
    let connector = tls.wrap_connector(MapResponse::new(tcp, LenientSocket as fn(_) -> _));

    // Node's servers close an idle connection after five seconds, and a request that meets that
    // cannot be sent again.
    let mut client = Client::builder(TokioExecutor::new());
    Ok(client
        .pool_timer(TokioTimer::new())
        .pool_idle_timeout(Duration::from_secs(4))
        .build(connector))
}

impl Read for LenientSocket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: ReadBufCursor<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(cx, buffer)
    }
}

impl Write for LenientSocket {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0)
            .poll_write(cx, bytes)
            .map(|written| Ok(written.unwrap_or(bytes.len())))
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(cx)
    }
}

impl Connection for LenientSocket {
    fn connected(&self) -> Connected {
        self.0.connected()
    }
}
