//! Tests of the audit trail's paging, its filters by time and its retention.

use std::time::Duration;

use crate::protocol::ids::now_millis;
use crate::protocol::operations::{AuditAction, AuditFilter};
use crate::store::AuditActor;
use crate::store::testing::*;

on_both_databases!(
    a_page_of_the_trail_ends_at_its_cursor_or_its_time_whichever_is_earlier,
    retention_deletes_only_the_entries_that_are_older,
);

/// Adds an entry of this time, in Unix microseconds.
async fn add_entry(db: &Fixture, subject: &str, micros: i64) {
    db.execute(&format!(
        "INSERT INTO audit (id, action, subject, details)
         VALUES ('aud_{micros:014x}0000000000', 'audit.exported', '{subject}', '{{}}')"
    ))
    .await;
}

async fn subjects(db: &Fixture, filter: &AuditFilter, before: Option<&str>) -> Vec<String> {
    let entries = db.store.audit_entries(filter, before, 10).await.unwrap();
    entries.into_iter().map(|entry| entry.subject).collect()
}

async fn a_page_of_the_trail_ends_at_its_cursor_or_its_time_whichever_is_earlier(db: &Fixture) {
    for (subject, micros) in [
        ("a", 999),
        ("b", 1000),
        ("c", 2999),
        ("d", 3000),
        ("e", 4000),
    ] {
        add_entry(db, subject, micros).await;
    }

    let everything = AuditFilter::default();
    let all = db.store.audit_entries(&everything, None, 10).await.unwrap();
    let times: Vec<_> = all.iter().map(|entry| entry.at).collect();
    assert_eq!(times, [4, 3, 2, 1, 0]);

    let filter = AuditFilter {
        since: Some(1),
        until: Some(3),
        ..everything
    };
    let (e, c) = (all[0].id.as_str(), all[2].id.as_str());
    assert_eq!(subjects(db, &filter, None).await, ["c", "b"]);
    assert_eq!(subjects(db, &filter, Some(e)).await, ["c", "b"]);
    assert_eq!(subjects(db, &filter, Some(c)).await, ["b"]);
}

async fn retention_deletes_only_the_entries_that_are_older(db: &Fixture) {
    let hours_ago = |hours: i64| (now_millis() - hours * 3_600_000) * 1000;
    add_entry(db, "expired", hours_ago(25)).await;
    add_entry(db, "kept", hours_ago(23)).await;
    let entry = AuditActor::Operator.did(AuditAction::AuditExported, "new");
    db.store.record(entry).await.unwrap();

    let day = Duration::from_secs(24 * 3600);
    db.store.delete_old_audit_entries(day).await.unwrap();

    let left = subjects(db, &AuditFilter::default(), None).await;
    assert_eq!(left, ["new", "kept"]);
}
