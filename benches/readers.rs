//! WebSocket readers: how soon many get an event, and what an idle one costs.

use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::appends::live_server;
use crate::measure::*;
use crate::support::*;

const EVENTS: usize = 500;
const PAUSE: Duration = Duration::from_millis(10);
const IDLE_READERS: usize = 10_000;
/// The memory of one idle connection, according to Centrifugo's documentation.
const PUBLISHED_KB: f64 = 30.0;

pub async fn run() {
    let limit = getrlimit(Resource::Nofile);
    setrlimit(
        Resource::Nofile,
        Rlimit {
            current: limit.maximum,
            ..limit
        },
    )
    .unwrap();

    let one = fan_out(1).await;
    let many = fan_out(1000).await;
    let what = "1,000 readers, 100 events a second: p99 to the last delivery, none lost";
    row(
        what,
        &format!("{many:.1} ms"),
        &format!("One reader, {one:.1} ms"),
        many / one,
        Target::None,
    );

    let kiln = live_server().await;
    let before = memory(&kiln, "VmRSS:");
    let readers = attach(&kiln, (0..IDLE_READERS).map(|n| format!("c{}", n % 1000))).await;
    let each = (memory(&kiln, "VmRSS:") - before) * 1.024 / readers.len() as f64;
    let against = format!("Centrifugo's published {PUBLISHED_KB} KB");
    row(
        "10,000 idle readers on 1,000 channels",
        &format!("{each:.1} KB each"),
        &against,
        each / PUBLISHED_KB,
        Target::AtMost(0.66),
    );
}

/// Connects one reader for each item of `channels`, and reads its snapshot.
async fn attach(kiln: &Kiln, channels: impl Iterator<Item = String>) -> Vec<Watcher> {
    let rt = ChannelClient(kiln.address.clone());
    let one = async |channel: String| {
        let url = rt.view(&channel, "").replacen("http", "ws", 1);
        // The client's own buffers must not be what is measured.
        let small = tokio_tungstenite::tungstenite::protocol::WebSocketConfig::default()
            .read_buffer_size(4096);
        let connecting = tokio_tungstenite::connect_async_with_config(url, Some(small), true);
        let (socket, _) = connecting.await.unwrap();

        let mut watcher = Watcher(socket);
        watcher.snapshot().await;

        watcher
    };

    stream::iter(channels)
        .map(one)
        .buffer_unordered(16)
        .collect()
        .await
}

/// Returns the p99 delay, in milliseconds, until the last of `readers` has an event. It counts from
/// the moment that the event was due, so that a slow response cannot hide a delay.
async fn fan_out(readers: usize) -> f64 {
    let kiln = live_server().await;
    let read = async |mut watcher: Watcher| {
        let mut times = Vec::with_capacity(EVENTS);
        while times.len() < EVENTS {
            let message = watcher.0.next().await.unwrap().unwrap();
            if message.is_text() {
                assert_has(
                    message.to_text().unwrap(),
                    &format!("\"seq\":{},", times.len() + 1),
                );
                times.push(Instant::now());
            }
        }

        times
    };

    let watchers = attach(&kiln, std::iter::repeat_n("one".to_owned(), readers)).await;
    let reading: Vec<_> = watchers
        .into_iter()
        .map(|watcher| tokio::spawn(read(watcher)))
        .collect();
    let client = keeping_client();
    let url = ChannelClient(kiln.address.clone()).url("/rt/runs/one/events");
    let body = format!(r#"{{"events":[{}]}}"#, crate::appends::event());
    let start = Instant::now();
    let due: Vec<_> = (0..EVENTS as u32).map(|n| start + PAUSE * n).collect();

    for at in &due {
        tokio::time::sleep_until((*at).into()).await;
        tokio::spawn(
            client
                .post(&url)
                .bearer_auth(token("one", "publish"))
                .body(body.clone())
                .send(),
        );
    }

    let mut last_delivery = due.clone();
    for reader in reading {
        for (last, received) in last_delivery.iter_mut().zip(reader.await.unwrap()) {
            *last = received.max(*last);
        }
    }

    let delays = last_delivery.iter().zip(due);
    quantile(
        delays.map(|(last, due)| millis(*last - due)).collect(),
        0.99,
    )
}
