//! Tests of groups, fences, sequence numbers and foreign channels.

use std::time::Duration;

use tokio::task::JoinSet;

use crate::protocol::ids::{ChannelId, Seq, now_millis};
use crate::protocol::log::{EventBody, RawEvent, Status, StatusChange, StoredEvent};
use crate::store::testing::*;
use crate::store::{BatchId, Channel, Commit, CommitError, Effect, Fence, Publication, Refusal};

on_both_databases!(
    a_refused_or_failed_commit_leaves_nothing_and_spares_its_group,
    a_lone_commit_that_is_refused_or_fails_late_leaves_nothing,
    a_commit_waits_for_another_process_that_has_the_lock,
    writers_on_several_nodes_leave_no_gap_and_readers_never_see_one,
    nothing_follows_the_terminal_event,
    a_commit_larger_than_one_insert_keeps_its_order,
    batches_that_are_reserved_together_fare_as_they_would_alone,
    a_numbered_batch_counts_once_against_the_same_cap_as_a_plain_one,
    plain_appends_from_two_nodes_share_the_database_with_other_writers,
    each_event_renews_a_channels_life_until_it_has_finished,
    every_page_reads_the_same_however_its_events_were_sent,
    a_channel_that_expires_takes_its_own_events_and_no_others,
);

async fn a_refused_or_failed_commit_leaves_nothing_and_spares_its_group(db: &Fixture) {
    let a = db.running().await;
    let b = db.running().await;
    let broken = Commit {
        effects: vec![first_version("x"), first_version("x")],
        ..say(&a, 1, "broken")
    };

    let group = [
        say(&b, 1, "b"),
        say(&a, 1, "1"),
        say(&a, 0, "stale"),
        broken,
        say(&a, 1, "2"),
    ];
    let outcomes = db.store.apply(&group).await;

    let applied: Vec<_> = outcomes.iter().map(Result::is_ok).collect();
    assert_eq!(applied, [true, true, false, false, true]);
    assert_eq!(db.log(&a).await[3..], [text("1"), text("2")]);
    assert_eq!(db.log(&b).await.len(), 4);
    assert_eq!(db.project_of(&a).await.version, None);
}

async fn a_lone_commit_that_is_refused_or_fails_late_leaves_nothing(db: &Fixture) {
    let run = db.running().await;
    let after_a_version = |effect| Commit {
        effects: vec![first_version("x"), effect],
        ..say(&run, 1, "no")
    };

    let refused = after_a_version(Effect::Decide {
        by: actor(&db.user("a@example.com").await),
        quote: None,
        approved: true,
    });
    assert_eq!(refusal(db.commit(refused).await), Refusal::NotWaiting);
    let failed = db.commit(after_a_version(first_version("x"))).await;
    assert!(matches!(failed, Err(CommitError::Store(_))));

    db.commit(say(&run, 1, "yes")).await.unwrap();
    assert_eq!(db.log(&run).await[3..], [text("yes")]);
    assert_eq!(db.project_of(&run).await.version, None);
}

async fn a_commit_waits_for_another_process_that_has_the_lock(db: &Fixture) {
    let run = db.running().await;
    let other = db.reopen().await.unwrap();
    let lock = other.begin_exclusive().await.unwrap();

    let mut ending = std::pin::pin!(db.commit(end(&run, Status::Cancelled)));
    let early = tokio::time::timeout(Duration::from_millis(100), &mut ending).await;
    assert!(early.is_err());

    lock.commit().await.unwrap();
    assert!(ending.await.unwrap().closed);
}

async fn writers_on_several_nodes_leave_no_gap_and_readers_never_see_one(db: &Fixture) {
    let a = db.running().await;
    let b = db.running().await;
    let mut writers = JoinSet::new();

    // Opposite orders would deadlock if groups did not sort their locks.
    for (first, second) in [(&a, &b), (&b, &a), (&a, &b)] {
        let node = db.reopen().await.unwrap();
        let group = [say(first, 1, "x"), say(second, 1, "x")];
        writers.spawn(async move {
            for _ in 0..30 {
                for outcome in node.apply(&group).await {
                    outcome.unwrap();
                }
            }
        });
    }

    while !writers.is_empty() {
        let seen = db.store.events(&(&a).into(), Seq(0), 1000).await.unwrap();
        assert_eq!(seqs(&seen), Vec::from_iter(1..=seen.len() as i64));
        // In a run's log, a gap would be read as an expired event.
        assert!(seen.iter().all(|event| event.raw.kind != "expired"));
        writers.try_join_next().transpose().unwrap();
    }
    assert_eq!(db.log(&a).await.len(), 93);
    assert_eq!(db.log(&b).await.len(), 93);
}

