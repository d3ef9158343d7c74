//! Events of many foreign channels at once, which on SQLite wait without an index.

use super::*;
use crate::store::unsorted::MOST_ROWS;

on_all!(events_of_many_channels_read_the_same_at_every_moment, a_channel_that_expires_leaves_nothing_to_its_successor);

const CHANNELS: usize = 64;

fn publish(channel: usize, text: String, life: u64) -> Commit {
    let life = Duration::from_secs(life);
    let foreign = Some(Foreign { finishes: false, life, afterlife: life });
    Commit {
        channel: format!("c{channel}").into(),
        fence: Fence::Published(Publication { batch: None, max_bytes: i64::MAX, foreign }),
        events: vec![Body::Text { text }.into()],
        effects: Vec::new(),
    }
}

/// One event for each channel, in one group.
async fn burst(db: &Fixture, text: &str, life: u64) {
    let group = Vec::from_iter((0..CHANNELS).map(|channel| publish(channel, text.into(), life)));
    assert!(db.store.apply(&group).await.iter().all(Result::is_ok));
}

async fn waiting(store: &Store) -> i64 {
    sqlx::query_scalar("SELECT COUNT(*) FROM unsorted_events").fetch_one(&store.readers).await.unwrap()
}

fn texts(events: Vec<StoredEvent>) -> Vec<String> {
    let text = |event: StoredEvent| match event.typed().unwrap().body {
        Body::Text { text } => text,
        other => panic!("{other:?}"),
    };
    events.into_iter().map(text).collect()
}

async fn events_of_many_channels_read_the_same_at_every_moment(db: &Fixture) {
    let (other_node, id) = (db.reopen().await.unwrap(), ChannelId::from("c7".to_owned()));
    let reads_as = async |sent: &[String]| {
        let (channel, last) = (other_node.channel(&id).await.unwrap().unwrap(), sent.len().saturating_sub(5));
        assert_eq!(texts(other_node.events(&id, Seq(0), 1000).await.unwrap()), sent);
        assert_eq!(texts(other_node.events(&id, Seq(last as i64), 2).await.unwrap()), sent[last..last + 2]);
        assert_eq!(texts(other_node.newest_events(&channel, None, 5).await.unwrap()), sent[last..]);
    };
    let (mut sent, mut most) = (Vec::new(), 0);
    for round in 0..MOST_ROWS as usize / CHANNELS + 10 {
        // A large event and a lone one go straight to the index, between those that wait.
        let text = if round % 20 == 19 { "x".repeat(2000) } else { round.to_string() };
        burst(db, &text, 600).await;
        db.one(publish(7, format!("after {round}"), 600)).await.unwrap();
        sent.extend([text, format!("after {round}")]);
        reads_as(&sent).await;
        most = most.max(waiting(&db.store).await);
    }
    assert_eq!(most, if db.store.direct.is_some() { MOST_ROWS - CHANNELS as i64 } else { 0 });
    assert_eq!(waiting(&db.store).await > 0, db.store.direct.is_some());
    db.store.sort_in().await.unwrap();
    assert_eq!(waiting(&db.store).await, 0);
    reads_as(&sent).await;
}

async fn a_channel_that_expires_leaves_nothing_to_its_successor(db: &Fixture) {
    burst(db, "old", 0).await;
    while db.store.expire_channel().await.unwrap().is_some() {}
    burst(db, "new", 600).await;
    assert_eq!(db.log(&"c7".to_owned().into()).await, [Body::Text { text: "new".into() }]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backup_and_a_move_to_postgres_have_the_events_that_wait() {
    let (db, postgres) = (Fixture::sqlite().await, Fixture::postgres().await);
    burst(&db, "kept", 600).await;
    let copy = db.folder.path().join("copy");
    Store::snapshot(&db.folder.path().join("db"), &copy).await.unwrap();
    let copy = Store::sqlite(&copy).await.unwrap();
    assert_eq!(waiting(&copy).await, CHANNELS as i64);
    copy.copy_into(&postgres.store).await.unwrap();
    assert_eq!(postgres.log(&"c7".to_owned().into()).await, [Body::Text { text: "kept".into() }]);
}

#[tokio::test]
async fn a_page_is_merged_from_the_index_and_does_not_sort_the_whole_channel() {
    let store = Fixture::sqlite().await;
    let from = store.store.events_of(&"c".to_owned().into());
    for order in ["ASC", "DESC"] {
        let sql = format!(
            "EXPLAIN QUERY PLAN SELECT seq, at, type, body FROM {from} WHERE channel_id = 'c' AND seq > 1 ORDER BY seq {order} LIMIT 9"
        );
        let rows = sqlx::query(sqlx::AssertSqlSafe(sql)).fetch_all(&store.store.readers).await.unwrap();
        let plan = Vec::from_iter(rows.iter().map(|row| row.get::<String, _>("detail"))).join("; ");
        assert!(plan.starts_with("MERGE (UNION ALL); LEFT; SEARCH events USING INDEX"), "{plan}");
        assert_eq!(plan.matches("TEMP B-TREE").count(), 1, "{plan}");
    }
}
