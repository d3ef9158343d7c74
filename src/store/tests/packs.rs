//! Plain appends to foreign channels, which SQLite keeps as packs.

use super::*;
use crate::store::log::packs::{MARK_EVERY, PAGE};

on_all!(
    every_page_reads_the_same_however_its_events_were_sent,
    a_channel_that_expires_takes_its_own_events_and_no_others
);

fn publish(channel: &str, events: Vec<RawEvent>, life: u64, batch: Option<BatchId>) -> Commit {
    let life = Duration::from_secs(life);
    let foreign = Some(Foreign {
        finishes: false,
        life,
        afterlife: life,
    });

    let fence = Fence::Published(Publication {
        batch,
        max_bytes: i64::MAX,
        foreign,
    });

    Commit {
        channel: channel.to_owned().into(),
        fence,
        events,
        effects: Vec::new(),
    }
}

/// Writes to `channel` and to "neighbour" in turn, past two marks. Gives what the first was told that it holds.
async fn fill(db: &Fixture, channel: &str, life: u64) -> Vec<StoredEvent> {
    let mut stored = Vec::new();
    for round in 0..MARK_EVERY * 3 {
        let event = |n: usize| {
            let kind = format!("a \"type\"\né{round}");
            let json = serde_json::json!({"type": kind, "text": "é".repeat(if round == 40 { 9000 } else { n })});
            RawEvent {
                kind,
                json: json.to_string().into(),
            }
        };
        let events = Vec::from_iter((0..[1, 1, 4][round as usize % 3]).map(event));

        // One with a producer's number is no pack.
        let batch = (round % 7 == 0).then(|| BatchId {
            producer: "p".into(),
            number: round,
        });

        let group = [
            publish(channel, events.clone(), life, batch),
            publish("neighbour", events, 600, None),
        ];
        let done = Vec::from_iter(db.store.apply(&group).await.into_iter().map(Result::unwrap));
        stored.extend(done[0].events.iter().cloned());
    }

    stored
}

async fn rows(store: &Store) -> [i64; 3] {
    let sql = "SELECT (SELECT COUNT(*) FROM events), (SELECT COUNT(*) FROM packs), (SELECT COUNT(*) FROM pack_marks)";
    sqlx::query_as::<_, (i64, i64, i64)>(sql)
        .fetch_one(&store.readers)
        .await
        .unwrap()
        .into()
}

async fn all(store: &Store, channel: &str) -> Vec<StoredEvent> {
    store
        .events(&channel.to_owned().into(), Seq(0), 1000)
        .await
        .unwrap()
}

async fn every_page_reads_the_same_however_its_events_were_sent(db: &Fixture) {
    let stored = fill(db, "c", 600).await;
    let other_node = db.reopen().await.unwrap();
    let id = "c".to_owned().into();
    assert_eq!(
        rows(&db.store).await[1..],
        if db.store.direct.is_some() {
            [164, 4]
        } else {
            [0, 0]
        }
    );
    assert!(stored.iter().map(|event| event.seq.0).eq(1..=192));

    for after in (0..=193).chain([i64::MAX]) {
        for limit in [1, 3, 70] {
            let page = Vec::from_iter(stored.iter().skip(after as usize).take(limit).cloned());
            assert_eq!(
                other_node.events(&id, Seq(after), limit).await.unwrap(),
                page,
                "{limit} after {after}"
            );
        }
    }

    let channel = other_node.channel(&id).await.unwrap().unwrap();
    for head in [0, 3, 100, 192_usize] {
        let then = Channel {
            head: Seq(head as i64),
            ..channel.clone()
        };
        assert_eq!(
            other_node.newest_events(&then, [""; 5], 5).await.unwrap(),
            stored[head.saturating_sub(5)..head]
        );
    }
}

async fn a_channel_that_expires_takes_its_own_events_and_no_others(db: &Fixture) {
    fill(db, "c", 0).await;
    let before = rows(&db.store).await;
    let neighbour = all(&db.store, "neighbour").await;

    while db.store.expire_channel().await.unwrap().is_some() {}
    assert_eq!(rows(&db.store).await, before.map(|rows| rows / 2));
    assert_eq!(
        (neighbour.len(), all(&db.store, "neighbour").await),
        (192, neighbour)
    );

    let anew = fill(db, "c", 600).await;
    assert_eq!((anew[0].seq, all(&db.store, "c").await), (Seq(1), anew));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backup_and_a_move_to_postgres_have_the_packed_events() {
    let db = Fixture::sqlite().await;
    let postgres = Fixture::postgres().await;

    // The gaps that this leaves must not make the backup number its rows anew.
    fill(&db, "gone", 0).await;
    let stored = fill(&db, "c", 600).await;
    db.store.expire_channel().await.unwrap().unwrap();
    let copy = db.folder.path().join("copy");
    Store::snapshot(&db.folder.path().join("db"), &copy)
        .await
        .unwrap();
    let copy = Store::sqlite(&copy).await.unwrap();
    copy.copy_into(&postgres.store).await.unwrap();
    assert_eq!(
        [all(&copy, "c").await, all(&postgres.store, "c").await],
        [stored.clone(), stored]
    );

    sqlx::query("UPDATE channels SET expires_at = 0")
        .execute(&postgres.store.writer)
        .await
        .unwrap();
    while postgres.store.expire_channel().await.unwrap().is_some() {}
    assert_eq!(rows(&postgres.store).await, [0, 0, 0]);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_early_page_is_read_from_a_mark_and_not_from_the_end() {
    let db = Fixture::sqlite().await;
    let stored = fill(&db, "c", 600).await;
    let query = sqlx::query("DELETE FROM packs WHERE first_seq > 100");
    query.execute(&db.store.writer).await.unwrap();
    assert_eq!(
        db.store
            .events(&"c".to_owned().into(), Seq(0), 20)
            .await
            .unwrap(),
        stored[..20]
    );

    let query = sqlx::query(sqlx::AssertSqlSafe(format!("EXPLAIN QUERY PLAN {PAGE}")))
        .bind("c")
        .bind(0)
        .bind(9)
        .bind(9);
    for row in query.fetch_all(&db.store.readers).await.unwrap() {
        let step: String = row.get("detail");
        let whole = [
            "SCAN packs",
            "SCAN pack_marks",
            "SCAN events",
            "SCAN channels",
            "TEMP B-TREE",
            "AUTOMATIC",
        ];
        assert!(!whole.iter().any(|words| step.contains(words)), "{step}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_damaged_pack_is_an_error() {
    let db = Fixture::sqlite().await;
    fill(&db, "c", 600).await;
    sqlx::query("UPDATE packs SET bodies = substr(bodies, 2)")
        .execute(&db.store.writer)
        .await
        .unwrap();
    let error = db
        .store
        .events(&"c".to_owned().into(), Seq(0), 20)
        .await
        .unwrap_err();
    assert!(format!("{error:?}").contains("damaged"), "{error:?}");
}
