//! Tests of migrations, copies and notifications.

use std::time::Duration;

use sqlx::AnyPool;

use crate::protocol::ids::{Digest, ProjectId, Seq, UserId};
use crate::protocol::log::{RawEvent, StoredEvent};
use crate::protocol::sites::Audience;
use crate::protocol::team::{TokenScope, Visibility};
use crate::store::testing::*;
use crate::store::{Lane, NotificationListener, Store, StoreError};

on_both_databases!(a_newer_schema_is_refused);

async fn a_newer_schema_is_refused(db: &Fixture) {
    db.reopen().await.unwrap();
    db.execute(
        "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time)
         SELECT 9999, '', success, checksum, 0 FROM _sqlx_migrations WHERE version = 1",
    )
    .await;

    assert!(matches!(db.reopen().await, Err(StoreError::Newer)));
}

#[tokio::test]
async fn schema_12_opens_with_its_rows_on_sqlite() {
    check_upgrade_from_schema_12(Database::sqlite()).await;
}

#[tokio::test]
async fn schema_12_opens_with_its_rows_on_postgres() {
    check_upgrade_from_schema_12(Database::postgres()).await;
}

async fn check_upgrade_from_schema_12(database: Database) {
    let token = Digest::of("token");
    let rows = format!(
        "INSERT INTO users (id, email, admin, created_at) VALUES ('usr_1', 'a', 0, 1);
         INSERT INTO api_tokens (id, user_id, hash, created_at) VALUES ('tok_1', 'usr_1', '{}', 1);
         INSERT INTO projects (id, owner_id, name, template, preview_name, tree, created_at)
         VALUES ('prj_1', 'usr_1', 'A', 'vanilla', 'a', 't', 1);
         INSERT INTO channels (id, head, epoch, closed) VALUES ('run_1', 0, 0, 0);
         INSERT INTO runs (id, kind, name, user_id, input, status, summary, created_at)
         VALUES ('run_1', 'agent', 'A', 'usr_1', '', 'queued', '', 1);
         INSERT INTO jobs (run_id, lease_until, lost_leases) VALUES ('run_1', 0, 0);
         INSERT INTO versions (project_id, number, tree, run_id, created_at, template)
         VALUES ('prj_1', 1, 't', 'run_1', 1, 'vanilla');
         INSERT INTO remotes VALUES ('prj_1', 'https://git.example/a', 'main');
         INSERT INTO syncs
         VALUES ('prj_1', 'main', 'c1', 't1', 1), ('prj_1', 'other', 'c2', 't2', 2)",
        token.as_str()
    );
    database.create_at_schema(12, &rows).await.close().await;

    let db = Fixture::open(database).await;
    let (user, scope) = db.store.user_of_token(&token).await.unwrap().unwrap();
    assert_eq!(user.id, UserId::from("usr_1".to_owned()));
    assert_eq!(scope, TokenScope::All);
    assert_eq!(db.free_jobs(Lane::Model).await.len(), 1);

    let id = ProjectId::from("prj_1".to_owned());
    let project = db.store.project(&id).await.unwrap().unwrap();
    assert_eq!(project.visibility, Visibility::Private);
    assert_eq!(project.preview_audience, Audience::Project);
    assert_eq!(project.site_audience, Audience::Members);
    let version = db.store.version(&id, 1).await.unwrap().unwrap();
    assert_eq!(version.template, "vanilla");

    // The syncs carry over, and outlive a disconnection.
    db.store.delete_remote(&id).await.unwrap();
    db.store
        .set_remote(&id, "https://git.example/a", "main")
        .await
        .unwrap();
    let remote = db.store.remote(&id).await.unwrap().unwrap();
    assert_eq!(remote.last_sync().unwrap().synced.commit, "c1");
    assert_eq!(remote.sync_at("c2").unwrap().synced.tree.as_str(), "t2");
}

/// Creates a schema 12 database in which the foreign channels `a` and `b` each hold the returned
/// events. Most of their batches are packs, and some are rows of `events`.
async fn create_with_packs(database: &Database) -> (AnyPool, Vec<StoredEvent>) {
    let channels = "
        INSERT INTO channels (id, head, epoch, closed, expires_at)
        VALUES ('a', 60, 1, 0, 9000000000000), ('b', 60, 1, 0, 9000000000000)";
    let pool = database.create_at_schema(12, channels).await;

    let mut events = Vec::new();
    for round in 0..12 {
        let is_packed = round % 5 != 0;
        let batch_size = [1, 1, 13][round % 3];
        let first_seq = events.len() + 1;
        for seq in first_seq..first_seq + batch_size {
            let kind = format!("a \"type\"\né{seq}");
            let text = "é".repeat(if seq == 20 { 9000 } else { seq });
            let json = serde_json::json!({"type": kind, "text": text}).to_string();
            let raw = RawEvent {
                kind,
                json: json.into(),
            };
            events.push(StoredEvent {
                seq: Seq(seq as i64),
                at: round as i64,
                raw,
            });
        }

        for channel in ["a", "b"] {
            if is_packed {
                insert_pack(&pool, channel, &events[first_seq - 1..]).await;
            } else {
                insert_rows(&pool, channel, &events[first_seq - 1..]).await;
            }
        }
    }

    (pool, events)
}

