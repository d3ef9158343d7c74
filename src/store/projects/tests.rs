//! Tests of creating, listing, changing and deleting projects.

use std::time::Duration;

use crate::protocol::ids::{BuildId, Digest, KeyId, UserId};
use crate::protocol::log::{Status, StatusChange};
use crate::protocol::projects::ProjectPath;
use crate::protocol::sites::BuildPurpose;
use crate::store::testing::*;
use crate::store::{AppAddress, Caps, Effect, GitCredentialRow, NewBuild, Refusal, Undecided};

on_both_databases!(
    projects_page_newest_first_for_their_owner_alone,
    the_name_filter_is_plain_text,
    a_project_is_made_once_for_a_key,
    choosing_a_template_spares_a_name_that_was_given_meanwhile,
    a_kept_draft_is_dropped_only_while_no_run_is_active,
    deleting_a_project_takes_all_of_it_and_nothing_else,
    a_git_credential_is_renewed_by_one_holder_of_its_lock,
);

async fn projects_page_newest_first_for_their_owner_alone(db: &Fixture) {
    let first = db.project("a@example.com").await;
    let second = db.project("a@example.com").await;
    let third = db.project("a@example.com").await;
    db.project("b@example.com").await;

    let page = async |before| {
        let projects = db
            .store
            .projects(&first.owner, false, "aP", before, 2)
            .await
            .unwrap();
        projects
            .into_iter()
            .map(|project| project.id)
            .collect::<Vec<_>>()
    };
    assert_eq!(page(None).await, [third.id, second.id.clone()]);
    assert_eq!(
        page(Some(second.id.as_str())).await,
        std::slice::from_ref(&first.id)
    );
}

async fn the_name_filter_is_plain_text(db: &Fixture) {
    let project = db.project("a@example.com").await;
    db.project("a@example.com").await;
    db.store
        .rename_project(&project.id, "100% Done!")
        .await
        .unwrap();

    for (part, count) in [("% d", 1), ("!", 1), ("_", 0), ("", 2)] {
        let found = db
            .store
            .projects(&project.owner, false, part, None, 9)
            .await
            .unwrap();
        assert_eq!(found.len(), count, "{part}");
    }
}

async fn a_project_is_made_once_for_a_key(db: &Fixture) {
    let a = db.user("a@example.com").await;
    let b = db.user("b@example.com").await;
    let add = async |user: &UserId, request| {
        let project = new_project(user.clone(), idempotency("k", request));
        db.store
            .add_project(&project)
            .await
            .map(|project| project.id)
    };

    let first = add(&a, "same").await.unwrap();
    assert_eq!(add(&a, "same").await.unwrap(), first);
    assert_eq!(refusal(add(&a, "other").await), Refusal::KeyReused);
    assert_ne!(add(&b, "same").await.unwrap(), first);
}

async fn choosing_a_template_spares_a_name_that_was_given_meanwhile(db: &Fixture) {
    let run = db.queued().await;
    let id = db.project_of(&run).await.id;
    let locked = [ProjectPath::from_static("src/é")];
    db.store.rename_project(&id, "Mine").await.unwrap();
    db.store.lock_paths(&id, &locked).await.unwrap();

    let choice = Effect::ChooseTemplate {
        template: "nextjs".into(),
        tree: Digest::of("next"),
        name: "Chosen".into(),
    };
    db.effects(&run, 0, vec![choice]).await.unwrap();

    let project = db.project_of(&run).await;
    assert_eq!(project.name, "Mine");
    assert_eq!(project.template, "nextjs");
    assert_eq!(project.undecided, Undecided::default());
    assert_eq!(project.locked, locked);
}

