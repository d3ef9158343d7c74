//! An app's people, and their roles.
//!
//! A person is stored by their address, not by an account. So someone can be given a role before
//! their first sign-in, whether they then come as a member or as a guest.

use std::collections::BTreeSet;

use serde_json::json;
use sqlx::{AssertSqlSafe, FromRow};

use super::guest_links::NewGuestLink;
use super::{groups_of, size_of_group};
use crate::protocol::ids::{GroupId, ProjectId, UserId, now_millis};
use crate::protocol::operations::AuditAction;
use crate::protocol::people::{Person, PersonKind, PersonStatus, Role};
use crate::protocol::text::to_json;
use crate::store::db::columns::{Flag, Json};
use crate::store::db::contains_pattern;
use crate::store::{Actor, Store, StoreError};

/// Selects the addresses and groups of all of an app's people and guests.
const EVERYBODY: &str = "
    SELECT grantee FROM app_people WHERE project_id = $1
    UNION SELECT email FROM guests WHERE project_id = $1";

/// Someone's place among an app's people.
pub struct NewPerson<'a> {
    pub project: &'a ProjectId,
    /// An email address, or a group's id.
    pub grantee: &'a str,
    /// What the API calls them.
    pub who: &'a str,
    pub roles: &'a BTreeSet<Role>,
}

/// Which of an app's roles are held, and whether guests stand behind its rules.
#[derive(Default)]
pub struct RoleHolders {
    /// The roles that are given to a person, or to a group that has members.
    pub held: BTreeSet<String>,
    pub held_by_guests: BTreeSet<String>,
    pub has_guests: bool,
}

#[derive(FromRow)]
struct PersonRow {
    who: String,
    name: Option<String>,
    /// `None` for a guest who registered, and whom the owner has not added.
    roles: Option<Json<Vec<String>>>,
    group_id: Option<GroupId>,
    members: i64,
    member_id: Option<UserId>,
    verified: Option<Flag>,
    position: String,
}

impl From<PersonRow> for Person {
    fn from(row: PersonRow) -> Self {
        let kind = match (&row.group_id, &row.member_id) {
            (Some(_), _) => PersonKind::Group,
            (None, Some(_)) => PersonKind::Member,
            (None, None) => PersonKind::Guest,
        };
        let status = if row.roles.is_none() {
            PersonStatus::Registered
        } else if kind == PersonKind::Guest && !row.verified.is_some_and(bool::from) {
            PersonStatus::Invited
        } else {
            PersonStatus::Active
        };

        Self {
            who: row.who,
            kind,
            status,
            name: row.name,
            roles: row.roles.map(|roles| roles.0).unwrap_or_default(),
            members: row.group_id.map(|_| row.members),
            url: None,
            mailed: false,
        }
    }
}

/// Returns a query for the [`PersonRow`]s of the addresses and groups that `listed` selects. Its
/// first two parameters are the project and the time.
fn select_people(listed: &str) -> String {
    let size = size_of_group("member_groups.id", "$2");
    format!(
        "SELECT COALESCE('group:' || member_groups.name, listed.grantee) AS who,
                COALESCE(users.name, guests.name) AS name, roles, member_groups.id AS group_id,
                ({size}) AS members, users.id AS member_id, verified,
                CASE WHEN roles IS NULL THEN '2' WHEN member_groups.id IS NULL THEN '1' ELSE '0' END
                    || COALESCE(member_groups.name, listed.grantee) AS position
         FROM ({listed}) AS listed
         LEFT JOIN app_people ON app_people.project_id = $1 AND app_people.grantee = listed.grantee
         LEFT JOIN member_groups ON member_groups.id = listed.grantee
         LEFT JOIN users ON users.email = listed.grantee
         LEFT JOIN guests ON guests.project_id = $1 AND guests.email = listed.grantee
         WHERE roles IS NOT NULL OR (guests.id IS NOT NULL AND users.id IS NULL)"
    )
}

impl Store {
    /// Lists the people whose address or name contains `part`, each with the cursor that follows
    /// them. Groups come first, and the guests who registered come last.
    pub async fn app_people(
        &self,
        project: &ProjectId,
        part: &str,
        after: &str,
        limit: usize,
    ) -> Result<Vec<(Person, String)>, StoreError> {
        let people = select_people(EVERYBODY);
        let sql = format!(
            "SELECT * FROM ({people}) AS people
             WHERE people.position > $3
               AND LOWER(who || ' ' || COALESCE(name, '')) LIKE LOWER($4) ESCAPE '!'
             ORDER BY people.position LIMIT $5"
        );
        let rows: Vec<PersonRow> = sqlx::query_as(AssertSqlSafe(sql))
            .bind(project)
            .bind(now_millis())
            .bind(after)
            .bind(contains_pattern(part))
            .bind(limit as i64)
            .fetch_all(&self.readers)
            .await?;

        let people = rows.into_iter().map(|row| {
            let position = row.position.clone();
            (row.into(), position)
        });
        Ok(people.collect())
    }

