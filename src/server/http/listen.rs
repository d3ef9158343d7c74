//! The accept loop, with the deadlines that keep a stalled client from holding anything.

use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::pin::Pin;
use std::time::Duration;

use axum::body::Body;
use axum::extract::Request;
use axum::response::Response;
use futures_util::FutureExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio_io_timeout::TimeoutStream;
use tokio_util::sync::CancellationToken;
use tower::{Service, ServiceExt};

use super::client::Peer;
use crate::limits;

/// How long requests in flight may take at shutdown, and how long a refused upload is drained.
const GRACE: Duration = Duration::from_secs(5);
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(100);
const WRITE_BUFFER: usize = 64 * 1024;

/// A tower service that [`serve`] can run, such as an axum router.
pub trait HttpService:
    Service<Request, Response = Response, Error = Infallible, Future: Send> + Clone + Send + 'static
{
}

impl<S> HttpService for S where
    S: Service<Request, Response = Response, Error = Infallible, Future: Send>
        + Clone
        + Send
        + 'static
{
}

/// Makes a service of a function that takes the connection's peer and a request.
pub fn service<F>(handler: impl Fn(Peer, Request) -> F + Clone + Send + 'static) -> impl HttpService
where
    F: Future<Output = Response> + Send + 'static,
{
    tower::service_fn(move |request: Request| {
        let peer = request.extensions().get().copied();
        let peer = peer.unwrap_or(Peer(Ipv4Addr::UNSPECIFIED.into()));

        // Boxed, so that an idle connection does not hold the room for a handler's future.
        handler(peer, request).map(Ok).boxed()
    })
}

/// Serves connections until `stop` is cancelled. Each request has its [`Peer`] as an extension.
pub async fn serve(listener: TcpListener, service: impl HttpService, stop: CancellationToken) {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            accepted = listener.accept() => match accepted {
                Ok((socket, address)) => {
                    let _ = socket.set_nodelay(true);
                    let peer = Peer(address.ip());
                    let connection = serve_connection(socket, peer, service.clone(), stop.clone());
                    connections.spawn(connection);
                }
                Err(error) => {
                    tracing::warn!(%error, "could not accept a connection");
                    tokio::time::sleep(ACCEPT_RETRY_DELAY).await;
                }
            },
            Some(_) = connections.join_next() => {}
            () = stop.cancelled() => break,
        }
    }

    drop(listener);
    let all_closed = async { while connections.join_next().await.is_some() {} };
    let _ = tokio::time::timeout(GRACE, all_closed).await;
    connections.shutdown().await;
}

async fn serve_connection(
    socket: impl AsyncRead + AsyncWrite + Send + 'static,
    peer: Peer,
    service: impl HttpService,
    stop: CancellationToken,
) {
    let service = hyper::service::service_fn(move |mut request: Request<Incoming>| {
        request.extensions_mut().insert(peer);
        service.clone().oneshot(request.map(Body::new)).boxed()
    });

    // hyper does not poll the body for a client that stops reading, so the deadline has to be on
    // the socket.
    let mut socket = TimeoutStream::new(socket);
    socket.set_write_timeout(Some(limits::WRITE_TIMEOUT));

    // The timeout for headers also runs between requests, so it closes idle connections too.
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(limits::HEADER_TIMEOUT)
        .max_buf_size(WRITE_BUFFER);
    let mut connection = http
        .serve_connection(TokioIo::new(Box::pin(socket)), service)
        .with_upgrades();

    match stop.run_until_cancelled(&mut connection).await {
        None => {
            Pin::new(&mut connection).graceful_shutdown();
            let _ = connection.await;
        }
        Some(Ok(())) => {
            if let Some(parts) = connection.into_parts() {
                stop.run_until_cancelled(drain(parts.io.into_inner())).await;
            }
        }
        Some(Err(_)) => {}
    }
}

/// Discards what a client is still sending. Closing on the unread rest of a refused upload would
/// reset the connection, and the client could lose the response.
async fn drain(mut socket: impl AsyncRead + Unpin) {
    let mut sink = tokio::io::sink();
    let _ = tokio::time::timeout(GRACE, tokio::io::copy(&mut socket, &mut sink)).await;
}

#[cfg(test)]
mod tests {
    use axum::Router;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_reader_that_stops_reading_meets_the_write_deadline() {
        let endless = async || {
            axum::body::Body::from_stream(futures_util::stream::repeat(Ok::<_, String>("event")))
        };
        let (mut client, socket) = tokio::io::duplex(4096);
        let start = tokio::time::Instant::now();
        client
            .write_all(b"GET / HTTP/1.1\r\nHost: a\r\n\r\n")
            .await
            .unwrap();
        serve_connection(
            socket,
            Peer([127, 0, 0, 1].into()),
            Router::new().fallback(endless),
            CancellationToken::new(),
        )
        .await;
        assert_eq!(start.elapsed().as_secs(), 60);
    }

    #[tokio::test(start_paused = true)]
    async fn a_silent_a_stalled_and_an_idle_connection_are_closed() {
        for (sent, answered) in [
            ("", false),
            ("GET / HTTP/1.1\r\nHo", false),
            ("GET / HTTP/1.1\r\nHost: a\r\n\r\n", true),
        ] {
            let (mut client, socket) = tokio::io::duplex(4096);
            let start = tokio::time::Instant::now();
            tokio::spawn(serve_connection(
                socket,
                Peer([127, 0, 0, 1].into()),
                Router::new(),
                CancellationToken::new(),
            ));

            client.write_all(sent.as_bytes()).await.unwrap();
            let mut response = String::new();
            tokio::time::timeout(
                limits::HEADER_TIMEOUT * 2,
                client.read_to_string(&mut response),
            )
            .await
            .unwrap()
            .unwrap();
            assert_eq!(
                (
                    response.starts_with("HTTP/1.1 404"),
                    start.elapsed().as_secs()
                ),
                (answered, 30),
                "{sent}"
            );
        }
    }
}
