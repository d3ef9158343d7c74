//! Admission, leases, holds and endings.

use super::*;
use crate::limits;

on_all!(
    admission_writes_the_run_its_job_and_its_first_events_or_nothing,
    caps_are_exact_when_nodes_race,
    a_repeated_request_names_its_first_run,
    a_precondition_holds_only_while_its_tree_is_the_head,
    a_lease_has_one_holder_and_its_successor_fences_it,
    only_leases_lost_in_a_row_count_towards_giving_up,
    a_new_job_is_left_to_the_worker_that_has_its_project_warm_while_that_is_alive,
    the_end_settles_open_holds_and_closes_open_steps_first,
    a_failed_run_keeps_its_draft_and_a_version_drops_it,
);

async fn admission_writes_the_run_its_job_and_its_first_events_or_nothing(db: &Fixture) {
    let run = db.queued().await;
    let message = Body::Message {
        content: "a NUL \0 and é".into(),
        replay: false,
        images: Vec::new(),
        new_conversation: false,
    };
    assert_eq!(
        db.log(&run).await,
        [Body::Status(StatusChange::to(Status::Queued)), message]
    );

    let second = admission(&db.project_of(&run).await, Caps::default(), None);
    let channel = second.channel.clone();
    assert_eq!(refusal(db.one(second).await), Refusal::ProjectBusy);
    assert_eq!(db.store.channel(&channel).await.unwrap(), None);
    assert_eq!(
        db.store
            .free_jobs(Lane::Model, Claimant::After(&String::new().into()), 10)
            .await
            .unwrap(),
        [Job {
            user: db.project_of(&run).await.owner,
            run,
            epoch: Epoch(0),
            held: false
        }]
    );
}

async fn caps_are_exact_when_nodes_race(db: &Fixture) {
    let nodes = [
        db.reopen().await.unwrap(),
        db.reopen().await.unwrap(),
        db.reopen().await.unwrap(),
    ];
    let race = async |email| {
        let mut commits = Vec::new();
        for _ in 0..12 {
            commits.push([admission(
                &db.project(email).await,
                Caps {
                    all: Some(3),
                    per_user: Some(2),
                    ..Caps::default()
                },
                None,
            )]);
        }

        let results = futures_util::future::join_all(
            commits
                .iter()
                .zip(nodes.iter().cycle())
                .map(|(commit, node)| node.apply(commit)),
        )
        .await;
        results
            .into_iter()
            .flatten()
            .filter(Result::is_err)
            .map(refusal)
            .collect::<Vec<_>>()
    };
    assert_eq!(race("a@example.com").await, vec![Refusal::UserFull(2); 10]);
    assert_eq!(
        race("b@example.com").await,
        vec![Refusal::ServerFull(3); 11]
    );
}

async fn a_repeated_request_names_its_first_run(db: &Fixture) {
    let project = db.project("a@example.com").await;
    let admit = |request| admission(&project, Caps::default(), key("k", request));
    let first = admit("same");
    let id = RunId::from(first.channel.as_str().to_owned());
    db.one(first).await.unwrap();
    assert_eq!(refusal(db.one(admit("same")).await), Refusal::Repeated(id));
    assert_eq!(refusal(db.one(admit("other")).await), Refusal::KeyReused);
}

async fn a_precondition_holds_only_while_its_tree_is_the_head(db: &Fixture) {
    let project = db.project("a@example.com").await;
    let admit = |precondition| {
        let mut commit = admission(&project, Caps::default(), None);
        let Effect::Admit(run) = &mut commit.effects[0] else {
            unreachable!()
        };
        run.precondition = precondition;
        db.one(commit)
    };
    assert_eq!(
        refusal(admit(Precondition::HeldAt(Digest::of("older"))).await),
        Refusal::Stale
    );

    admit(Precondition::HeldAt(project.tree.clone()))
        .await
        .unwrap();
}

async fn until_free(db: &Fixture) -> i64 {
    for _ in 0..10_000 {
        if let Some(job) = db
            .store
            .free_jobs(Lane::Model, Claimant::After(&String::new().into()), 1)
            .await
            .unwrap()
            .pop()
        {
            return job.epoch.0;
        }
    }
    panic!("the job never came free");
}