async fn insert_pack(pool: &AnyPool, channel: &str, events: &[StoredEvent]) {
    let contents: Vec<_> = events
        .iter()
        .map(|event| (&event.raw.kind, event.raw.json.len()))
        .collect();
    let bodies: Vec<u8> = events
        .iter()
        .flat_map(|event| event.raw.json.to_vec())
        .collect();

    sqlx::query(
        "INSERT INTO packs (first_seq, last_seq, channel_id, at, contents, bodies)
         VALUES ($1, $2, $3, $4, $5, $6)",
    )
    .bind(events[0].seq)
    .bind(events[events.len() - 1].seq)
    .bind(channel)
    .bind(events[0].at)
    .bind(serde_json::to_string(&contents).unwrap())
    .bind(bodies)
    .execute(pool)
    .await
    .unwrap();
}

async fn insert_rows(pool: &AnyPool, channel: &str, events: &[StoredEvent]) {
    for event in events {
        sqlx::query("INSERT INTO events VALUES ($1, $2, $3, $4, $5)")
            .bind(channel)
            .bind(event.seq)
            .bind(event.at)
            .bind(&event.raw.kind)
            .bind(&event.raw.json[..])
            .execute(pool)
            .await
            .unwrap();
    }
}

#[tokio::test]
async fn packed_events_read_back_whole_after_the_upgrade_and_their_channel_goes_on() {
    let database = Database::sqlite();
    let (pool, events) = create_with_packs(&database).await;
    pool.close().await;

    let db = Fixture::open(database).await;
    db.store.check_integrity().await.unwrap();
    assert_eq!(db.events("a").await, events);
    assert_eq!(db.events("b").await, events);

    let later = publish("a", vec![text("later").into()], foreign_terms(600));
    assert_eq!(seqs(&db.commit(later).await.unwrap().events), [61]);
}

#[tokio::test]
async fn a_damaged_pack_fails_the_upgrade_which_leaves_every_pack_as_it_was() {
    let database = Database::sqlite();
    let (pool, events) = create_with_packs(&database).await;
    let change_last_pack = async |sql| sqlx::query(sql).execute(&pool).await.unwrap();
    change_last_pack("UPDATE packs SET bodies = unhex(hex(bodies) || '20') WHERE id = 18").await;

    let Err(error) = database.open().await else {
        panic!("the upgrade passed")
    };
    assert!(error.to_string().contains("packs is damaged"), "{error}");

    // The events had been moved when it failed, so this shows that the move was rolled back.
    change_last_pack(
        "UPDATE packs SET bodies = substr(bodies, 1, length(bodies) - 1) WHERE id = 18",
    )
    .await;
    pool.close().await;
    let db = Fixture::open(database).await;
    assert_eq!(db.events("b").await, events);
}

#[tokio::test]
async fn an_old_snapshot_brings_its_packed_events_to_postgres() {
    let database = Database::sqlite();
    let (pool, events) = create_with_packs(&database).await;
    pool.close().await;

    let snapshot = Database::sqlite();
    Store::snapshot(&database.file(), &snapshot.file())
        .await
        .unwrap();
    let snapshot = Fixture::open(snapshot).await;
    let postgres = Fixture::postgres().await;
    snapshot.store.copy_into(&postgres.store).await.unwrap();
    assert_eq!(snapshot.events("a").await, events);
    assert_eq!(postgres.events("a").await, events);

    postgres.execute("UPDATE channels SET expires_at = 0").await;
    while postgres.store.expire_channel().await.unwrap().is_some() {}
    assert_eq!(postgres.count_rows("events").await, 0);
}

#[tokio::test]
async fn a_notification_reaches_another_node() {
    let db = Fixture::postgres().await;
    let mut listener = NotificationListener::listen(&db.database.url())
        .await
        .unwrap();

    db.store.notify("node run_1").await.unwrap();

    let received = tokio::time::timeout(Duration::from_secs(60), listener.next()).await;
    assert_eq!(received.unwrap().unwrap(), "node run_1");
}

#[tokio::test]
async fn a_pooler_that_refuses_the_drivers_parameter_is_answered_with_its_setting() {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let url = format!("postgres://test@{address}/test?sslmode=disable");

    // The message is that of PgBouncer 1.18, with its default settings.
    let pooler = async {
        let (mut client, _) = listener.accept().await.unwrap();
        let mut startup = vec![0; client.read_u32().await.unwrap() as usize - 4];
        client.read_exact(&mut startup).await.unwrap();
        assert!(String::from_utf8_lossy(&startup).contains("extra_float_digits"));

        let fields = b"SFATAL\0C08P01\0Munsupported startup parameter: extra_float_digits=2\0\0";
        client.write_u8(b'E').await.unwrap();
        client.write_u32(fields.len() as u32 + 4).await.unwrap();
        client.write_all(fields).await.unwrap();
    };

    let (opened, ()) = tokio::join!(Store::open_postgres(&url), pooler);
    let error = opened.err().unwrap();
    assert!(error.to_string().contains("ignore_startup_parameters"));
    assert!(!error.is_transient());
}
