//! Streams withstand races, stalled writers, slow readers, proxies and browsers.

use std::time::Duration;

use axum::routing::{get, post};
use futures_util::future::join_all;

use crate::support::*;

/// Returns a batch of one progress event.
fn line(text: &str) -> [Value; 1] {
    [json!({"type": "progress", "text": text})]
}

#[tokio::test(flavor = "multi_thread")]
async fn an_event_that_races_with_a_snapshot_or_a_replay_arrives_once() {
    let edge = Edge::start("", &[]).await;
    let read = |rt: ChannelClient, query: &'static str| async move {
        let mut viewer = rt.watch("a", query).await;
        let mut events = if query.is_empty() {
            viewer.snapshot().await
        } else {
            Vec::new()
        };
        while events.last().is_none_or(|event| event["text"] != "last") {
            events.push(viewer.next().await);
        }

        events
            .iter()
            .map(|event| event["seq"].as_u64().unwrap())
            .collect::<Vec<_>>()
    };

    let mut viewers = Vec::new();
    for _ in 0..49 {
        viewers.extend(["", "&after=0"].map(|query| tokio::spawn(read(edge.rt.clone(), query))));
        edge.rt.publish("a", line("more")).await;
    }

    edge.rt.publish("a", line("last")).await;
    for seqs in join_all(viewers).await {
        assert_eq!(seqs.unwrap(), Vec::from_iter(1..=50));
    }
}

#[tokio::test]
async fn a_writer_that_stalls_with_its_seq_is_never_overtaken_in_view() {
    let postgres = Postgres::start();
    let proxy = DatabaseProxy::to(&postgres).await;
    let stalling = Edge::start(&proxy.settings, &[]).await;
    let healthy = Edge::start(&postgres.settings(), &[]).await;
    healthy
        .rt
        .publish("a", vec![line("early")[0].clone(); 99])
        .await;
    let mut viewer = healthy.rt.watch("a", "&after=99").await;

    proxy.fall_silent_at("COMMIT");
    let _stalled = tokio::spawn(stalling.rt.batch("a", line("stalled")).send());
    until("the writer has its seq", || proxy.has_fallen_silent()).await;

    healthy.rt.publish("a", line("second")).await;
    let event = viewer.next().await;
    assert_eq!(event["seq"], 100);
    assert_eq!(event["text"], "second");
}

#[tokio::test]
async fn readers_that_stall_or_crawl_take_bounded_memory_and_then_get_everything() {
    let edge = Edge::start("", &[]).await;
    let mut stalled = edge.rt.watch("a", "&after=0").await;
    let mut crawling = edge.rt.watch("a", "&after=0").await;
    let mut stream = edge.rt.stream("a", "&after=0").await;
    let batch =
        json!({"events": vec![json!({"type": "log", "text": "x".repeat(4000)}); 100]}).to_string();
    let before = peak_memory(edge.server.id().unwrap());
    let publish = async {
        for _ in 0..250 {
            assert_eq!(
                send_json(edge.rt.post("a").body(batch.clone())).await.0,
                200
            );
        }
    };

    let mut crawled = 0;
    let crawl = async {
        loop {
            // The pause is the stimulus: it is what makes this reader slow.
            tokio::time::sleep(Duration::from_millis(400)).await;
            crawling.next().await;
            crawled += 1;
        }
    };

    tokio::select! {
        () = publish => {}
        _ = crawl => {}
    }

    let grown = peak_memory(edge.server.id().unwrap()) - before;
    assert!(grown < 40, "100 MB of events took {grown} MiB");

    let catch_up = async |viewer: &mut Watcher, from: usize| {
        for seq in from + 1..=25_000 {
            let event = viewer.text().await.unwrap();
            assert!(event.starts_with(&format!(r#"{{"seq":{seq},"#)));
        }
    };

    tokio::join!(
        catch_up(&mut stalled, 0),
        catch_up(&mut crawling, crawled),
        stream.until(|event| event["seq"] == 25_000)
    );
    assert_eq!(stream.events.len(), 25_000);
}

#[tokio::test]
async fn streams_and_sockets_stay_live_through_a_default_nginx() {
    let kiln = Kiln::without_browser(
        &format!("realtime_secret = '{SECRET}'"),
        [page("Live").held()],
    )
    .await;
    let nginx = Nginx::before(&kiln.address).await;
    let run = kiln.send(&kiln.project("vanilla").await).await;
    let rt = ChannelClient(nginx.address.clone());
    let api = http()
        .get(rt.url(&format!("/api/v1/runs/{run}/events")))
        .bearer_auth(&kiln.token)
        .send()
        .await
        .unwrap();
    let mut streams = [Stream::new(api), rt.stream(&run, "").await];
    let mut viewer = rt.watch(&run, "").await;

    // Each line is far smaller than nginx's buffer, and must arrive before the next is sent.
    for text in ["one", "two", "three"] {
        rt.publish(&run, line(text)).await;
        let arrived = join_all(
            streams
                .iter_mut()
                .map(|stream| stream.until(|event| event["text"] == text)),
        );
        tokio::time::timeout(PATIENCE, arrived).await.unwrap();

        while viewer.next().await["text"] != text {}
    }
}

/// A page that follows a channel over a WebSocket and an EventSource, and posts what it receives.
const PAGE: &str = r#"<script>
const url = decodeURIComponent(location.hash.slice(1))
const report = (body) => fetch('/report', { method: 'POST', body })
const reportFrom = (source) => ({ data }) => {
  const event = JSON.parse(data)
  report(`${source} ${event.text ?? event.type}`)
}

const socket = new WebSocket(url.replace('http', 'ws'))
socket.onopen = () => socket.send(JSON.stringify({ type: 'ping' }))
socket.onmessage = reportFrom('socket')
socket.onclose = ({ code, reason }) => report(`closed ${code} ${reason}`)
new EventSource(url).onmessage = reportFrom('source')
</script>"#;

#[tokio::test]
async fn chromiums_websocket_and_event_source_follow_from_another_origin_and_through_a_restart() {
    let mut edge = Edge::start("", &[]).await;
    let (sender, mut reports) = tokio::sync::mpsc::unbounded_channel::<String>();
    let collect = async move |body: String| sender.send(body).unwrap();
    let routes = axum::Router::new()
        .route("/", get(axum::response::Html(PAGE)))
        .route("/report", post(collect));
    let site = host(routes).await;

    let mut expect_reports = async |expected: &[&str]| {
        let mut received = Vec::new();
        while received.len() < expected.len() {
            let report = tokio::time::timeout(PATIENCE, reports.recv()).await;
            received.push(report.unwrap().unwrap());
        }

        received.sort();
        assert_eq!(received, expected);
    };

    let url = format!(
        "http://{site}/#{}",
        edge.rt.view("a", "").replace("127.0.0.1", "edge.localhost")
    );
    let _page = open_page(&url.replace("127.0.0.1", "site.localhost"));
    expect_reports(&["socket pong", "socket snapshot", "source snapshot"]).await;
    assert_eq!(edge.rt.publish("a", line("héllo")).await["subscribers"], 2);

    expect_reports(&["socket héllo", "source héllo"]).await;

    signal(&edge.server, rustix::process::Signal::TERM);
    expect_reports(&["closed 1001 server stopping"]).await;
    assert!(edge.server.wait().await.unwrap().success());

    let _again = edge
        .home
        .serve(&mut edge.home.command(&["edge", "--listen", &edge.rt.0]))
        .await;
    edge.rt.publish("a", line("again")).await;
    expect_reports(&["source again"]).await;
}