async fn a_lease_has_one_holder_and_its_successor_fences_it(db: &Fixture) {
    let run = db.running().await;
    assert_eq!(
        db.store
            .free_jobs(Lane::Model, Claimant::After(&String::new().into()), 1)
            .await
            .unwrap(),
        []
    );

    for epoch in [0, 1] {
        assert_eq!(
            refusal(db.effects(&run, epoch, vec![claim(60_000)]).await),
            Refusal::Fenced
        );
    }

    db.effects(&run, 1, vec![Effect::RenewLease(Duration::ZERO)])
        .await
        .unwrap();
    assert_eq!(
        db.effects(&run, until_free(db).await, vec![claim(60_000)])
            .await
            .unwrap()
            .epoch,
        Epoch(2)
    );

    assert_eq!(
        refusal(db.one(say(&run, 1, "stale")).await),
        Refusal::Fenced
    );
    assert_eq!(
        refusal(db.effects(&run, 1, vec![hold(&CallId::generate())]).await),
        Refusal::Fenced
    );

    db.one(say(&run, 2, "fresh")).await.unwrap();
}

async fn only_leases_lost_in_a_row_count_towards_giving_up(db: &Fixture) {
    let run = db.queued().await;
    for _ in 0..10 {
        let epoch = db
            .effects(&run, until_free(db).await, vec![claim(60_000)])
            .await
            .unwrap()
            .epoch;
        db.effects(&run, epoch.0, vec![Effect::HandBack])
            .await
            .unwrap();
    }

    for _ in 0..10 {
        let claimed = db
            .effects(&run, until_free(db).await, vec![claim(0)])
            .await
            .unwrap();
        assert!(
            !claimed.closed,
            "crashes with a turn between them were counted"
        );

        let turn = Effect::StoreTurn {
            body: Vec::new(),
            draft: crate::protocol::ids::Digest::of("draft"),
        };
        db.effects(&run, claimed.epoch.0, vec![turn]).await.unwrap();
    }

    for _ in 0..limits::LOST_LEASES {
        assert!(
            !db.effects(&run, until_free(db).await, vec![claim(0)])
                .await
                .unwrap()
                .closed
        );
    }
    assert!(
        db.effects(&run, until_free(db).await, vec![claim(0)])
            .await
            .unwrap()
            .closed
    );
    assert_eq!(
        db.store
            .run(&run)
            .await
            .unwrap()
            .unwrap()
            .summary
            .reason
            .as_deref(),
        Some("worker_lost")
    );
    assert_eq!(
        db.store
            .free_jobs(Lane::Model, Claimant::After(&String::new().into()), 1)
            .await
            .unwrap(),
        []
    );
}

fn usage(input: i64, estimated: bool) -> Usage {
    let tokens = Tokens {
        input,
        ..Tokens::default()
    };
    Usage {
        model: "m".into(),
        purpose: "work".into(),
        tokens,
        cost_micros: None,
        source: UsageSource::Meter,
        estimated,
    }
}

fn hold(call: &CallId) -> Effect {
    Effect::Hold(Box::new(Hold {
        call: call.clone(),
        step: Some("turn-1".into()),
        estimate: usage(100, true),
        price: None,
        output: 0..=0,
        payer: Payer::Server,
        default_budget: None,
        monthly_budget: None,
        token_caps: Some(super::super::TokenCaps {
            run: None,
            month: None,
        }),
        life: None,
    }))
}

/// A fault there would cost only speed, since the pool then applies the commit.
#[tokio::test(flavor = "multi_thread")]
async fn the_direct_connection_takes_a_run_from_its_admission_to_its_end() {
    let db = Fixture::sqlite().await;
    let call = CallId::generate();
    let project = db.project("a@example.com").await;
    let admitted = admission(&project, Caps::default(), key("key", "request"));
    let effects = [
        claim(60_000),
        hold(&call),
        Effect::Settle {
            call,
            usage: usage(7, false),
        },
        Effect::StoreTurn {
            body: vec![0, 255],
            draft: Digest::of("draft"),
        },
        Effect::AddVersion {
            number: 1,
            tree: Digest::of("draft"),
            kept: None,
        },
        Effect::End(StatusChange::to(Status::Succeeded)),
    ];
    let later = effects.map(|effect| Commit {
        fence: Fence::Open,
        effects: vec![effect],
        ..admitted.clone()
    });
    for commit in [admitted].into_iter().chain(later) {
        let outcomes = db.store.apply_directly(std::slice::from_ref(&commit)).await;
        assert!(
            matches!(
                outcomes.as_ref().map(|all| all.as_deref()),
                Some(Ok([Ok(_)]))
            ),
            "{commit:?}: {outcomes:?}"
        );
    }
    assert_eq!(
        db.store
            .project(&project.id)
            .await
            .unwrap()
            .unwrap()
            .version,
        Some(1)
    );
}

