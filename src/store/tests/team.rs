//! The order of the queue, and the rows about people.

use super::*;

on_all!(
    nobody_starves_while_others_take_turns,
    runs_that_have_ended_cost_one_round_at_most,
    of_two_administrators_who_remove_each_other_one_stays,
    an_invitation_ends_with_its_time_its_use_or_its_makers_role,
    tokens_keys_and_links_are_their_users_alone,
    a_released_database_opens_with_its_tokens_jobs_and_calls,
);

async fn admit(db: &Fixture, email: &str) -> Result<RunId, CommitError> {
    let commit = admission(&db.project(email).await, Caps::default(), None);
    let id = commit.channel.as_str().to_owned().into();
    db.one(commit).await.map(|_| id)
}

async fn admin(db: &Fixture, email: &str) -> UserId {
    db.store
        .add_user_token(email, true, &Digest::of(email))
        .await
        .unwrap();
    db.user(email).await
}

/// One slot. `b` and `c` send again as soon as their run ends, while `a` has sent three at once.
async fn nobody_starves_while_others_take_turns(db: &Fixture) {
    let mut senders = std::collections::HashMap::new();
    for name in ["a", "a", "a", "b", "c"] {
        senders.insert(admit(db, name).await.unwrap(), name);
    }

    let mut order = String::new();
    for _ in 0..9 {
        let Job { run, .. } = db
            .store
            .free_jobs(Lane::Model, Claimant::After(&String::new().into()), 1)
            .await
            .unwrap()
            .remove(0);
        assert_eq!(db.store.queue_position(&run).await.unwrap(), 1);

        db.effects(
            &run,
            0,
            vec![
                claim(60_000),
                Effect::End(StatusChange::to(Status::Succeeded)),
            ],
        )
        .await
        .unwrap();

        let name = senders[&run];
        order.push_str(name);

        if name != "a" {
            senders.insert(admit(db, name).await.unwrap(), name);
        }
    }
    assert_eq!(order, "abcabcabc");
    assert_eq!(
        db.store
            .free_jobs(Lane::Edit, Claimant::After(&String::new().into()), 1)
            .await
            .unwrap(),
        []
    );
}

async fn runs_that_have_ended_cost_one_round_at_most(db: &Fixture) {
    db.running().await;
    for _ in 0..6 {
        db.one(end(&admit(db, "b").await.unwrap(), Status::Cancelled))
            .await
            .unwrap();
    }

    let run = admit(db, "b").await.unwrap();
    for _ in 0..5 {
        admit(db, "c").await.unwrap();
    }
    assert_eq!(db.store.queue_position(&run).await.unwrap(), 2);
}

async fn of_two_administrators_who_remove_each_other_one_stays(db: &Fixture) {
    let a = admin(db, "a").await;
    let b = admin(db, "b").await;
    let other = db.reopen().await.unwrap();
    let projects = [db.project("a").await, db.project("b").await];
    let change = MemberChange {
        disabled: Some(true),
        ..MemberChange::default()
    };

    let (first, second) = tokio::join!(
        db.store.change_member(&a, &b, &change),
        other.change_member(&b, &a, &change)
    );
    let a_won = first.unwrap();
    let members = db.store.members("", None, 9).await.unwrap();
    assert_ne!(a_won, second.unwrap());
    assert_eq!(
        members
            .iter()
            .map(|member| (member.disabled, member.projects))
            .collect::<Vec<_>>(),
        [(a_won, 1), (!a_won, 1)]
    );
    assert_eq!(
        refusal(
            db.one(admission(
                &projects[usize::from(a_won)],
                Caps::default(),
                None
            ))
            .await
        ),
        Refusal::Disabled
    );
    assert_eq!(db.store.transfer_projects(&a, &b).await.unwrap(), 1);
}