async fn a_kept_draft_is_dropped_only_while_no_run_is_active(db: &Fixture) {
    let run = db.queued().await;
    let id = db.project_of(&run).await.id;
    db.effects(&run, 0, vec![turn("draft")]).await.unwrap();
    assert_eq!(
        refusal(db.store.drop_draft(&id).await),
        Refusal::ProjectBusy
    );

    db.commit(end(&run, Status::Failed)).await.unwrap();
    assert_eq!(db.project_of(&run).await.draft, Some(Digest::of("draft")));

    db.store.drop_draft(&id).await.unwrap();
    assert_eq!(db.project_of(&run).await.draft, None);
}

async fn deleting_a_project_takes_all_of_it_and_nothing_else(db: &Fixture) {
    let run = db.running().await;
    let other_run = db.running().await;
    let project = db.project_of(&run).await;
    assert_eq!(
        refusal(
            db.store
                .delete_project(&actor(&project.owner), &project.id)
                .await
        ),
        Refusal::ProjectBusy
    );

    let tree = Digest::of("tree");
    let build = NewBuild {
        id: BuildId::generate(),
        version: 1,
        purpose: BuildPurpose::Preview,
        base: String::new(),
        output: tree.clone(),
        report: Vec::new(),
        thumbnail: Some(tree.clone()),
    };
    let effects = vec![
        turn("tree"),
        first_version("tree"),
        Effect::AddBuild(build),
        Effect::End(StatusChange::new(Status::Succeeded)),
    ];
    db.effects(&run, 1, effects).await.unwrap();
    let drafts = db.store.first_and_last_draft(&run).await.unwrap();
    assert_eq!(drafts, Some((tree.clone(), tree.clone())));
    assert_eq!(db.project_of(&run).await.thumbnail, Some(tree));

    db.store
        .delete_project(&actor(&project.owner), &project.id)
        .await
        .unwrap();

    assert_eq!(db.log(&run).await.len(), 0);
    assert_eq!(db.log(&other_run).await.len(), 3);
    let preview = db.store.app(AppAddress::Name(&project.preview_name)).await;
    assert!(preview.unwrap().is_none());
    let late_run = admission(&project, Caps::default(), None);
    assert_eq!(refusal(db.commit(late_run).await), Refusal::ProjectGone);
}

async fn a_git_credential_is_renewed_by_one_holder_of_its_lock(db: &Fixture) {
    let store = &db.store;
    let user = db.project("a@example.com").await.owner;
    let credential = |id: &KeyId, token: &str, expires_at: Option<i64>| GitCredentialRow {
        id: id.clone(),
        user: user.clone(),
        origin: "https://git.example.com".into(),
        username: "a".into(),
        sealed_key: token.into(),
        sealed_refresh_token: expires_at.map(|_| format!("refresh {token}")),
        expires_at,
        saved_at: 0,
    };
    let lock = async |row, seconds| {
        let duration = Duration::from_secs(seconds);
        store.lock_git_credential(row, duration).await.unwrap()
    };

    let id = KeyId::generate();
    let first = credential(&id, "first", Some(1));
    store
        .save_git_credential(&actor(&first.user), &first)
        .await
        .unwrap();
    assert!(lock(&first, 0).await);
    assert!(lock(&first, 600).await, "a lock that ran out is free");
    assert!(!lock(&first, 600).await);

    store.unlock_git_credential(&id).await.unwrap();
    assert!(lock(&first, 600).await);

    let second = credential(&id, "second", Some(2));
    store.renew_git_credential(&second).await.unwrap();
    assert!(!lock(&first, 600).await, "its refresh token is used up");
    assert!(lock(&second, 600).await);

    let by_hand = credential(&KeyId::generate(), "by hand", None);
    store
        .save_git_credential(&actor(&by_hand.user), &by_hand)
        .await
        .unwrap();
    store.renew_git_credential(&second).await.unwrap();

    let stored = store.git_credentials(Some(&user)).await.unwrap().remove(0);
    assert_eq!(stored.sealed_key, "by hand");
    assert_eq!(
        (stored.sealed_refresh_token, stored.expires_at),
        (None, None)
    );
}
