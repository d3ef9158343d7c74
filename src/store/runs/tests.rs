//! Tests of admission, the order of the queue, leases and endings.

use std::collections::HashMap;
use std::time::Duration;

use futures_util::future::join_all;

use crate::limits;
use crate::protocol::ids::{BuildId, CallId, Digest, Epoch, RunId, WorkerId, now_millis};
use crate::protocol::log::{
    EventBody, State, Status, StatusChange, Step, Tokens, Usage, UsageSource,
};
use crate::protocol::runs::RunKind;
use crate::protocol::sites::BuildPurpose;
use crate::store::testing::*;
use crate::store::{
    AppAddress, Caps, Claimant, Commit, Committed, Effect, Hold, Job, Lane, NewBuild, Payer,
    Precondition, Refusal, RunFilter, TokenCaps, WorkerInfo,
};

on_both_databases!(
    admission_writes_the_run_its_job_and_its_first_events_or_nothing,
    caps_are_exact_when_nodes_race,
    a_repeated_request_names_its_first_run,
    a_precondition_holds_only_while_its_tree_is_the_head,
    runs_are_listed_by_their_filters,
    nobody_starves_while_others_take_turns,
    runs_that_have_ended_cost_one_round_at_most,
    a_new_job_is_left_to_the_live_worker_that_has_its_project_warm,
    a_lease_has_one_holder_and_its_successor_fences_it,
    only_leases_lost_in_a_row_count_towards_giving_up,
    the_end_settles_open_holds_and_closes_open_steps_first,
    a_failed_run_keeps_its_draft_and_a_version_drops_it,
);

async fn admission_writes_the_run_its_job_and_its_first_events_or_nothing(db: &Fixture) {
    let run = db.queued().await;
    let project = db.project_of(&run).await;
    let queued = EventBody::Status(StatusChange::new(Status::Queued));
    let message = EventBody::Message {
        content: "a NUL \0 and é".into(),
        replay: false,
        images: Vec::new(),
        files: Vec::new(),
        new_conversation: false,
    };
    assert_eq!(db.log(&run).await, [queued, message]);

    let second = admission(&project, Caps::default(), None);
    let second_channel = second.channel.clone();
    assert_eq!(refusal(db.commit(second).await), Refusal::ProjectBusy);
    assert_eq!(db.store.channel(&second_channel).await.unwrap(), None);

    let job = Job {
        run,
        user: project.owner,
        epoch: Epoch(0),
        held: false,
    };
    assert_eq!(db.free_jobs(Lane::Model).await, [job]);
}

async fn caps_are_exact_when_nodes_race(db: &Fixture) {
    let caps = Caps {
        all: Some(3),
        per_user: Some(2),
        ..Caps::default()
    };
    let mut nodes = Vec::new();
    for _ in 0..3 {
        nodes.push(db.reopen().await.unwrap());
    }

    let refusals_of_12_at_once = async |email| {
        let mut groups = Vec::new();
        for _ in 0..12 {
            groups.push([admission(&db.project(email).await, caps, None)]);
        }

        let racers = groups.iter().zip(nodes.iter().cycle());
        let outcomes = join_all(racers.map(|(group, node)| node.apply(group))).await;
        let refused = outcomes.into_iter().flatten().filter(Result::is_err);
        refused.map(refusal).collect::<Vec<_>>()
    };

    let refusals = refusals_of_12_at_once("a@example.com").await;
    assert_eq!(refusals, vec![Refusal::UserFull(2); 10]);
    let refusals = refusals_of_12_at_once("b@example.com").await;
    assert_eq!(refusals, vec![Refusal::ServerFull(3); 11]);
}

async fn a_repeated_request_names_its_first_run(db: &Fixture) {
    let project = db.project("a@example.com").await;
    let request = |body| admission(&project, Caps::default(), idempotency("k", body));

    let first = request("same");
    let first_run = RunId::from(first.channel.as_str().to_owned());
    db.commit(first).await.unwrap();

    assert_eq!(
        refusal(db.commit(request("same")).await),
        Refusal::Repeated(first_run)
    );
    assert_eq!(
        refusal(db.commit(request("other")).await),
        Refusal::KeyReused
    );
}

async fn a_precondition_holds_only_while_its_tree_is_the_head(db: &Fixture) {
    let project = db.project("a@example.com").await;
    let checked_at = |tree| {
        let mut commit = admission(&project, Caps::default(), None);
        let Effect::Admit(run) = &mut commit.effects[0] else {
            unreachable!()
        };
        run.precondition = Precondition::HeldAt(tree);
        commit
    };

    let stale = db.commit(checked_at(Digest::of("older"))).await;
    assert_eq!(refusal(stale), Refusal::Stale);
    db.commit(checked_at(project.tree.clone())).await.unwrap();
}

