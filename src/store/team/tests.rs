//! Tests of users, sessions, invitations, and what belongs to one user alone.

use crate::protocol::ids::{Digest, InvitationId, KeyId, ShareId, TokenId, UserId, now_millis};
use crate::protocol::operations::AuditFilter;
use crate::protocol::team::{
    ApiToken, Invitation, MemberChange, Share, Subject, TokenScope, Visibility,
};
use crate::store::testing::*;
use crate::store::{Caps, KeyRow, Refusal, RunFilter};

on_both_databases!(
    adding_a_user_again_adds_a_token_and_never_demotes,
    setup_happens_once_and_keeps_the_local_users_projects,
    a_session_ends_with_its_time_or_a_new_password,
    of_two_administrators_who_remove_each_other_one_stays,
    an_invitation_ends_with_its_time_its_use_or_its_makers_role,
    tokens_keys_and_links_are_their_users_alone,
);

async fn add_admin(db: &Fixture, email: &str) -> UserId {
    db.store
        .add_user_token(email, true, &Digest::of(email))
        .await
        .unwrap();
    db.user(email).await
}

async fn adding_a_user_again_adds_a_token_and_never_demotes(db: &Fixture) {
    for (token, admin) in [("1", false), ("2", true), ("3", false)] {
        db.store
            .add_user_token("a@example.com", admin, &Digest::of(token))
            .await
            .unwrap();
    }

    let user_of = async |token| db.store.user_of_token(&Digest::of(token)).await.unwrap();
    let (user, scope) = user_of("1").await.unwrap();
    assert!(user.admin);
    assert_eq!(user_of("3").await, Some((user, scope)));
    assert_eq!(user_of("4").await, None);
}

async fn setup_happens_once_and_keeps_the_local_users_projects(db: &Fixture) {
    let project = db.project("local@localhost").await;
    let other_node = db.reopen().await.unwrap();
    assert!(db.store.needs_setup().await.unwrap());

    let (a_won, b_won) = tokio::try_join!(
        db.store.set_up("a", "A", "local@localhost"),
        other_node.set_up("b", "B", "local@localhost")
    )
    .unwrap();
    assert_ne!(a_won, b_won);
    assert!(!db.store.needs_setup().await.unwrap());

    let (winner, loser) = if a_won { ("a", "b") } else { ("b", "a") };
    let (user, _) = db.store.password_of(winner).await.unwrap().unwrap();
    assert_eq!(user.id, project.owner);
    assert!(user.admin);
    assert_eq!(db.store.password_of(loser).await.unwrap(), None);

    let filter = AuditFilter {
        action: Some("member.set_up".into()),
        ..AuditFilter::default()
    };
    let entries = db.store.audit_entries(&filter, None, 10).await.unwrap();
    assert_eq!(entries.len(), 1);
    assert_eq!(entries[0].subject, winner);
}

async fn a_session_ends_with_its_time_or_a_new_password(db: &Fixture) {
    let user = db.user("a@example.com").await;
    let live = Digest::of("live");
    let expired = Digest::of("expired");
    db.add_session(&user, "live", now_millis() + 60_000)
        .await
        .unwrap();
    db.add_session(&user, "expired", now_millis() - 1)
        .await
        .unwrap();

    assert_eq!(
        db.store.user_of_session(&live).await.unwrap().unwrap().id,
        user
    );
    assert_eq!(db.store.user_of_session(&expired).await.unwrap(), None);

    let by = crate::store::AuditActor::Operator;
    assert!(
        db.store
            .set_password(&by, "a@example.com", "new")
            .await
            .unwrap()
    );
    assert!(
        !db.store
            .set_password(&by, "b@example.com", "new")
            .await
            .unwrap()
    );
    assert_eq!(db.store.user_of_session(&live).await.unwrap(), None);
}

async fn of_two_administrators_who_remove_each_other_one_stays(db: &Fixture) {
    let a = add_admin(db, "a").await;
    let b = add_admin(db, "b").await;
    let project_of_a = db.project("a").await;
    let project_of_b = db.project("b").await;
    let other_node = db.reopen().await.unwrap();

    let disable = MemberChange {
        disabled: Some(true),
        admin: None,
    };
    let by_a = actor(&a);
    let by_b = actor(&b);
    let (a_won, b_won) = tokio::try_join!(
        db.store.change_member(&by_a, &b, &disable),
        other_node.change_member(&by_b, &a, &disable)
    )
    .unwrap();
    assert_ne!(a_won, b_won);

    // The newest member comes first.
    let members = db.store.members("", None, 9).await.unwrap();
    let states: Vec<_> = members
        .iter()
        .map(|member| (member.disabled, member.projects))
        .collect();
    assert_eq!(states, [(a_won, 1), (b_won, 1)]);

    let losers_project = if a_won { project_of_b } else { project_of_a };
    let run = admission(&losers_project, Caps::default(), None);
    assert_eq!(refusal(db.commit(run).await), Refusal::Disabled);
    let moved = db
        .store
        .transfer_work(&by_b, &a, &members[0])
        .await
        .unwrap();
    assert_eq!(moved.projects, 1);
}

