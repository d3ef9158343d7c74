//! Groups, fences and sequence numbers.

use super::*;

on_all!(
    a_refused_or_failed_commit_leaves_nothing_and_spares_its_group,
    a_lone_commit_that_is_refused_or_fails_late_leaves_nothing,
    a_commit_waits_for_another_process_that_has_the_lock,
    writers_on_several_nodes_leave_no_gap_and_readers_never_see_one,
    nothing_follows_the_terminal_event,
    batches_that_are_reserved_together_fare_as_they_would_alone,
    a_commit_larger_than_one_insert_keeps_its_order,
    plain_appends_from_two_nodes_share_the_database_with_other_writers,
);

async fn a_refused_or_failed_commit_leaves_nothing_and_spares_its_group(db: &Fixture) {
    let a = db.running().await;
    let b = db.running().await;
    let version = || Effect::AddVersion {
        number: 1,
        tree: Digest::of("x"),
        kept: None,
    };

    let broken = Commit {
        effects: vec![version(), version()],
        ..say(&a, 1, "broken")
    };

    let results = db
        .store
        .apply(&[
            say(&b, 1, "b"),
            say(&a, 1, "1"),
            say(&a, 0, "stale"),
            broken,
            say(&a, 1, "2"),
        ])
        .await;
    assert_eq!(
        results.iter().map(Result::is_ok).collect::<Vec<_>>(),
        [true, true, false, false, true]
    );
    assert_eq!(
        db.log(&a).await[3..],
        ["1", "2"].map(|text| Body::Text { text: text.into() })
    );
    assert_eq!(db.log(&b).await.len(), 4);
    assert_eq!(db.project_of(&a).await.version, None);
}

async fn a_lone_commit_that_is_refused_or_fails_late_leaves_nothing(db: &Fixture) {
    let run = db.running().await;
    let version = || Effect::AddVersion {
        number: 1,
        tree: Digest::of("x"),
        kept: None,
    };

    let after_a_version = async |effect| {
        db.one(Commit {
            effects: vec![version(), effect],
            ..say(&run, 1, "no")
        })
        .await
    };
    assert_eq!(
        refusal(
            after_a_version(Effect::Decide {
                quote: None,
                approved: true
            })
            .await
        ),
        Refusal::NotWaiting
    );
    assert!(matches!(
        after_a_version(version()).await,
        Err(CommitError::Store(_))
    ));

    db.one(say(&run, 1, "yes")).await.unwrap();
    assert_eq!(db.log(&run).await[3..], [Body::Text { text: "yes".into() }]);
    assert_eq!(db.project_of(&run).await.version, None);
}

async fn a_commit_waits_for_another_process_that_has_the_lock(db: &Fixture) {
    let run = db.running().await;
    let other = db.reopen().await.unwrap();
    let locked = other.begin_alone().await.unwrap();
    let mut ending = std::pin::pin!(db.one(end(&run, Status::Cancelled)));
    assert!(
        tokio::time::timeout(Duration::from_millis(100), &mut ending)
            .await
            .is_err()
    );

    locked.commit().await.unwrap();
    assert!(ending.await.unwrap().closed);
}

async fn writers_on_several_nodes_leave_no_gap_and_readers_never_see_one(db: &Fixture) {
    let a = db.running().await;
    let b = db.running().await;
    let mut writers = tokio::task::JoinSet::new();

    // Opposite orders would deadlock if groups did not sort their locks.
    for (first, second) in [(&a, &b), (&b, &a), (&a, &b)] {
        let node = db.reopen().await.unwrap();
        let first = first.clone();
        let second = second.clone();
        writers.spawn(async move {
            for _ in 0..30 {
                node.apply(&[say(&first, 1, "x"), say(&second, 1, "x")])
                    .await
                    .into_iter()
                    .for_each(|result| drop(result.unwrap()));
            }
        });
    }

    while !writers.is_empty() {
        let seen = db.store.events(&(&a).into(), Seq(0), 1000).await.unwrap();
        assert!(
            seen.iter()
                .map(|event| event.seq.0)
                .eq(1..=seen.len() as i64)
        );
        writers.try_join_next().transpose().unwrap();
    }
    assert_eq!((db.log(&a).await.len(), db.log(&b).await.len()), (93, 93));
}

async fn nothing_follows_the_terminal_event(db: &Fixture) {
    let run = db.running().await;
    let late = Commit {
        fence: Fence::Open,
        ..say(&run, 1, "late")
    };

    let mut results = db
        .store
        .apply(&[
            end(&run, Status::Cancelled),
            end(&run, Status::Succeeded),
            late,
            say(&run, 2, "later"),
        ])
        .await;
    assert!(results.remove(0).unwrap().closed);

    results
        .into_iter()
        .for_each(|result| assert_eq!(refusal(result), Refusal::Fenced));
    assert_eq!(
        db.log(&run).await[3..],
        [Body::Status(StatusChange::to(Status::Cancelled))]
    );
    assert_eq!(
        db.store.run(&run).await.unwrap().unwrap().summary.status,
        Status::Cancelled
    );
}

async fn a_commit_larger_than_one_insert_keeps_its_order(db: &Fixture) {
    let run = db.running().await;
    let bodies: Vec<_> = (0..100)
        .map(|n| Body::Log {
            text: format!("{n}\0"),
        })
        .collect();
    db.one(Commit {
        events: bodies.iter().cloned().map(Into::into).collect(),
        ..say(&run, 1, "")
    })
    .await
    .unwrap();
    assert_eq!(db.log(&run).await[3..], bodies);

    let page = db.store.events(&(&run).into(), Seq(50), 2).await.unwrap();
    assert_eq!(
        page.iter().map(|event| event.seq).collect::<Vec<_>>(),
        [Seq(51), Seq(52)]
    );
}

