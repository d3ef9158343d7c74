//! Tests of stored models, users' keys, the default model and models' failures.

use crate::protocol::models::{Api, ModelSettings};
use crate::store::testing::*;
use crate::store::{KeyRow, ModelRow};

on_both_databases!(
    models_come_with_the_keys_of_one_user_and_the_newest_first,
    a_model_is_replaced_only_as_it_was_read,
    the_default_model_outlasts_an_upgrade_and_an_addition,
    a_models_latest_failure_is_kept_for_each_key,
);

fn model(id: &str) -> ModelRow {
    ModelRow {
        id: id.into(),
        settings: ModelSettings::new(Api::Anthropic, None, "m".into()),
        sealed_key: None,
    }
}

async fn models_come_with_the_keys_of_one_user_and_the_newest_first(db: &Fixture) {
    let user = db.user("a@example.com").await;
    let other = db.user("b@example.com").await;
    let by = actor(&user);

    for (saved_at, id, key_owner) in [(1, "b", &user), (2, "c", &other), (3, "a", &user)] {
        db.store.add_model(&by, &model(id), None).await.unwrap();
        db.execute(&format!(
            "UPDATE models SET saved_at = {saved_at} WHERE id = '{id}'"
        ))
        .await;

        let key = KeyRow {
            id: format!("key_{saved_at}").into(),
            user: key_owner.clone(),
            model: id.into(),
            settings: None,
            sealed_key: "sealed".into(),
            saved_at,
        };
        db.store.save_key(&by, &key).await.unwrap();
    }

    let super::StoredModels { models, keys, .. } = db.store.models(Some(&user)).await.unwrap();
    assert_eq!(models, ["a", "c", "b"].map(model));
    let models_of_keys: Vec<_> = keys.into_iter().map(|key| key.model).collect();
    assert_eq!(models_of_keys, ["a", "b"]);
    let of_nobody = db.store.models(None).await.unwrap();
    assert_eq!((of_nobody.models, of_nobody.keys), (models, Vec::new()));
}

async fn a_model_is_replaced_only_as_it_was_read(db: &Fixture) {
    let by = actor(&db.user("a@example.com").await);
    let old = model("m");
    let new = ModelRow {
        sealed_key: Some("sealed".into()),
        ..old.clone()
    };
    assert!(db.store.add_model(&by, &old, None).await.unwrap());
    assert!(!db.store.add_model(&by, &new, None).await.unwrap());

    assert!(db.store.replace_model(&by, &old, &new, &[]).await.unwrap());
    assert!(!db.store.replace_model(&by, &old, &old, &[]).await.unwrap());
    assert_eq!(
        db.store.models(None).await.unwrap().models,
        std::slice::from_ref(&new)
    );

    db.store.delete_model(&by, "m").await.unwrap();
    assert!(!db.store.replace_model(&by, &new, &old, &[]).await.unwrap());
}

async fn the_default_model_outlasts_an_upgrade_and_an_addition(db: &Fixture) {
    let user = db.user("a@example.com").await;
    let by = actor(&user);
    let defaults = async |user| db.store.default_models(user).await.unwrap();

    let before_the_upgrade = format!(
        "DROP TABLE default_models;
         DROP TABLE model_failures;
         INSERT INTO models VALUES ('a', '', NULL, 1), ('b', '', NULL, 3), ('c', '', NULL, 2);
         INSERT INTO user_keys VALUES ('key_1', '{user}', 'x', '', '', 1),
                                      ('key_2', '{user}', 'y', '', '', 2),
                                      ('key_3', '{user}', 'a', NULL, '', 3)"
    );
    db.execute(&before_the_upgrade).await;
    db.execute(include_str!("../../../migrations/0015_models.sql"))
        .await;
    assert_eq!(defaults(Some(&user)).await, ["y", "x"]);

    db.store
        .add_model(&by, &model("d"), Some("d"))
        .await
        .unwrap();
    assert_eq!(defaults(None).await, ["b", "c", "a", "d"]);

    db.store.make_default_model(&by, "a").await.unwrap();
    db.store
        .delete_key(&by, &"key_2".to_owned().into())
        .await
        .unwrap();
    assert_eq!(defaults(None).await, ["a", "b", "c", "d"]);
    assert_eq!(defaults(Some(&user)).await, ["x"]);
}

async fn a_models_latest_failure_is_kept_for_each_key(db: &Fixture) {
    let user = db.user("a@example.com").await;
    for (key_owner, message) in [(None, "earlier"), (None, "later"), (Some(&user), "own")] {
        db.store
            .save_model_failure("m", key_owner, "model_key", message)
            .await
            .unwrap();
    }

    let failures = db.store.model_failures().await.unwrap();
    let mut kept: Vec<_> = failures
        .iter()
        .map(|failure| (failure.key_owner.as_deref(), failure.message.as_str()))
        .collect();
    kept.sort();
    assert_eq!(kept, [(None, "later"), (Some("a@example.com"), "own")]);
}