    pub async fn role_holders(&self, project: &ProjectId) -> Result<RoleHolders, StoreError> {
        let rows: Vec<PersonRow> = sqlx::query_as(AssertSqlSafe(select_people(EVERYBODY)))
            .bind(project)
            .bind(now_millis())
            .fetch_all(&self.readers)
            .await?;

        let mut holders = RoleHolders::default();
        for person in rows.into_iter().map(Person::from) {
            if person.kind == PersonKind::Guest {
                holders.has_guests = true;
                holders.held_by_guests.extend(person.roles.clone());
            }
            if person.members != Some(0) {
                holders.held.extend(person.roles);
            }
        }
        Ok(holders)
    }

    /// Returns one of an app's people or guests, by their address or their group's id.
    pub async fn app_person(
        &self,
        project: &ProjectId,
        grantee: &str,
    ) -> Result<Option<Person>, StoreError> {
        let sql = select_people("SELECT $3 AS grantee");
        let row: Option<PersonRow> = sqlx::query_as(AssertSqlSafe(sql))
            .bind(project)
            .bind(now_millis())
            .bind(grantee)
            .fetch_optional(&self.readers)
            .await?;
        Ok(row.map(Into::into))
    }

    /// Returns the roles of the member or guest who has this id and this verified address, in
    /// alphabetical order. Returns `None` if they are not among the app's people.
    pub async fn roles_in_app(
        &self,
        project: &ProjectId,
        user: &UserId,
        email: &str,
    ) -> Result<Option<Vec<String>>, StoreError> {
        let groups = groups_of("$3", "$4");
        let sql = format!(
            "SELECT roles FROM app_people
             WHERE project_id = $1 AND grantee IN (SELECT $2 UNION ALL {groups})"
        );
        let lists: Vec<Json<Vec<String>>> = sqlx::query_scalar(AssertSqlSafe(sql))
            .bind(project)
            .bind(email)
            .bind(user)
            .bind(now_millis())
            .fetch_all(&self.readers)
            .await?;
        if lists.is_empty() {
            return Ok(None);
        }

        let roles: BTreeSet<_> = lists.into_iter().flat_map(|list| list.0).collect();
        Ok(Some(roles.into_iter().collect()))
    }

    /// Returns every role that one of an app's people has been given.
    pub async fn roles_given_in_app(
        &self,
        project: &ProjectId,
    ) -> Result<BTreeSet<Role>, StoreError> {
        let lists: Vec<Json<Vec<String>>> =
            sqlx::query_scalar("SELECT DISTINCT roles FROM app_people WHERE project_id = $1")
                .bind(project)
                .fetch_all(&self.readers)
                .await?;

        let names = lists.into_iter().flat_map(|list| list.0);
        Ok(names.filter_map(|name| name.parse().ok()).collect())
    }

    /// Adds someone to an app's people or replaces their roles, and stores their invitation if they
    /// get one.
    pub async fn set_app_person(
        &self,
        by: &Actor,
        person: &NewPerson<'_>,
        invitation: Option<&NewGuestLink>,
    ) -> Result<(), StoreError> {
        let mut transaction = self.begin().await?;
        let changed = sqlx::query(
            "INSERT INTO app_people (project_id, grantee, roles)
             SELECT id, $2, $3 FROM projects WHERE id = $1
             ON CONFLICT (project_id, grantee)
             DO UPDATE SET roles = $3 WHERE app_people.roles <> $3",
        )
        .bind(person.project)
        .bind(person.grantee)
        .bind(to_json(person.roles))
        .execute(&mut *transaction)
        .await?;

        if changed.rows_affected() > 0 {
            let entry = by.did(AuditAction::PersonChanged, person.project);
            let details = json!({"who": person.who, "roles": person.roles});
            entry.with(details).write(&mut *transaction).await?;
        }
        if let Some(link) = invitation {
            link.insert(&mut transaction).await?;
        }

        Ok(transaction.commit().await?)
    }

    /// Takes someone off an app's people. A guest's account goes too, but their documents stay.
    /// Returns false if there is no such person.
    pub async fn remove_app_person(
        &self,
        by: &Actor,
        project: &ProjectId,
        grantee: &str,
        who: &str,
    ) -> Result<bool, StoreError> {
        let mut transaction = self.begin().await?;

        // The links go first, so that one which is being used cannot leave an account behind.
        let mut deleted = 0;
        for sql in [
            "DELETE FROM guest_links WHERE project_id = $1 AND email = $2",
            "DELETE FROM app_people WHERE project_id = $1 AND grantee = $2",
            "DELETE FROM guests WHERE project_id = $1 AND email = $2",
        ] {
            let query = sqlx::query(sql).bind(project).bind(grantee);
            deleted += query.execute(&mut *transaction).await?.rows_affected();
        }
        if deleted == 0 {
            return Ok(false);
        }

        let entry = by.did(AuditAction::PersonRemoved, project);
        entry
            .with(json!({"who": who}))
            .write(&mut *transaction)
            .await?;

        transaction.commit().await?;
        Ok(true)
    }
}