async fn runs_are_listed_by_their_filters(db: &Fixture) {
    let running = db.running().await;
    let first = db.queued().await;
    let second = db.queued().await;
    let project = db.project_of(&first).await;
    assert_eq!(db.store.queue_position(&first).await.unwrap(), 1);
    assert_eq!(db.store.queue_position(&second).await.unwrap(), 2);

    let by_state_and_name = RunFilter {
        status: Some(Status::Running),
        kind: Some(RunKind::Agent),
        name: "RU",
        ..RunFilter::default()
    };
    let by_project = RunFilter {
        project: Some(&project.id),
        ..RunFilter::default()
    };
    let edits = RunFilter {
        kind: Some(RunKind::Edit),
        ..RunFilter::default()
    };

    for (filter, expected) in [
        (by_state_and_name, vec![running]),
        (by_project, vec![first]),
        (edits, vec![]),
    ] {
        let runs = db
            .store
            .runs(Some(&project.owner), &filter, 9)
            .await
            .unwrap();
        let ids: Vec<_> = runs.into_iter().map(|run| run.id).collect();
        assert_eq!(ids, expected);
    }
}

/// There is one slot. `a` has sent three messages at once, while `b` and `c` each send again as
/// soon as their run ends.
async fn nobody_starves_while_others_take_turns(db: &Fixture) {
    let mut senders = HashMap::new();
    for name in ["a", "a", "a", "b", "c"] {
        senders.insert(db.queued_by(name).await, name);
    }

    let mut order = String::new();
    for _ in 0..9 {
        let run = db.free_jobs(Lane::Model).await.remove(0).run;
        assert_eq!(db.store.queue_position(&run).await.unwrap(), 1);
        let succeed = Effect::End(StatusChange::new(Status::Succeeded));
        db.effects(&run, 0, vec![claim(60_000), succeed])
            .await
            .unwrap();

        let name = senders[&run];
        order.push_str(name);
        if name != "a" {
            senders.insert(db.queued_by(name).await, name);
        }
    }

    assert_eq!(order, "abcabcabc");
    assert_eq!(db.free_jobs(Lane::Edit).await, []);
}

async fn runs_that_have_ended_cost_one_round_at_most(db: &Fixture) {
    db.running().await;
    for _ in 0..6 {
        let run = db.queued_by("b").await;
        db.commit(end(&run, Status::Cancelled)).await.unwrap();
    }

    let run = db.queued_by("b").await;
    for _ in 0..5 {
        db.queued_by("c").await;
    }
    assert_eq!(db.store.queue_position(&run).await.unwrap(), 2);
}

async fn a_new_job_is_left_to_the_live_worker_that_has_its_project_warm(db: &Fixture) {
    let hour = Duration::from_secs(3600);
    let warm = WorkerInfo {
        id: WorkerId::generate(),
        host: String::new(),
        concurrency: 1,
    };
    let cold = WorkerId::generate();

    let first = db.queued().await;
    let claim = Effect::Claim {
        worker: warm.id.clone(),
        lease: hour,
    };
    db.effects(&first, 0, vec![claim]).await.unwrap();
    db.commit(end(&first, Status::Succeeded)).await.unwrap();
    let second = admission(&db.project_of(&first).await, Caps::default(), None);
    db.commit(second).await.unwrap();

    let count_jobs_for = async |id| {
        let claimant = Claimant::Worker { id, warm: hour };
        db.store
            .free_jobs(Lane::Model, claimant, 9)
            .await
            .unwrap()
            .len()
    };

    for (job_age, worker_life, disk_low, offered_to_cold) in [
        (-60_000, hour, false, 0),
        (60_000, hour, false, 1),
        (-60_000, Duration::ZERO, false, 1),
        (-60_000, hour, true, 1),
    ] {
        let created_at = now_millis() - job_age;
        db.execute(&format!("UPDATE runs SET created_at = {created_at}"))
            .await;
        db.store
            .record_worker(&warm, worker_life, disk_low)
            .await
            .unwrap();

        let offered = [count_jobs_for(&warm.id).await, count_jobs_for(&cold).await];
        assert_eq!(
            offered,
            [1, offered_to_cold],
            "{job_age} {worker_life:?} {disk_low}"
        );
    }
}

/// Waits until the only job is free, and claims it.
async fn claim_when_free(db: &Fixture, lease_millis: u64) -> Committed {
    for _ in 0..10_000 {
        if let Some(job) = db.free_jobs(Lane::Model).await.pop() {
            return db
                .effects(&job.run, job.epoch.0, vec![claim(lease_millis)])
                .await
                .unwrap();
        }
    }
    panic!("the job never came free");
}