async fn an_invitation_ends_with_its_time_its_use_or_its_makers_role(db: &Fixture) {
    let a = admin(db, "a").await;
    let b = admin(db, "b").await;

    for (by, email, life) in [
        (&a, "link", 60_000),
        (&a, "github", 60_000),
        (&b, "orphan", 60_000),
        (&a, "old", -1),
    ] {
        let id = InvitationId::generate();
        let expires_at = now_millis() + life;
        let invitation = Invitation {
            id,
            email: email.into(),
            admin: false,
            reset: false,
            expires_at,
            url: None,
        };

        db.store
            .add_invitation(
                &Actor {
                    user: by.clone(),
                    token: None,
                },
                &invitation,
                &Digest::of(email),
            )
            .await
            .unwrap();
    }

    db.store
        .change_member(
            &a,
            &b,
            &MemberChange {
                admin: Some(false),
                disabled: None,
            },
        )
        .await
        .unwrap();
    assert_eq!(db.store.invitations(None, 9).await.unwrap().len(), 2);

    let verified = ["old".to_owned(), "github".to_owned()];
    assert_eq!(
        db.store
            .user_of_github("7", &verified)
            .await
            .unwrap()
            .unwrap()
            .email,
        "github"
    );

    for (secret, works) in [
        ("link", true),
        ("link", false),
        ("github", false),
        ("orphan", false),
        ("old", false),
    ] {
        assert_eq!(
            db.store
                .invitation(&Digest::of(secret))
                .await
                .unwrap()
                .is_some(),
            works,
            "{secret}"
        );
        assert_eq!(
            db.store
                .join(&Digest::of(secret), "hash")
                .await
                .unwrap()
                .is_some(),
            works,
            "{secret}"
        );
    }
}

async fn tokens_keys_and_links_are_their_users_alone(db: &Fixture) {
    let store = &db.store;
    let run = db.queued().await;
    let other = db.user("b").await;
    let project = db.project_of(&run).await;
    let user = project.owner;
    let subject = Subject::Project(project.id);
    let hash = Digest::of("secret");
    let token = ApiToken {
        id: TokenId::generate(),
        name: "CI".into(),
        scope: TokenScope::Mirror,
        created_at: 1,
        made_with: None,
        token: None,
    };

    let share = Share {
        id: ShareId::generate(),
        created_at: 1,
        url: None,
    };

    let key = KeyRow {
        id: KeyId::generate(),
        user: user.clone(),
        model: "m".into(),
        settings: None,
        sealed_key: "old".into(),
        saved_at: 1,
    };

    let by = Actor {
        user: user.clone(),
        token: None,
    };
    store.add_token(&by, &token, &hash).await.unwrap();
    store.add_share(&by, &subject, &share, &hash).await.unwrap();
    store.save_key(&key).await.unwrap();
    store.reseal("old", "new").await.unwrap();
    store
        .set_visibility(&subject, Visibility::View)
        .await
        .unwrap();

    assert_eq!(
        store.tokens(&user, None, 1).await.unwrap()[0].scope,
        TokenScope::Mirror
    );
    assert_eq!(
        store.shares(&subject, None, 9).await.unwrap()[0].id,
        share.id
    );
    assert_eq!(store.subject_of_share(&hash).await.unwrap(), Some(subject));
    assert_eq!(
        store.keys(None).await.unwrap(),
        [KeyRow {
            sealed_key: "new".into(),
            ..key.clone()
        }]
    );

    for (who, owns) in [(&other, false), (&user, true)] {
        assert_eq!(
            store
                .projects(who, true, "", None, 9)
                .await
                .unwrap()
                .is_empty(),
            owns
        );
        assert_eq!(
            store
                .runs(
                    Some(who),
                    &RunFilter {
                        shared: true,
                        ..RunFilter::default()
                    },
                    9
                )
                .await
                .unwrap()
                .is_empty(),
            owns
        );

        let gone = [
            store.revoke_token(who, &token.id).await,
            store.revoke_share(who, &share.id).await,
            store.delete_key(who, &key.id).await,
        ];
        assert_eq!(gone.map(Result::unwrap), [owns; 3]);
    }
}