async fn nothing_follows_the_terminal_event(db: &Fixture) {
    let run = db.running().await;
    let late = Commit {
        fence: Fence::Open,
        ..say(&run, 1, "late")
    };

    let group = [
        end(&run, Status::Cancelled),
        end(&run, Status::Succeeded),
        late,
        say(&run, 2, "later"),
    ];
    let mut outcomes = db.store.apply(&group).await;

    assert!(outcomes.remove(0).unwrap().closed);
    for outcome in outcomes {
        assert_eq!(refusal(outcome), Refusal::Fenced);
    }
    let ending = EventBody::Status(StatusChange::new(Status::Cancelled));
    assert_eq!(db.log(&run).await[3..], [ending]);
    let summary = db.store.run(&run).await.unwrap().unwrap().summary;
    assert_eq!(summary.status, Status::Cancelled);
}

async fn a_commit_larger_than_one_insert_keeps_its_order(db: &Fixture) {
    let run = db.running().await;
    let bodies: Vec<_> = (0..300).map(|n| text(&format!("{n}\0"))).collect();

    let mut commit = say(&run, 1, "");
    commit.events = bodies.iter().cloned().map(Into::into).collect();
    db.commit(commit).await.unwrap();

    assert_eq!(db.log(&run).await[3..], bodies);
    let page = db.store.events(&(&run).into(), Seq(50), 2).await.unwrap();
    assert_eq!(seqs(&page), [51, 52]);
}

/// Returns `count` equal events.
fn events(count: usize) -> Vec<RawEvent> {
    vec![text("x").into(); count]
}

/// Returns the terms for a foreign channel that has room for five of [`events`].
fn room_for_five() -> Publication {
    Publication {
        max_bytes: 5 * events(1)[0].json.len() as i64,
        ..foreign_terms(60)
    }
}

fn numbered(terms: Publication, number: i64) -> Publication {
    Publication {
        batch: Some(BatchId {
            producer: "p".into(),
            number,
        }),
        ..terms
    }
}

/// Applies a group, and returns each commit's sequence numbers or its refusal.
async fn apply_for_seqs(db: &Fixture, group: &[Commit]) -> Vec<Result<Vec<i64>, Refusal>> {
    let outcomes = db.store.apply(group).await.into_iter();
    outcomes
        .map(|outcome| match outcome {
            Ok(committed) => Ok(seqs(&committed.events)),
            refused => Err(refusal(refused)),
        })
        .collect()
}

async fn batches_that_are_reserved_together_fare_as_they_would_alone(db: &Fixture) {
    let run = db.running().await;
    let append = |channel: &str, count| publish(channel, events(count), room_for_five());

    let first = [
        append("b", 2),
        append("a", 1),
        say(&run, 1, "between"),
        append("b", 1),
        append("z", 1),
        append("y", 1),
        append("x", 1),
    ];
    let expected = [&[1, 2][..], &[1], &[4], &[3], &[1], &[1], &[1]];
    assert_eq!(
        apply_for_seqs(db, &first).await,
        expected.map(|seqs| Ok(seqs.to_vec()))
    );

    // `b` has room for two more, and a run's channel is not a foreign one.
    let second = [
        append("b", 1),
        append("b", 2),
        append("b", 1),
        append(run.as_str(), 1),
        append("a", 2),
    ];
    let expected = [
        Ok(vec![4]),
        Err(Refusal::ChannelFull(0)),
        Ok(vec![5]),
        Err(Refusal::Fenced),
        Ok(vec![2, 3]),
    ];
    assert_eq!(apply_for_seqs(db, &second).await, expected);

    for (channel, count) in [("a", 3), ("b", 5), (run.as_str(), 4)] {
        assert_eq!(db.events(channel).await.len(), count, "{channel}");
    }

    // The rows that pad a statement are never stored.
    assert_eq!(db.store.channel(&String::new().into()).await.unwrap(), None);
    assert_eq!(db.count_rows("events").await, 15);
}

async fn a_numbered_batch_counts_once_against_the_same_cap_as_a_plain_one(db: &Fixture) {
    let batch = |number, count| publish("c", events(count), numbered(room_for_five(), number));
    let plain = |count| publish("c", events(count), room_for_five());

    let group = [
        batch(0, 2),
        plain(2),
        batch(0, 2),
        batch(1, 2),
        batch(1, 1),
        plain(1),
        batch(1, 1),
    ];
    let expected = [
        Ok(vec![1, 2]),
        Ok(vec![3, 4]),
        Err(Refusal::Duplicate),
        Err(Refusal::ChannelFull(0)),
        Ok(vec![5]),
        Err(Refusal::ChannelFull(0)),
        Err(Refusal::Duplicate),
    ];
    assert_eq!(apply_for_seqs(db, &group).await, expected);
    assert_eq!(db.events("c").await.len(), 5);
}

