//! Users, projects, models and migrations.

use super::*;

on_all!(
    adding_a_user_again_adds_a_token_and_never_demotes,
    projects_page_newest_first_for_their_owner_alone,
    a_project_is_made_once_for_a_key,
    a_model_is_replaced_only_as_it_was_read,
    the_default_model_outlasts_an_upgrade_and_an_addition,
    a_models_latest_failure_is_kept_for_each_key,
    models_come_with_the_keys_of_one_user_and_the_newest_first,
    a_choice_spares_a_name_that_was_given_meanwhile_and_a_draft_is_dropped_only_at_rest,
    a_newer_schema_is_refused,
    setup_happens_once_and_keeps_the_local_users_projects,
    a_session_ends_with_its_time_or_a_new_password,
    lists_take_their_filters_as_plain_text,
    deleting_a_project_takes_all_of_it_and_nothing_else,
);

async fn adding_a_user_again_adds_a_token_and_never_demotes(db: &Fixture) {
    for (token, admin) in [("1", false), ("2", true), ("3", false)] {
        db.store
            .add_user_token("a@example.com", admin, &Digest::of(token))
            .await
            .unwrap();
    }

    let first = db
        .store
        .user_of_token(&Digest::of("1"))
        .await
        .unwrap()
        .unwrap();
    assert!(first.0.admin);
    assert_eq!(
        db.store.user_of_token(&Digest::of("3")).await.unwrap(),
        Some(first)
    );
    assert_eq!(
        db.store.user_of_token(&Digest::of("4")).await.unwrap(),
        None
    );
}

async fn projects_page_newest_first_for_their_owner_alone(db: &Fixture) {
    let [a, b, c] = [
        db.project("a@example.com").await,
        db.project("a@example.com").await,
        db.project("a@example.com").await,
    ];
    db.project("b@example.com").await;
    let page = async |before| {
        db.store
            .projects(&a.owner, false, "aP", before, 2)
            .await
            .unwrap()
            .into_iter()
            .map(|row| row.id)
            .collect::<Vec<_>>()
    };
    assert_eq!(page(None).await, [c.id, b.id.clone()]);
    assert_eq!(page(Some(b.id.as_str())).await, std::slice::from_ref(&a.id));
}

async fn a_project_is_made_once_for_a_key(db: &Fixture) {
    let a = db.user("a@example.com").await;
    let b = db.user("b@example.com").await;
    let add = async |user: &UserId, request| {
        db.store
            .add_project(&new_project(user.clone(), key("k", request)))
            .await
            .map(|row| row.id)
    };
    let first = add(&a, "same").await.unwrap();
    assert_eq!(add(&a, "same").await.unwrap(), first);
    assert_eq!(refusal(add(&a, "other").await), Refusal::KeyReused);
    assert_ne!(add(&b, "same").await.unwrap(), first);
}