async fn batches_that_are_reserved_together_fare_as_they_would_alone(db: &Fixture) {
    let run = db.running().await;
    let one_event = say(&run, 1, "x").events[0].json.len() as i64;
    let publish = |id: &str, count: usize| {
        let life = Duration::from_secs(60);
        let foreign = Some(Foreign {
            finishes: false,
            life,
            afterlife: life,
        });

        let fence = Fence::Published(Publication {
            batch: None,
            max_bytes: 5 * one_event,
            foreign,
        });

        Commit {
            channel: id.to_owned().into(),
            fence,
            events: vec![say(&run, 1, "x").events[0].clone(); count],
            effects: Vec::new(),
        }
    };

    let numbers = async |group: &[Commit]| -> Vec<Vec<i64>> {
        let results = db.store.apply(group).await.into_iter();
        results
            .map(|done| {
                done.map_or(Vec::new(), |done| {
                    done.events.iter().map(|event| event.seq.0).collect()
                })
            })
            .collect()
    };

    let first = [
        publish("b", 2),
        publish("a", 1),
        say(&run, 1, "between"),
        publish("b", 1),
        publish("z", 1),
        publish("y", 1),
    ];
    assert_eq!(
        numbers(&first).await,
        [&[1, 2][..], &[1], &[4], &[3], &[1], &[1]]
    );

    // `b` has room for two more, and a run's channel is no foreign one.
    let second = [
        publish("b", 1),
        publish("b", 2),
        publish("b", 1),
        publish(run.as_str(), 1),
        publish("a", 2),
    ];
    assert_eq!(numbers(&second).await, [&[4][..], &[], &[5], &[], &[2, 3]]);

    for (id, count) in [("a", 3), ("b", 5), ("", 0), (run.as_str(), 4)] {
        assert_eq!(db.log(&id.to_owned().into()).await.len(), count, "{id}");
    }
}

async fn plain_appends_from_two_nodes_share_the_database_with_other_writers(db: &Fixture) {
    let run = db.running().await;
    let event = say(&run, 1, "x").events.remove(0);
    let publish = |id: &str, finishes| {
        let foreign = Some(Foreign {
            finishes,
            life: Duration::from_secs(600),
            afterlife: Duration::ZERO,
        });

        let fence = Fence::Published(Publication {
            batch: None,
            max_bytes: i64::MAX,
            foreign,
        });

        Commit {
            channel: id.to_owned().into(),
            fence,
            events: vec![event.clone(); 2],
            effects: Vec::new(),
        }
    };

    let group = [
        publish("a", false),
        publish("b", false),
        publish("a", false),
    ];
    let nodes = [db.store.clone(), db.reopen().await.unwrap()];
    let writers = nodes.into_iter().flat_map(|node| {
        [
            (node.clone(), group.to_vec()),
            (node, vec![say(&run, 1, "x")]),
        ]
    });
    let writers = writers.map(|(node, group)| async move {
        let mut told = Vec::new();
        for _ in 0..20 {
            told.extend(
                node.apply(&group)
                    .await
                    .remove(0)
                    .unwrap()
                    .events
                    .iter()
                    .map(|event| event.seq.0),
            );
        }

        (group[0].channel.clone(), told)
    });

    let told = tokio::task::JoinSet::from_iter(writers).join_all().await;
    let told_of_a = told
        .iter()
        .filter(|(channel, _)| channel.as_str() == "a")
        .flat_map(|(_, told)| told);
    assert!(
        std::collections::BTreeSet::from_iter(told_of_a.copied())
            .into_iter()
            .eq((0..40).flat_map(|n| [4 * n + 1, 4 * n + 2]))
    );

    for (id, count) in [("a", 160), ("b", 80), (run.as_str(), 43)] {
        assert_eq!(db.log(&id.to_owned().into()).await.len(), count, "{id}");
    }

    // Each event renews a channel's life, whether that was nearly over or the setting was once longer.
    for stored in [now_millis() + 599_000, i64::MAX] {
        let set = sqlx::query("UPDATE channels SET expires_at = $1 WHERE id = 'a'").bind(stored);
        set.execute(&db.store.writer).await.unwrap();
        let at = db.one(publish("a", false)).await.unwrap().events[0].at;
        let expiry = sqlx::query_scalar::<_, i64>("SELECT expires_at FROM channels WHERE id = 'a'");
        assert!(
            (600_000..=604_000)
                .contains(&(expiry.fetch_one(&db.store.readers).await.unwrap() - at))
        );
    }

    // An event after a terminal status does not give the channel its long life back.
    assert!(db.store.expire_channel().await.unwrap().is_none());
    db.one(publish("b", true)).await.unwrap();
    let late = [publish("b", false)];
    match db.store.apply_directly(&late).await {
        Some(done) => assert_eq!(done.unwrap().remove(0).unwrap().events[0].seq, Seq(83)),
        None => assert!(db.store.direct.is_none() && db.store.apply(&late).await[0].is_ok()),
    }
    assert_eq!(
        db.store.expire_channel().await.unwrap(),
        Some("b".to_owned().into())
    );
}
