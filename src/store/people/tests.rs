//! Tests of what only the passing of time, a failure or an upgrade can show.

use std::collections::BTreeSet;

use crate::protocol::ids::{Digest, UserId, now_millis};
use crate::protocol::operations::AuditFilter;
use crate::protocol::people::{Collaborator, CollaboratorAccess, GroupSource};
use crate::protocol::team::Access;
use crate::store::testing::*;
use crate::store::{AppOrigin, NewPerson, PassHolder, ProviderProfile, ProviderSignIn};

on_both_databases!(
    what_the_provider_said_lapses_after_twelve_hours,
    a_change_whose_entry_cannot_be_written_does_not_happen,
);

/// Signs in as an administrator who is in the provider's group `hr`.
async fn sign_in(db: &Fixture) -> UserId {
    let profile = ProviderProfile {
        issuer: "https://id.example.com".into(),
        subject: "1".into(),
        email: "dev@example.com".parse().unwrap(),
        name: None,
        groups: ["hr".parse().unwrap()].into(),
        is_admin: true,
        sealed_refresh_token: None,
        refresh_at: 0,
    };
    match db.store.sign_in_with_provider(&profile).await.unwrap() {
        ProviderSignIn::Admitted { user, .. } => user,
        _ => panic!("the sign-in was refused"),
    }
}

/// Moves every time at which the provider's word lapses this many hours closer.
async fn pass_hours(db: &Fixture, hours: i64) {
    let millis = hours * 3_600_000;
    db.execute(&format!(
        "UPDATE group_members SET expires_at = expires_at - {millis};
         UPDATE users SET provider_admin_until = provider_admin_until - {millis}
         WHERE provider_admin_until > 0"
    ))
    .await;
}

async fn what_the_provider_said_lapses_after_twelve_hours(db: &Fixture) {
    let store = &db.store;
    let project = db.project("owner@example.com").await;
    let owner = actor(&project.owner);
    let user = sign_in(db).await;

    let group = store.group(&"hr".parse().unwrap()).await.unwrap().unwrap();
    let collaborator = Collaborator {
        who: group.who(),
        access: CollaboratorAccess::Edit,
        members: None,
    };
    store
        .set_collaborator(&owner, &project.id, group.id.as_str(), &collaborator)
        .await
        .unwrap();
    let person = NewPerson {
        project: &project.id,
        grantee: group.id.as_str(),
        who: &group.who(),
        roles: &BTreeSet::new(),
    };
    store.set_app_person(&owner, &person, None).await.unwrap();

    let rights = async || {
        let access = store.member_access(&user, &project.id, &project.owner, project.visibility);
        [
            access.await.unwrap() == Some(Access::Edit),
            store
                .roles_in_app(&project.id, &user, "dev@example.com")
                .await
                .unwrap()
                .is_some(),
            store
                .projects(&user, true, "", None, 9)
                .await
                .unwrap()
                .len()
                == 1,
            store.user(&user).await.unwrap().unwrap().0.admin,
        ]
    };

    // Each sign-in starts the twelve hours anew.
    pass_hours(db, 11).await;
    sign_in(db).await;
    pass_hours(db, 11).await;
    assert_eq!(rights().await, [true; 4]);
    assert!(!store.delete_expired_rights().await.unwrap());

    pass_hours(db, 1).await;
    assert_eq!(rights().await, [false; 4]);

    assert!(store.delete_expired_rights().await.unwrap());
    let epoch = store
        .project(&project.id)
        .await
        .unwrap()
        .unwrap()
        .address_epoch;
    assert_eq!(epoch, project.address_epoch + 1);
    let by_server = AuditFilter {
        actor: Some("server".into()),
        ..AuditFilter::default()
    };
    assert_eq!(
        store
            .audit_entries(&by_server, None, 9)
            .await
            .unwrap()
            .len(),
        2
    );

    sign_in(db).await;
    assert_eq!(rights().await, [true; 4]);
}

async fn a_change_whose_entry_cannot_be_written_does_not_happen(db: &Fixture) {
    let store = &db.store;
    let project = db.project("owner@example.com").await;
    let owner = actor(&project.owner);
    db.execute("DROP TABLE audit").await;

    let name = "hr".parse().unwrap();
    assert!(
        store
            .add_group(&owner, &name, GroupSource::Local)
            .await
            .is_err()
    );
    assert!(
        db.add_session(&project.owner, "cookie", now_millis() + 60_000)
            .await
            .is_err()
    );
    assert!(store.delete_project(&owner, &project.id).await.is_err());

    assert_eq!(db.count_rows("member_groups").await, 0);
    assert_eq!(db.count_rows("sessions").await, 0);
    assert_eq!(db.count_rows("projects").await, 1);
}

#[tokio::test]
async fn sessions_and_passes_of_schema_18_still_work_on_sqlite() {
    check_upgrade_from_schema_18(Database::sqlite()).await;
}

#[tokio::test]
async fn sessions_and_passes_of_schema_18_still_work_on_postgres() {
    check_upgrade_from_schema_18(Database::postgres()).await;
}

async fn check_upgrade_from_schema_18(database: Database) {
    let session = Digest::of("session");
    let pass = Digest::of("pass");
    let end = now_millis() + 60_000;
    let rows = format!(
        "INSERT INTO users (id, email, admin, created_at) VALUES ('usr_1', 'a', 0, 1);
         INSERT INTO sessions VALUES ('{session}', 'usr_1', {end}), ('other', 'usr_1', {end});
         INSERT INTO projects (id, owner_id, name, template, preview_name, tree, created_at)
         VALUES ('prj_1', 'usr_1', 'A', 'vanilla', 'a', 't', 1);
         INSERT INTO passes VALUES ('{pass}', '{session}', 'usr_1', 'prj_1', 'o', NULL, {end})",
        session = session.as_str(),
        pass = pass.as_str(),
    );
    database.create_at_schema(18, &rows).await.close().await;
    let db = Fixture::open(database).await;

    let app = AppOrigin {
        project: "prj_1".to_owned().into(),
        origin: "o".into(),
    };
    let Some(PassHolder::Member(user)) = db.store.holder_of_pass(&pass, &app).await.unwrap() else {
        panic!("the pass was lost");
    };

    let sessions = db
        .store
        .sessions(&user.id, Some(&session), None, 9)
        .await
        .unwrap();
    assert_ne!(sessions[0].id, sessions[1].id);
    assert_eq!(sessions.iter().filter(|session| session.current).count(), 1);
}