async fn models_come_with_the_keys_of_one_user_and_the_newest_first(db: &Fixture) {
    let settings: ModelSettings =
        serde_json::from_str(r#"{"api": "anthropic", "name": "m"}"#).unwrap();
    let user = db.user("a@example.com").await;
    let other = db.user("b@example.com").await;

    for (number, id) in [(1, "b"), (2, "c"), (3, "a")] {
        db.store
            .add_model(
                &ModelRow {
                    id: id.into(),
                    settings: settings.clone(),
                    sealed_key: None,
                },
                None,
            )
            .await
            .unwrap();

        let saved = sqlx::query("UPDATE models SET saved_at = $1 WHERE id = $2")
            .bind(number)
            .bind(id);
        saved.execute(&db.store.writer).await.unwrap();
        let user = if id == "c" {
            other.clone()
        } else {
            user.clone()
        };

        let key = format!("key_{number}").into();
        let model = id.into();
        let sealed_key = "sealed".into();
        db.store
            .save_key(&KeyRow {
                id: key,
                user,
                model,
                settings: None,
                sealed_key,
                saved_at: number,
            })
            .await
            .unwrap();
    }

    let (models, keys) = db.store.models(Some(&user)).await.unwrap();
    assert_eq!(
        Vec::from_iter(models.iter().map(|model| &*model.id)),
        ["a", "c", "b"]
    );
    assert_eq!(
        Vec::from_iter(keys.iter().map(|key| &*key.model)),
        ["a", "b"]
    );
    assert_eq!(db.store.models(None).await.unwrap(), (models, Vec::new()));
}

fn model_row(id: &str) -> ModelRow {
    ModelRow {
        id: id.into(),
        settings: ModelSettings::new(Api::Anthropic, None, "m".into()),
        sealed_key: None,
    }
}

async fn a_model_is_replaced_only_as_it_was_read(db: &Fixture) {
    let old = model_row("m");
    let new = ModelRow {
        sealed_key: Some("sealed".into()),
        ..old.clone()
    };
    assert!(db.store.add_model(&old, None).await.unwrap());
    assert!(!db.store.add_model(&new, None).await.unwrap());

    assert!(db.store.replace_model(&old, &new).await.unwrap());
    assert!(!db.store.replace_model(&old, &old).await.unwrap());
    assert_eq!(
        db.store.models(None).await.unwrap(),
        (vec![new.clone()], Vec::new())
    );

    db.store.delete_model("m").await.unwrap();
    assert!(!db.store.replace_model(&new, &old).await.unwrap());
}

async fn the_default_model_outlasts_an_upgrade_and_an_addition(db: &Fixture) {
    let user = db.user("a@example.com").await;
    let before = format!(
        "DROP TABLE default_models; DROP TABLE model_failures;
         INSERT INTO models VALUES ('a', '', NULL, 1), ('b', '', NULL, 3), ('c', '', NULL, 2);
         INSERT INTO user_keys VALUES ('key_1', '{user}', 'x', '', '', 1), ('key_2', '{user}', 'y', '', '', 2),
                                      ('key_3', '{user}', 'a', NULL, '', 3);"
    );
    let upgrade = before + include_str!("../../../migrations/0015_models.sql");
    sqlx::raw_sql(sqlx::AssertSqlSafe(upgrade))
        .execute(&db.store.writer)
        .await
        .unwrap();
    assert_eq!(
        db.store.default_models(Some(&user)).await.unwrap(),
        ["y", "x"]
    );

    db.store
        .add_model(&model_row("d"), Some("d"))
        .await
        .unwrap();
    assert_eq!(
        db.store.default_models(None).await.unwrap(),
        ["b", "c", "a", "d"]
    );

    db.store.make_default_model("a").await.unwrap();
    db.store
        .delete_key(&user, &"key_2".to_owned().into())
        .await
        .unwrap();
    assert_eq!(
        db.store.default_models(None).await.unwrap(),
        ["a", "b", "c", "d"]
    );
    assert_eq!(db.store.default_models(Some(&user)).await.unwrap(), ["x"]);
}

async fn a_models_latest_failure_is_kept_for_each_key(db: &Fixture) {
    let user = db.user("a@example.com").await;
    for (owner, message) in [(None, "earlier"), (None, "later"), (Some(&user), "own")] {
        db.store
            .save_model_failure("m", owner, "model_key", message)
            .await
            .unwrap();
    }

    let failures = db.store.model_failures().await.unwrap();
    let mut kept = Vec::from_iter(
        failures
            .iter()
            .map(|failure| (failure.key_owner.as_deref(), &*failure.message)),
    );
    kept.sort();
    assert_eq!(kept, [(None, "later"), (Some("a@example.com"), "own")]);
}

async fn a_newer_schema_is_refused(db: &Fixture) {
    db.reopen().await.unwrap();
    let future = "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time) VALUES (9999, '', TRUE, $1, 0)";
    sqlx::query(future)
        .bind(&b"x"[..])
        .execute(&db.store.writer)
        .await
        .unwrap();
    assert!(matches!(db.reopen().await, Err(StoreError::Newer)));
}

async fn setup_happens_once_and_keeps_the_local_users_projects(db: &Fixture) {
    let project = db.project("local@localhost").await;
    assert!(db.store.needs_setup().await.unwrap());

    let other = db.reopen().await.unwrap();
    let (a, b) = tokio::join!(
        db.store.set_up("a@example.com", "A", "local@localhost"),
        other.set_up("b@example.com", "B", "local@localhost")
    );
    let (winner, loser) = if a.unwrap() {
        ("a@example.com", "b@example.com")
    } else {
        ("b@example.com", "a@example.com")
    };
    assert_eq!(
        (b.unwrap(), db.store.needs_setup().await.unwrap()),
        (winner.starts_with('b'), false)
    );

    let (user, _) = db.store.password_of(winner).await.unwrap().unwrap();
    assert_eq!(
        (
            user.id,
            user.admin,
            db.store.password_of(loser).await.unwrap()
        ),
        (project.owner, true, None)
    );
}

async fn a_session_ends_with_its_time_or_a_new_password(db: &Fixture) {
    let user = db.user("a@example.com").await;
    let [live, old] = ["live", "old"].map(Digest::of);
    db.store
        .add_session(&user, &live, now_millis() + 60_000)
        .await
        .unwrap();
    db.store
        .add_session(&user, &old, now_millis() - 1)
        .await
        .unwrap();
    assert_eq!(
        db.store.user_of_session(&live).await.unwrap().unwrap().id,
        user
    );
    assert_eq!(db.store.user_of_session(&old).await.unwrap(), None);
    assert!(
        db.store.set_password("a@example.com", "new").await.unwrap()
            && !db.store.set_password("b@example.com", "new").await.unwrap()
    );
    assert_eq!(db.store.user_of_session(&live).await.unwrap(), None);
}

async fn lists_take_their_filters_as_plain_text(db: &Fixture) {
    let running = db.running().await;
    let first = db.queued().await;
    let second = db.queued().await;
    let project = db.project_of(&first).await;
    db.store
        .rename_project(&project.id, "100% Done!")
        .await
        .unwrap();

    for (part, count) in [("% d", 1), ("!", 1), ("_", 0), ("", 3)] {
        assert_eq!(
            db.store
                .projects(&project.owner, false, part, None, 9)
                .await
                .unwrap()
                .len(),
            count,
            "{part}"
        );
    }

    let ids = async |filter| {
        db.store
            .runs(Some(&project.owner), &filter, 9)
            .await
            .unwrap()
            .into_iter()
            .map(|run| run.id)
            .collect::<Vec<_>>()
    };
    assert_eq!(
        ids(RunFilter {
            status: Some(Status::Running),
            kind: Some(RunKind::Agent),
            name: "RU",
            ..RunFilter::default()
        })
        .await,
        [running]
    );
    assert_eq!(
        ids(RunFilter {
            project: Some(&project.id),
            ..RunFilter::default()
        })
        .await,
        std::slice::from_ref(&first)
    );
    assert_eq!(
        ids(RunFilter {
            kind: Some(RunKind::Edit),
            ..RunFilter::default()
        })
        .await,
        []
    );
    assert_eq!(
        (
            db.store.queue_position(&first).await.unwrap(),
            db.store.queue_position(&second).await.unwrap()
        ),
        (1, 2)
    );
}

async fn deleting_a_project_takes_all_of_it_and_nothing_else(db: &Fixture) {
    let doomed = db.running().await;
    let other = db.running().await;
    let project = db.project_of(&doomed).await;
    assert_eq!(
        refusal(db.store.delete_project(&project.id).await),
        Refusal::ProjectBusy
    );

    let tree = Digest::of("tree");
    let build = NewBuild {
        id: BuildId::generate(),
        version: 1,
        purpose: crate::protocol::sites::BuildPurpose::Preview,
        base: String::new(),
        output: tree.clone(),
        report: Vec::new(),
        thumbnail: Some(tree.clone()),
    };

    let effects = vec![
        Effect::StoreTurn {
            body: Vec::new(),
            draft: tree.clone(),
        },
        Effect::AddVersion {
            number: 1,
            tree: tree.clone(),
            kept: None,
        },
        Effect::AddBuild(build),
        Effect::End(StatusChange::to(Status::Succeeded)),
    ];
    db.effects(&doomed, 1, effects).await.unwrap();
    assert_eq!(
        db.store.first_and_last_draft(&doomed).await.unwrap(),
        Some((tree.clone(), tree.clone()))
    );
    assert_eq!(db.project_of(&doomed).await.thumbnail, Some(tree));

    db.store.delete_project(&project.id).await.unwrap();
    assert_eq!(
        (db.log(&doomed).await.len(), db.log(&other).await.len()),
        (0, 3)
    );
    assert!(
        db.store
            .app(crate::store::AppAddress::Name(&project.preview_name))
            .await
            .unwrap()
            .is_none()
    );
    assert_eq!(
        refusal(db.one(admission(&project, Caps::default(), None)).await),
        Refusal::ProjectGone
    );
}

async fn a_choice_spares_a_name_that_was_given_meanwhile_and_a_draft_is_dropped_only_at_rest(
    db: &Fixture,
) {
    let run = db.queued().await;
    let id = db.project_of(&run).await.id;
    db.store.rename_project(&id, "Mine").await.unwrap();
    db.store
        .lock_paths(&id, &[ProjectPath::known("src/é")])
        .await
        .unwrap();
    let apply = async |effects| {
        db.store
            .apply(&[Commit {
                channel: (&run).into(),
                fence: Fence::Open,
                events: Vec::new(),
                effects,
            }])
            .await
            .remove(0)
            .unwrap()
    };

    let choice = Effect::Choose {
        template: "nextjs".into(),
        tree: Digest::of("next"),
        name: "Chosen".into(),
    };

    apply(vec![
        choice,
        Effect::StoreTurn {
            body: Vec::new(),
            draft: Digest::of("draft"),
        },
    ])
    .await;
    assert_eq!(
        refusal(db.store.drop_draft(&id).await),
        Refusal::ProjectBusy
    );

    apply(vec![Effect::End(StatusChange::failed("x", "y"))]).await;

    let project = db.project_of(&run).await;
    assert_eq!(
        (&*project.name, &*project.template, project.open),
        ("Mine", "nextjs", Open::default())
    );
    assert_eq!(
        (project.locked, project.draft),
        (vec![ProjectPath::known("src/é")], Some(Digest::of("draft")))
    );

    db.store.drop_draft(&id).await.unwrap();
    assert_eq!(db.project_of(&run).await.draft, None);
}
