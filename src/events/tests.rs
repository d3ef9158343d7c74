//! Tests of readers and writers, over a real store.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};

use super::{Events, Writer};
use crate::bus::Bus;
use crate::limits;
use crate::protocol::ids::{Epoch, RunId, Seq};
use crate::protocol::log::{EventBody, Status, StoredEvent};
use crate::store::testing::{Fixture, end, say, seqs, text};
use crate::store::{Store, StoreError};

type Page = Arc<[StoredEvent]>;
type Reader = BoxStream<'static, Result<Page, StoreError>>;

const TIMEOUT: Duration = Duration::from_secs(60);

fn start(store: &Store) -> Events {
    let (events, committer) = Events::new(store.clone(), Bus::default());
    tokio::spawn(committer.run(std::future::pending()));
    events
}

fn follow(events: &Events, run: &RunId, after: i64) -> Reader {
    events.follow(run.into(), Seq(after)).boxed()
}

async fn read_to_end(reader: Reader) -> Vec<Page> {
    let pages = tokio::time::timeout(TIMEOUT, reader.try_collect()).await;
    pages.unwrap().unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn readers_that_join_at_any_moment_get_every_event_once() {
    let db = Fixture::sqlite().await;
    let events = start(&db.store);
    let run = db.running().await;

    let mut readers = Vec::new();
    for n in 0..100 {
        let after = n / 2;
        let events_of_reader = events.clone();
        let run_of_reader = run.clone();
        let reader = tokio::spawn(async move {
            read_to_end(follow(&events_of_reader, &run_of_reader, after)).await
        });
        readers.push((after, reader));

        events.commit(say(&run, 1, "x")).await.unwrap();
    }
    events.commit(end(&run, Status::Succeeded)).await.unwrap();

    for (after, reader) in readers {
        let read = reader.await.unwrap().concat();
        assert_eq!(seqs(&read), Vec::from_iter(after + 1..=104));
    }
    assert!(events.watchers.is_empty());
}

#[tokio::test]
async fn a_reader_that_stops_reading_delays_no_commit_and_then_pages_from_the_store() {
    let db = Fixture::sqlite().await;
    let events = start(&db.store);
    let run = db.running().await;
    let mut reader = follow(&events, &run, 0);
    assert_eq!(reader.next().await.unwrap().unwrap().len(), 3);

    let commits = (0..1000).map(|_| events.commit(say(&run, 1, "x")));
    for outcome in join_all(commits).await {
        outcome.unwrap();
    }
    events.commit(end(&run, Status::Succeeded)).await.unwrap();

    let pages = read_to_end(reader).await;
    assert!(pages.iter().all(|page| page.len() <= limits::EVENT_PAGE));
    assert_eq!(seqs(&pages.concat()), Vec::from_iter(4..=1004));
}

#[tokio::test]
async fn a_huge_commit_reaches_a_live_reader_a_page_at_a_time() {
    let db = Fixture::sqlite().await;
    let events = start(&db.store);
    let run = db.running().await;
    let mut reader = follow(&events, &run, 0);
    reader.next().await;

    let mut commit = end(&run, Status::Succeeded);
    commit.events = vec![EventBody::progress("x").into(); 2 * limits::EVENT_PAGE];
    events.commit(commit).await.unwrap();

    let pages = read_to_end(reader).await;
    let sizes: Vec<_> = pages.iter().map(|page| page.len()).collect();
    assert_eq!(sizes, [limits::EVENT_PAGE, limits::EVENT_PAGE, 1]);
}

#[tokio::test]
async fn readers_that_stop_in_mid_query_hold_no_connection() {
    let db = Fixture::sqlite().await;
    let events = start(&db.store);
    let run = db.running().await;

    let mut stalled: Vec<_> = (0..50).map(|_| follow(&events, &run, 0)).collect();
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

    let outcomes = join_all((0..100).map(|_| events.commit(say(&run, 1, "x")))).await;

    // A group reads the clock once.
    let times: BTreeSet<_> = outcomes
        .into_iter()
        .map(|outcome| outcome.unwrap().events[0].at)
        .collect();
    assert!(times.len() <= 2, "{times:?}");
}

#[tokio::test]
async fn commits_of_another_process_reach_readers_and_the_fenced_writer() {
    let db = Fixture::sqlite().await;
    let here = start(&db.store);
    let there = start(&db.reopen().await.unwrap());
    let run = db.running().await;
    let channel = (&run).into();
    let mut reader = follow(&here, &run, 0);
    reader.next().await;

    let (pages, fenced, cancelled) = tokio::join!(
        read_to_end(reader),
        tokio::time::timeout(TIMEOUT, here.superseded(&channel, Epoch(1))),
        there.commit(end(&run, Status::Cancelled))
    );

    cancelled.unwrap();
    fenced.unwrap();
    assert_eq!(seqs(&pages.concat()), [4]);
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
    let log = |text: &str| EventBody::Log { text: text.into() };
    let longest = "é".repeat(limits::DELTA_BYTES / 2);

    writer.push(text("a"));
    writer.push(text(""));
    writer.push(text("b"));
    writer.push(text("c").in_step("s"));
    writer.push(log(&format!("{longest}z")));
    writer.push(text("d"));
    writer.commit(Vec::new()).await.unwrap();

    let expected = [text("ab"), text("c"), log(&longest), log("z"), text("d")];
    assert_eq!(db.log(&run).await[3..], expected);
}