async fn an_invitation_ends_with_its_time_its_use_or_its_makers_role(db: &Fixture) {
    let a = add_admin(db, "a").await;
    let b = add_admin(db, "b").await;

    // Each invitation's secret is its address.
    for (by, email, life) in [
        (&a, "link", 60_000),
        (&a, "github", 60_000),
        (&b, "orphan", 60_000),
        (&a, "old", -1),
    ] {
        let invitation = Invitation {
            id: InvitationId::generate(),
            email: email.into(),
            admin: false,
            reset: false,
            expires_at: now_millis() + life,
            url: None,
            mailed: false,
            app: None,
        };
        db.store
            .add_invitation(&actor(by), &invitation, &Digest::of(email), None)
            .await
            .unwrap();
    }

    let demote = MemberChange {
        admin: Some(false),
        disabled: None,
    };
    db.store
        .change_member(&actor(&a), &b, &demote)
        .await
        .unwrap();
    assert_eq!(db.store.invitations(None, 9).await.unwrap().len(), 2);

    let verified = ["old".to_owned(), "github".to_owned()];
    let linked = db.store.user_of_github("7", &verified).await.unwrap();
    assert_eq!(linked.unwrap().email, "github");

    for (secret, works) in [
        ("link", true),
        ("link", false),
        ("github", false),
        ("orphan", false),
        ("old", false),
    ] {
        let hash = Digest::of(secret);
        let invitation = db.store.invitation(&hash).await.unwrap();
        assert_eq!(invitation.is_some(), works, "{secret}");
        let user = db
            .store
            .accept_invitation(&hash, "hash", None)
            .await
            .unwrap();
        assert_eq!(user.is_some(), works, "{secret}");
    }
}

async fn tokens_keys_and_links_are_their_users_alone(db: &Fixture) {
    let store = &db.store;
    let project = db.project_of(&db.queued().await).await;
    let owner = project.owner;
    let other = db.user("b").await;
    let subject = Subject::Project(project.id);
    let hash = Digest::of("secret");

    let token = ApiToken {
        id: TokenId::generate(),
        name: "CI".into(),
        scope: TokenScope::Mirror,
        created_at: 1,
        expires_at: None,
        made_with: None,
        token: None,
    };
    store
        .add_token(&actor(&owner), &token, &hash)
        .await
        .unwrap();
    let tokens = store.tokens(&owner, None, 1).await.unwrap();
    assert_eq!(tokens[0].scope, TokenScope::Mirror);

    let share = Share {
        id: ShareId::generate(),
        created_at: 1,
        url: None,
    };
    store
        .add_share(&actor(&owner), &subject, &share, &hash)
        .await
        .unwrap();
    store
        .set_visibility(&actor(&owner), &subject, Visibility::View)
        .await
        .unwrap();
    assert_eq!(
        store.shares(&subject, None, 9).await.unwrap()[0].id,
        share.id
    );
    assert_eq!(store.subject_of_share(&hash).await.unwrap(), Some(subject));

    let mut key = KeyRow {
        id: KeyId::generate(),
        user: owner.clone(),
        model: "m".into(),
        settings: None,
        sealed_key: "old".into(),
        saved_at: 1,
    };
    store.save_key(&actor(&owner), &key).await.unwrap();
    store.reseal("old", "new").await.unwrap();
    key.sealed_key = "new".into();
    assert_eq!(store.keys(None).await.unwrap(), std::slice::from_ref(&key));

    let shared = RunFilter {
        shared: true,
        ..RunFilter::default()
    };
    for (user, is_owner) in [(&other, false), (&owner, true)] {
        let shared_projects = store.projects(user, true, "", None, 9).await.unwrap();
        assert_eq!(shared_projects.is_empty(), is_owner);
        let shared_runs = store.runs(Some(user), &shared, 9).await.unwrap();
        assert_eq!(shared_runs.is_empty(), is_owner);

        assert_eq!(
            store.revoke_token(&actor(user), &token.id).await.unwrap(),
            is_owner
        );
        assert_eq!(
            store.revoke_share(&actor(user), &share.id).await.unwrap(),
            is_owner
        );
        assert_eq!(
            store.delete_key(&actor(user), &key.id).await.unwrap(),
            is_owner
        );
    }
}