async fn the_end_settles_open_holds_and_closes_open_steps_first(db: &Fixture) {
    let run = db.running().await;
    let [settled, released, open] = [(); 3].map(|()| CallId::generate());
    let settle = || Effect::Settle {
        call: settled.clone(),
        usage: usage(7, false),
    };

    let step = |state| {
        Body::Step(Step {
            labels: Labels::new(),
            id: "turn-1".into(),
            name: "Turn".into(),
            state,
            attempt: 1,
            parent: None,
            depends_on: vec![],
        })
    };

    let effects = vec![
        hold(&settled),
        hold(&released),
        hold(&open),
        settle(),
        settle(),
        Effect::Release(released.clone()),
    ];

    db.one(Commit {
        events: vec![step(State::Running).into()],
        effects,
        ..say(&run, 1, "")
    })
    .await
    .unwrap();

    db.one(end(&run, Status::Cancelled)).await.unwrap();

    let ending = Body::Status(StatusChange::to(Status::Cancelled));
    assert_eq!(
        db.log(&run).await[4..],
        [
            Body::Usage(usage(7, false)),
            Body::Usage(usage(100, true)),
            step(State::Cancelled),
            ending
        ]
    );

    let total = db.store.run(&run).await.unwrap().unwrap().summary.usage();
    assert_eq!((total.tokens.input, total.estimated), (107, true));
}

async fn a_failed_run_keeps_its_draft_and_a_version_drops_it(db: &Fixture) {
    let run = db.running().await;
    let turn = |draft: &str| Effect::StoreTurn {
        body: b"\0\xff".into(),
        draft: Digest::of(draft),
    };

    db.effects(
        &run,
        1,
        vec![
            turn("one"),
            turn("two"),
            Effect::End(StatusChange::to(Status::Failed)),
        ],
    )
    .await
    .unwrap();

    let turns = db.store.turns(&run).await.unwrap();
    assert_eq!(
        (turns.len(), &turns[0].body[..], &turns[0].draft),
        (2, &b"\0\xff"[..], &Digest::of("one"))
    );

    let project = db.project_of(&run).await;
    assert_eq!(
        (&project.draft, project.version),
        (&Some(Digest::of("two")), None)
    );
    assert!(
        db.store
            .app(crate::store::AppAddress::Name(&project.preview_name))
            .await
            .unwrap()
            .is_none()
    );

    let mut next = admission(&project, Caps::default(), None);
    let build = NewBuild {
        id: BuildId::generate(),
        version: 1,
        purpose: crate::protocol::sites::BuildPurpose::Preview,
        base: String::new(),
        output: Digest::of("site"),
        report: Vec::new(),
        thumbnail: None,
    };

    next.effects.extend([
        Effect::AddVersion {
            number: 1,
            tree: Digest::of("three"),
            kept: None,
        },
        Effect::AddBuild(build),
    ]);

    db.one(next).await.unwrap();
    let project = db.project_of(&run).await;
    assert_eq!(
        (
            project.draft,
            project.version,
            project.preview_version,
            project.tree
        ),
        (None, Some(1), Some(1), Digest::of("three"))
    );

    let app = db
        .store
        .app(crate::store::AppAddress::Name(&project.preview_name))
        .await
        .unwrap()
        .unwrap();
    assert_eq!(app.output, Digest::of("site"));
    assert_eq!(
        db.store.recent_outputs(&app, 5).await.unwrap(),
        [Digest::of("site")]
    );
    assert_eq!(
        db.store.version_tree(&project.id, 1).await.unwrap(),
        Some(Digest::of("three"))
    );
}

async fn a_new_job_is_left_to_the_worker_that_has_its_project_warm_while_that_is_alive(
    db: &Fixture,
) {
    let [warm, cold] = [(); 2].map(|()| Presence {
        id: WorkerId::generate(),
        host: String::new(),
        concurrency: 1,
    });

    let first = db.queued().await;
    let hour = Duration::from_secs(3600);
    db.effects(
        &first,
        0,
        vec![Effect::Claim {
            worker: warm.id.clone(),
            lease: hour,
        }],
    )
    .await
    .unwrap();

    db.one(end(&first, Status::Succeeded)).await.unwrap();
    db.one(admission(
        &db.project_of(&first).await,
        Caps::default(),
        None,
    ))
    .await
    .unwrap();

    for (age, life, disk_low, offered) in [
        (-60_000, hour, false, 0),
        (60_000, hour, false, 1),
        (-60_000, Duration::ZERO, false, 1),
        (-60_000, hour, true, 1),
    ] {
        sqlx::query("UPDATE runs SET created_at = $1")
            .bind(now_millis() - age)
            .execute(&db.store.writer)
            .await
            .unwrap();
        db.store.note_worker(&warm, life, disk_low).await.unwrap();
        let free = async |id| {
            db.store
                .free_jobs(Lane::Model, Claimant::Worker { id, warm: hour }, 9)
                .await
                .unwrap()
                .len()
        };
        assert_eq!(
            [free(&warm.id).await, free(&cold.id).await],
            [1, offered],
            "{age} {life:?} {disk_low}"
        );
    }
}