async fn a_lease_has_one_holder_and_its_successor_fences_it(db: &Fixture) {
    let run = db.running().await;
    assert_eq!(db.free_jobs(Lane::Model).await, []);
    for epoch in [0, 1] {
        let second_claim = db.effects(&run, epoch, vec![claim(60_000)]).await;
        assert_eq!(refusal(second_claim), Refusal::Fenced);
    }

    let let_lease_lapse = Effect::RenewLease(Duration::ZERO);
    db.effects(&run, 1, vec![let_lease_lapse]).await.unwrap();
    assert_eq!(claim_when_free(db, 60_000).await.epoch, Epoch(2));

    let stale_event = db.commit(say(&run, 1, "stale")).await;
    assert_eq!(refusal(stale_event), Refusal::Fenced);
    let stale_hold = db.effects(&run, 1, vec![hold(&CallId::generate())]).await;
    assert_eq!(refusal(stale_hold), Refusal::Fenced);
    db.commit(say(&run, 2, "fresh")).await.unwrap();
}

async fn only_leases_lost_in_a_row_count_towards_giving_up(db: &Fixture) {
    let run = db.queued().await;
    for _ in 0..10 {
        let epoch = claim_when_free(db, 60_000).await.epoch;
        db.effects(&run, epoch.0, vec![Effect::HandBack])
            .await
            .unwrap();
    }

    for _ in 0..10 {
        let claimed = claim_when_free(db, 0).await;
        assert!(!claimed.closed, "crashes with a turn between them counted");
        db.effects(&run, claimed.epoch.0, vec![turn("draft")])
            .await
            .unwrap();
    }

    for _ in 0..limits::LOST_LEASES {
        assert!(!claim_when_free(db, 0).await.closed);
    }
    assert!(claim_when_free(db, 0).await.closed);

    let summary = db.store.run(&run).await.unwrap().unwrap().summary;
    assert_eq!(summary.reason.as_deref(), Some("worker_lost"));
    assert_eq!(db.free_jobs(Lane::Model).await, []);
}

fn usage(input: i64, estimated: bool) -> Usage {
    Usage {
        model: "m".into(),
        purpose: "work".into(),
        tokens: Tokens {
            input,
            ..Tokens::default()
        },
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
        token_caps: Some(TokenCaps {
            run: None,
            month: None,
        }),
        life: None,
    }))
}

async fn the_end_settles_open_holds_and_closes_open_steps_first(db: &Fixture) {
    let run = db.running().await;
    let settled = CallId::generate();
    let released = CallId::generate();
    let open = CallId::generate();
    let settle = || Effect::Settle {
        call: settled.clone(),
        usage: usage(7, false),
    };
    let step = |state| EventBody::Step(Step::new("turn-1", "Turn", state));

    let work = Commit {
        events: vec![step(State::Running).into()],
        effects: vec![
            hold(&settled),
            hold(&released),
            hold(&open),
            settle(),
            settle(),
            Effect::Release(released.clone()),
        ],
        ..say(&run, 1, "")
    };
    db.commit(work).await.unwrap();
    db.commit(end(&run, Status::Cancelled)).await.unwrap();

    let expected = [
        EventBody::Usage(usage(7, false)),
        EventBody::Usage(usage(100, true)),
        step(State::Cancelled),
        EventBody::Status(StatusChange::new(Status::Cancelled)),
    ];
    assert_eq!(db.log(&run).await[4..], expected);

    let total = db.store.run(&run).await.unwrap().unwrap().summary.usage();
    assert_eq!(total.tokens.input, 107);
    assert!(total.estimated);
}

async fn a_failed_run_keeps_its_draft_and_a_version_drops_it(db: &Fixture) {
    let run = db.running().await;
    let fail = Effect::End(StatusChange::new(Status::Failed));
    db.effects(&run, 1, vec![turn("one"), turn("two"), fail])
        .await
        .unwrap();

    let turns = db.store.turns(&run).await.unwrap();
    assert_eq!(turns.len(), 2);
    assert_eq!(turns[0].body, b"\0\xff");
    assert_eq!(turns[0].draft, Digest::of("one"));

    let project = db.project_of(&run).await;
    let preview = || db.store.app(AppAddress::Name(&project.preview_name));
    assert_eq!(project.draft, Some(Digest::of("two")));
    assert_eq!(project.version, None);
    assert!(preview().await.unwrap().is_none());

    let build = NewBuild {
        id: BuildId::generate(),
        version: 1,
        purpose: BuildPurpose::Preview,
        base: String::new(),
        output: Digest::of("output"),
        report: Vec::new(),
        thumbnail: None,
    };
    let mut next_run = admission(&project, Caps::default(), None);
    next_run
        .effects
        .extend([first_version("three"), Effect::AddBuild(build)]);
    db.commit(next_run).await.unwrap();

    let changed = db.project_of(&run).await;
    assert_eq!(changed.draft, None);
    assert_eq!(changed.version, Some(1));
    assert_eq!(changed.preview_version, Some(1));
    assert_eq!(changed.tree, Digest::of("three"));
    assert_eq!(
        db.store.version_tree(&project.id, 1).await.unwrap(),
        Some(changed.tree)
    );

    let app = preview().await.unwrap().unwrap();
    assert_eq!(app.output, Digest::of("output"));
    assert_eq!(
        db.store.recent_outputs(&app, 5).await.unwrap(),
        [app.output]
    );
}
