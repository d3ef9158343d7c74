//! A client for a proxy: it adds no header, decodes no body, follows no redirect, and leaves a path as it is spelled.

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
pub type Verbatim<Body> =
    Client<HttpsConnector<MapResponse<HttpConnector, fn(Socket) -> Listening>>, Body>;

/// A server may refuse an upload and hang up. Its answer can still be read, so the writes that then fail must not end the request.
pub struct Listening(Socket);

pub fn verbatim<Body: hyper::body::Body<Data: Send> + Send>() -> io::Result<Verbatim<Body>> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(super::CONNECT_TIME));
    let tls = HttpsConnectorBuilder::new()
        .with_provider_and_native_roots(super::crypto())?
        .https_or_http()
        .enable_http1();
    let connector = tls.wrap_connector(MapResponse::new(tcp, Listening as fn(_) -> _));

    // Node's servers close an idle connection after five seconds, and a request that meets that cannot be sent again.
    let mut client = Client::builder(TokioExecutor::new());
    Ok(client
        .pool_timer(TokioTimer::new())
        .pool_idle_timeout(Duration::from_secs(4))
        .build(connector))
}

impl Read for Listening {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: ReadBufCursor<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(cx, buffer)
    }
}

impl Write for Listening {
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

impl Connection for Listening {
    fn connected(&self) -> Connected {
        self.0.connected()
    }
}
