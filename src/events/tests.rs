//! Readers and writers over a real store.

use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt};

use super::*;
use crate::protocol::ids::{Epoch, RunId, Seq};
use crate::protocol::log::{Body, Status};
use crate::store::tests::{Fixture, end, say};

fn start(store: &Store) -> Events {
    let (events, committer) = Events::new(store.clone(), crate::bus::Bus::default());
    tokio::spawn(committer.run(std::future::pending()));
    events
}

async fn seqs(events: Events, run: RunId, after: i64) -> Vec<i64> {
    let batches = events
        .follow((&run).into(), Seq(after))
        .try_collect::<Vec<_>>();
    let batches = tokio::time::timeout(Duration::from_secs(60), batches)
        .await
        .unwrap()
        .unwrap();
    batches
        .iter()
        .flat_map(|batch| batch.iter())
        .map(|event| event.seq.0)
        .collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn readers_that_join_at_any_moment_get_every_event_once() {
    let db = Fixture::sqlite().await;
    let events = start(&db.store);
    let run = db.running().await;
    let mut readers = Vec::new();

    for n in 0..100 {
        readers.push((
            n / 2,
            tokio::spawn(seqs(events.clone(), run.clone(), n / 2)),
        ));
        events.commit(say(&run, 1, "x")).await.unwrap();
    }

    events.commit(end(&run, Status::Succeeded)).await.unwrap();
    for (after, reader) in readers {
        assert_eq!(reader.await.unwrap(), (after + 1..=104).collect::<Vec<_>>());
    }
    assert!(events.watchers.is_empty());
}

#[tokio::test]
async fn a_reader_that_stops_reading_delays_no_commit_and_then_pages_from_the_store() {
    let db = Fixture::sqlite().await;
    let events = start(&db.store);
    let run = db.running().await;
    let mut reader = events.follow((&run).into(), Seq(0)).boxed();
    assert_eq!(reader.next().await.unwrap().unwrap().len(), 3);

    for result in
        futures_util::future::join_all((0..1000).map(|_| events.commit(say(&run, 1, "x")))).await
    {
        result.unwrap();
    }

    events.commit(end(&run, Status::Succeeded)).await.unwrap();

    let batches: Vec<_> = reader.try_collect().await.unwrap();
    assert!(
        batches
            .iter()
            .all(|batch| batch.len() <= limits::EVENT_PAGE)
    );
    assert!(
        batches
            .iter()
            .flat_map(|batch| batch.iter())
            .map(|event| event.seq.0)
            .eq(4..=1004)
    );
}

#[tokio::test]
async fn a_huge_commit_reaches_a_live_reader_a_page_at_a_time() {
    let db = Fixture::sqlite().await;
    let events = start(&db.store);
    let run = db.running().await;
    let mut reader = events.follow((&run).into(), Seq(0)).boxed();
    reader.next().await;
    let mut commit = end(&run, Status::Succeeded);
    commit.events = vec![Body::progress("x").into(); 2 * limits::EVENT_PAGE];
    events.commit(commit).await.unwrap();
    let sizes: Vec<_> = reader
        .map_ok(|batch| batch.len())
        .try_collect()
        .await
        .unwrap();
    assert_eq!(sizes, [limits::EVENT_PAGE, limits::EVENT_PAGE, 1]);
}

#[tokio::test]
async fn readers_that_stop_in_mid_query_hold_no_connection() {
    let db = Fixture::sqlite().await;
    let events = start(&db.store);
    let run = db.running().await;
    let mut stalled: Vec<_> = (0..50)
        .map(|_| events.follow((&run).into(), Seq(0)).boxed())
        .collect();
    for reader in &mut stalled {
        let _ = futures_util::poll!(reader.next());
    }
    assert_eq!(db.log(&run).await.len(), 3);
}

#[tokio::test]
async fn commits_that_wait_together_share_a_transaction() {
    let db = Fixture::sqlite().await;
    let events = start(&db.store);
    let run = db.running().await;
    let results =
        futures_util::future::join_all((0..100).map(|_| events.commit(say(&run, 1, "x")))).await;

    // A group reads the clock once.
    let times: std::collections::BTreeSet<_> = results
        .into_iter()
        .map(|result| result.unwrap().events[0].at)
        .collect();
    assert!(times.len() <= 2, "{times:?}");
}

#[tokio::test]
async fn commits_of_another_process_reach_readers_and_the_fenced_writer() {
    let db = Fixture::sqlite().await;
    let here = start(&db.store);
    let there = start(&db.reopen().await.unwrap());
    let run = db.running().await;
    let mut reader = here.follow((&run).into(), Seq(0)).boxed();
    reader.next().await;
    let channel = (&run).into();
    let all = async {
        tokio::join!(
            reader.try_collect::<Vec<_>>(),
            here.superseded(&channel, Epoch(1)),
            there.commit(end(&run, Status::Cancelled))
        )
    };
    let (rest, (), _) = tokio::time::timeout(Duration::from_secs(60), all)
        .await
        .unwrap();
    assert_eq!(
        rest.unwrap()
            .concat()
            .iter()
            .map(|event| event.seq)
            .collect::<Vec<_>>(),
        [Seq(4)]
    );
}

#[tokio::test]
async fn deltas_merge_with_their_own_kind_and_split_at_the_limit() {
    let db = Fixture::sqlite().await;
    let run = db.running().await;
    let writer = Writer::new(
        start(&db.store),
        (&run).into(),
        Epoch(1),
        std::iter::empty(),
    );

    let (text, log) = (
        |text: &str| Body::Text { text: text.into() },
        |text: String| Body::Log { text },
    );
    let half = "é".repeat(limits::DELTA_BYTES / 2);

    for event in [
        text("a").into(),
        text("").into(),
        text("b").into(),
        text("c").in_step("s"),
        log(format!("{half}z")).into(),
        text("d").into(),
    ] {
        writer.push(event);
    }

    writer.commit(Vec::new()).await.unwrap();
    assert_eq!(
        db.log(&run).await[3..],
        [text("ab"), text("c"), log(half), log("z".into()), text("d")]
    );
}
