//! The accept loop, with the deadlines that keep a stalled client from holding anything.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::Body;
use axum::extract::Request;
use axum::response::Response;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio_io_timeout::TimeoutStream;
use tokio_util::sync::CancellationToken;

use super::socket::Socket;
use super::transport::Peer;
use crate::limits;

/// For requests in flight at shutdown.
const GRACE: Duration = Duration::from_secs(5);
const WRITE_BUFFER: usize = 64 * 1024;

/// It is called with no router in between, since each layer costs every request its allocations.
pub trait Answer:
    Fn(Peer, Request) -> BoxFuture<'static, Response> + Clone + Send + 'static
{
}

impl<T: Fn(Peer, Request) -> BoxFuture<'static, Response> + Clone + Send + 'static> Answer for T {}

pub async fn serve(listener: TcpListener, answer: impl Answer, stop: CancellationToken) {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            accepted = listener.accept() => match accepted {
                Ok((socket, from)) => {
                    let _ = socket.set_nodelay(true);
                    connections.spawn(connection(Socket(socket), Peer(from.ip()), answer.clone(), stop.clone()));
                }
                Err(error) => {
                    tracing::warn!(%error, "could not accept a connection");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            },
            Some(_) = connections.join_next() => {}
            () = stop.cancelled() => break,
        }
    }

    drop(listener);
    let _ = tokio::time::timeout(GRACE, async {
        while connections.join_next().await.is_some() {}
    })
    .await;
    connections.shutdown().await;
}

async fn connection(
    socket: impl AsyncRead + AsyncWrite + Send + 'static,
    peer: Peer,
    answer: impl Answer,
    stop: CancellationToken,
) {
    let service = service_fn(move |request: Request<Incoming>| {
        answer(peer, request.map(Body::new)).map(Ok::<_, Infallible>)
    });

    // The body of a client that stops reading is not polled, so the deadline has to be on the socket.
    let mut socket = TimeoutStream::new(socket);
    socket.set_write_timeout(Some(limits::WRITE_TIMEOUT));

    // The time for headers also runs between requests, so it closes idle connections too.
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(limits::HEADER_TIMEOUT)
        .max_buf_size(WRITE_BUFFER);
    let mut connection = http
        .serve_connection(TokioIo::new(Box::pin(socket)), service)
        .with_upgrades();
    match stop.run_until_cancelled(&mut connection).await {
        None => {
            std::pin::Pin::new(&mut connection).graceful_shutdown();
            let _ = connection.await;
        }
        // Closing on the unread rest of a refused upload would reset the connection, and the client could lose the refusal.
        Some(Ok(())) => {
            if let Some(parts) = connection.into_parts() {
                let mut socket = parts.io.into_inner();
                let mut nowhere = tokio::io::sink();
                stop.run_until_cancelled(tokio::time::timeout(
                    GRACE,
                    tokio::io::copy(&mut socket, &mut nowhere),
                ))
                .await;
            }
        }
        Some(Err(_)) => {}
    }
}

#[cfg(test)]
mod tests {
    use axum::Router;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;
    use crate::server::through;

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
        connection(
            socket,
            Peer([127, 0, 0, 1].into()),
            through(Router::new().fallback(endless)),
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
            tokio::spawn(connection(
                socket,
                Peer([127, 0, 0, 1].into()),
                through(Router::new()),
                CancellationToken::new(),
            ));

            client.write_all(sent.as_bytes()).await.unwrap();
            let mut answer = String::new();
            tokio::time::timeout(
                limits::HEADER_TIMEOUT * 2,
                client.read_to_string(&mut answer),
            )
            .await
            .unwrap()
            .unwrap();
            assert_eq!(
                (
                    answer.starts_with("HTTP/1.1 404"),
                    start.elapsed().as_secs()
                ),
                (answered, 30),
                "{sent}"
            );
        }
    }
}
