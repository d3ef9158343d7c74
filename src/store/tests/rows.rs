//! Users, projects, models and migrations.

use super::*;

on_both!(
    adding_a_user_again_adds_a_token_and_never_demotes,
    projects_page_newest_first_for_their_owner_alone,
    a_project_is_made_once_for_a_key,
    saving_a_model_again_replaces_it,
    a_newer_schema_is_refused,
);

async fn adding_a_user_again_adds_a_token_and_never_demotes(db: &Fixture) {
    for (token, admin) in [("1", false), ("2", true), ("3", false)] {
        db.store.add_user_token("a@example.com", admin, &Digest::of(token)).await.unwrap();
    }
    let first = db.store.user_of_token(&Digest::of("1")).await.unwrap().unwrap();
    assert!(first.admin);
    assert_eq!(db.store.user_of_token(&Digest::of("3")).await.unwrap(), Some(first));
    assert_eq!(db.store.user_of_token(&Digest::of("4")).await.unwrap(), None);
}

async fn projects_page_newest_first_for_their_owner_alone(db: &Fixture) {
    let [a, b, c] =
        [db.project("a@example.com").await, db.project("a@example.com").await, db.project("a@example.com").await];
    db.project("b@example.com").await;
    let page = async |before| {
        db.store.projects(&a.owner, before, 2).await.unwrap().into_iter().map(|row| row.id).collect::<Vec<_>>()
    };
    assert_eq!(page(None).await, [c.id, b.id.clone()]);
    assert_eq!(page(Some(b.id.as_str())).await, std::slice::from_ref(&a.id));
}

async fn a_project_is_made_once_for_a_key(db: &Fixture) {
    let (a, b) = (db.user("a@example.com").await, db.user("b@example.com").await);
    let add = async |user: &UserId, request| {
        db.store.add_project(&new_project(user.clone(), key("k", request))).await.map(|row| row.id)
    };
    let first = add(&a, "same").await.unwrap();
    assert_eq!(add(&a, "same").await.unwrap(), first);
    assert_eq!(refusal(add(&a, "other").await), Refusal::KeyReused);
    assert_ne!(add(&b, "same").await.unwrap(), first);
}

async fn saving_a_model_again_replaces_it(db: &Fixture) {
    let settings: ModelSettings = serde_json::from_str(r#"{"api": "anthropic", "name": "m"}"#).unwrap();
    let model = ModelRow { id: "m".into(), settings, sealed_key: None };
    db.store.save_model(&model).await.unwrap();
    let model = ModelRow { sealed_key: Some("sealed".into()), ..model };
    db.store.save_model(&model).await.unwrap();
    assert_eq!(db.store.models().await.unwrap(), [model]);
}

async fn a_newer_schema_is_refused(db: &Fixture) {
    db.reopen().await.unwrap();
    let future = "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time) VALUES (9999, '', TRUE, $1, 0)";
    sqlx::query(future).bind(&b"x"[..]).execute(&db.store.writer).await.unwrap();
    assert!(matches!(db.reopen().await, Err(StoreError::Newer)));
}