async fn a_released_database_opens_with_its_tokens_jobs_and_calls(db: &Fixture) {
    let folder = tempfile::tempdir().unwrap();
    let postgres = db.postgres.as_ref().map(|_| postgres::Postgres::start());
    let file = format!("sqlite:{}/db?mode=rwc", folder.path().display());
    let old = AnyPool::connect(postgres.as_ref().map_or(&file, |server| &server.url))
        .await
        .unwrap();
    migrator(2).run(&old).await.unwrap();
    let usage = r#"{"model":"m","purpose":"work","input":1,"output":2,"cacheRead":3,"cacheWrite":4,"costMicros":50,"source":"meter","estimated":false}"#;
    let rows = format!(
        "INSERT INTO users (id, email, admin, created_at) VALUES ('usr_1', 'a', 0, 1);
         INSERT INTO api_tokens VALUES ('tok_1', 'usr_1', '{}', 1);
         INSERT INTO projects (id, owner_id, name, template, preview_name, tree, created_at) VALUES ('prj_1', 'usr_1', 'A', 'vanilla', 'a', 't', 1);
         INSERT INTO channels VALUES ('run_1', 0, 0, 0, NULL);
         INSERT INTO runs (id, kind, name, user_id, input, status, summary, created_at) VALUES ('run_1', 'agent', 'A', 'usr_1', '', 'queued', '', 1);
         INSERT INTO jobs VALUES ('run_1', NULL, 0, 0);
         INSERT INTO versions (project_id, number, tree, run_id, created_at) VALUES ('prj_1', 1, 't', 'run_1', 1);
         INSERT INTO calls VALUES ('call_1', 'run_1', 'turn-1', '{usage}', 1, 2), ('call_2', 'run_1', 'turn-2', '{usage}', 3, NULL)",
        Digest::of("token").as_str()
    );
    sqlx::raw_sql(sqlx::AssertSqlSafe(rows))
        .execute(&old)
        .await
        .unwrap();
    old.close().await;

    let store = Fixture {
        store: db.store.clone(),
        folder,
        postgres,
    };
    let opened = store.reopen().await.unwrap();
    let (user, scope) = opened
        .user_of_token(&Digest::of("token"))
        .await
        .unwrap()
        .unwrap();
    assert_eq!(
        (
            scope,
            opened.projects(&user.id, false, "", None, 9).await.unwrap()[0].visibility
        ),
        (TokenScope::All, Visibility::Private)
    );
    assert_eq!(
        opened
            .free_jobs(Lane::Model, Claimant::After(&String::new().into()), 9)
            .await
            .unwrap()
            .len(),
        1
    );

    let run = "run_1".parse().unwrap();
    assert_eq!(
        (
            opened.calls(&run).await.unwrap().len(),
            opened.spend(&run).await.unwrap().spent_micros.0
        ),
        (2, 100)
    );
    assert_eq!(opened.account(&user.id).await.unwrap().0.balance.0, 0);
    assert_eq!(
        opened
            .version(&"prj_1".to_owned().into(), 1)
            .await
            .unwrap()
            .unwrap()
            .template,
        "vanilla"
    );

    let project = opened
        .project(&"prj_1".to_owned().into())
        .await
        .unwrap()
        .unwrap();
    assert_eq!(
        (project.preview_audience, project.site_audience),
        (Audience::Project, Audience::Members)
    );

    for set in DataSet::both(&project.id) {
        assert_eq!(
            opened.channel(&set.channel()).await.unwrap().unwrap().head,
            Seq(0)
        );
    }
}

#[tokio::test]
async fn a_notice_reaches_another_node() {
    let db = Fixture::postgres().await;
    let mut notices = Notices::listen(&db.postgres.as_ref().unwrap().url)
        .await
        .unwrap();
    db.store.notify("node run_1").await.unwrap();
    assert_eq!(
        tokio::time::timeout(Duration::from_secs(60), notices.next())
            .await
            .unwrap()
            .unwrap(),
        "node run_1"
    );
}