async fn plain_appends_from_two_nodes_share_the_database_with_other_writers(db: &Fixture) {
    let run = db.running().await;
    let appends = ["a", "b", "a"].map(|channel| publish(channel, events(2), foreign_terms(600)));

    // Each writer returns the numbers that it was given for the first commit of its groups.
    let mut writers = JoinSet::new();
    for node in [db.store.clone(), db.reopen().await.unwrap()] {
        for group in [appends.to_vec(), vec![say(&run, 1, "x")]] {
            let node = node.clone();
            writers.spawn(async move {
                let mut given = Vec::new();
                for _ in 0..20 {
                    given.extend(seqs(&node.apply(&group).await.remove(0).unwrap().events));
                }
                (group[0].channel.clone(), given)
            });
        }
    }

    let mut given_in_a = Vec::new();
    for (channel, given) in writers.join_all().await {
        if channel.as_str() == "a" {
            given_in_a.extend(given);
        }
    }
    given_in_a.sort();
    let expected: Vec<i64> = (0..40).flat_map(|n| [4 * n + 1, 4 * n + 2]).collect();
    assert_eq!(given_in_a, expected);

    for (channel, count) in [("a", 160), ("b", 80), (run.as_str(), 43)] {
        assert_eq!(db.events(channel).await.len(), count, "{channel}");
    }
}

async fn each_event_renews_a_channels_life_until_it_has_finished(db: &Fixture) {
    let append = || publish("a", events(1), foreign_terms(600));
    db.commit(append()).await.unwrap();

    // The life is renewed whether it was shorter, or the setting was once longer.
    for stored in [now_millis() + 599_000, i64::MAX] {
        db.execute(&format!("UPDATE channels SET expires_at = {stored}"))
            .await;
        let appended_at = db.commit(append()).await.unwrap().events[0].at;

        let query = sqlx::query_scalar("SELECT expires_at FROM channels");
        let expires_at: i64 = query.fetch_one(&db.store.readers).await.unwrap();
        assert_eq!(expires_at - appended_at, 600_000);
    }
    assert_eq!(db.store.expire_channel().await.unwrap(), None);

    // An event after a terminal status does not give the channel its long life back.
    let mut finishing = foreign_terms(600);
    finishing.foreign.as_mut().unwrap().finishes = true;
    db.commit(publish("a", events(1), finishing)).await.unwrap();
    let late = apply_for_seqs(db, &[append(), append()]).await;
    assert_eq!(late, [Ok(vec![5]), Ok(vec![6])]);

    let expired = db.store.expire_channel().await.unwrap();
    assert_eq!(expired, Some("a".to_owned().into()));
}

/// Publishes 48 events to `channel` and to "neighbour", in batches of several kinds and sizes.
/// Returns the events that the commits to `channel` reported.
async fn fill(db: &Fixture, channel: &str, life_seconds: u64) -> Vec<StoredEvent> {
    let mut reported = Vec::new();

    for round in 0..24 {
        let event = |length: usize| {
            let kind = format!("a \"type\"\né{round}");
            let text = "é".repeat(if round == 10 { 9000 } else { length });
            let json = serde_json::json!({"type": kind, "text": text}).to_string();
            RawEvent {
                kind,
                json: json.into(),
            }
        };
        let events: Vec<_> = (0..[1, 1, 4][round % 3]).map(event).collect();

        let mut terms = foreign_terms(life_seconds);
        if round % 7 == 0 {
            terms = numbered(terms, round as i64);
        }

        let group = [
            publish(channel, events.clone(), terms),
            publish("neighbour", events, foreign_terms(600)),
        ];
        let outcomes: Vec<_> = db
            .store
            .apply(&group)
            .await
            .into_iter()
            .map(Result::unwrap)
            .collect();
        reported.extend(outcomes[0].events.iter().cloned());
    }

    reported
}

async fn every_page_reads_the_same_however_its_events_were_sent(db: &Fixture) {
    let reported = fill(db, "c", 600).await;
    let other_node = db.reopen().await.unwrap();
    let id = ChannelId::from("c".to_owned());
    assert_eq!(seqs(&reported), Vec::from_iter(1..=48));

    for after in (0..=49).chain([i64::MAX]) {
        for limit in [1, 3, 30] {
            let expected: Vec<_> = reported
                .iter()
                .skip(after as usize)
                .take(limit)
                .cloned()
                .collect();
            let page = other_node.events(&id, Seq(after), limit).await.unwrap();
            assert_eq!(page, expected, "{limit} after {after}");
        }
    }

    let channel = other_node.channel(&id).await.unwrap().unwrap();
    for head in [0, 3, 25, 48_usize] {
        let earlier = Channel {
            head: Seq(head as i64),
            ..channel.clone()
        };
        let newest = other_node
            .newest_events(&earlier, [""; 5], 5)
            .await
            .unwrap();
        assert_eq!(newest, reported[head.saturating_sub(5)..head]);
    }
}

async fn a_channel_that_expires_takes_its_own_events_and_no_others(db: &Fixture) {
    fill(db, "c", 0).await;
    let neighbour = db.events("neighbour").await;

    while db.store.expire_channel().await.unwrap().is_some() {}
    assert_eq!(db.count_rows("events").await, 48);
    assert_eq!(db.events("neighbour").await, neighbour);

    // The same id starts again from 1, and has forgotten its batches' numbers.
    let anew = fill(db, "c", 600).await;
    assert_eq!(db.events("c").await, anew);
}
