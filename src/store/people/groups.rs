//! Groups, and their members.

use std::collections::BTreeSet;

use serde_json::json;
use sqlx::{AnyConnection, AssertSqlSafe, FromRow};

use super::{groups_of, size_of_group};
use crate::protocol::ids::{GroupId, UserId, now_millis};
use crate::protocol::operations::AuditAction;
use crate::protocol::people::{Group, GroupMember, GroupName, GroupSource};
use crate::store::db::contains_pattern;
use crate::store::team::revocation;
use crate::store::{Actor, AuditActor, Store, StoreError};

/// A stored group.
#[derive(Clone, FromRow)]
pub struct GroupRow {
    pub id: GroupId,
    pub name: String,
    pub source: GroupSource,
    pub members: i64,
    pub created_at: i64,
}

impl From<GroupRow> for Group {
    fn from(row: GroupRow) -> Self {
        Self {
            name: row.name,
            source: row.source,
            members: row.members,
            created_at: row.created_at,
        }
    }
}

impl GroupRow {
    /// Returns how the API and the audit trail name the group.
    pub fn who(&self) -> String {
        who(&self.name)
    }
}

fn who(name: &str) -> String {
    format!("group:{name}")
}

/// Returns the start of a query for [`GroupRow`]s, whose first parameter is the time.
fn select_groups() -> String {
    let size = size_of_group("member_groups.id", "$1");
    format!("SELECT member_groups.*, ({size}) AS members FROM member_groups")
}

impl Store {
    /// Lists the groups whose name contains `part`, in alphabetical order.
    pub async fn groups(
        &self,
        part: &str,
        after: &str,
        limit: usize,
    ) -> Result<Vec<GroupRow>, StoreError> {
        let sql = format!(
            "{} WHERE name > $2 AND LOWER(name) LIKE LOWER($3) ESCAPE '!' ORDER BY name LIMIT $4",
            select_groups()
        );
        let query = sqlx::query_as(AssertSqlSafe(sql))
            .bind(now_millis())
            .bind(after)
            .bind(contains_pattern(part))
            .bind(limit as i64);
        Ok(query.fetch_all(&self.readers).await?)
    }

    pub async fn group(&self, name: &GroupName) -> Result<Option<GroupRow>, StoreError> {
        let sql = format!("{} WHERE name = $2", select_groups());
        let query = sqlx::query_as(AssertSqlSafe(sql))
            .bind(now_millis())
            .bind(name.as_str());
        Ok(query.fetch_optional(&self.readers).await?)
    }

    /// Lists the names of a member's groups, in alphabetical order.
    pub async fn group_names_of(&self, user: &UserId) -> Result<Vec<String>, StoreError> {
        let groups = groups_of("$1", "$2");
        let sql = format!("SELECT name FROM member_groups WHERE id IN ({groups}) ORDER BY name");
        let query = sqlx::query_scalar(AssertSqlSafe(sql))
            .bind(user)
            .bind(now_millis());
        Ok(query.fetch_all(&self.readers).await?)
    }

    /// Creates an empty group. Returns false if the name is taken.
    pub async fn add_group(
        &self,
        by: &Actor,
        name: &GroupName,
        source: GroupSource,
    ) -> Result<bool, StoreError> {
        let mut transaction = self.begin_exclusive().await?;
        let by = AuditActor::Member(by.clone());
        let is_new = insert_group(&mut transaction, &by, name, source).await?;

        transaction.commit().await?;
        Ok(is_new)
    }

    /// Renames a group, which keeps its members and its rights. Returns false if the name is taken.
    pub async fn rename_group(
        &self,
        by: &Actor,
        group: &GroupRow,
        name: &GroupName,
    ) -> Result<bool, StoreError> {
        let mut transaction = self.begin_exclusive().await?;
        let renamed = sqlx::query(
            "UPDATE member_groups SET name = $2
             WHERE id = $1 AND NOT EXISTS (SELECT 1 FROM member_groups WHERE name = $2)",
        )
        .bind(&group.id)
        .bind(name.as_str())
        .execute(&mut *transaction)
        .await?;
        if renamed.rows_affected() == 0 {
            return Ok(false);
        }

        let entry = by.did(AuditAction::GroupRenamed, group.who());
        entry
            .with(json!({"to": name}))
            .write(&mut *transaction)
            .await?;

        transaction.commit().await?;
        Ok(true)
    }

    /// Deletes a group, with every right that it was given.
    pub async fn delete_group(&self, by: &Actor, group: &GroupRow) -> Result<(), StoreError> {
        let mut transaction = self.begin_exclusive().await?;
        revocation::rotate_addresses_shared_with(&mut transaction, &group.id).await?;

        for sql in [
            "DELETE FROM collaborators WHERE grantee = $1",
            "DELETE FROM app_people WHERE grantee = $1",
            "DELETE FROM member_groups WHERE id = $1",
        ] {
            sqlx::query(sql)
                .bind(&group.id)
                .execute(&mut *transaction)
                .await?;
        }
        let entry = by.did(AuditAction::GroupDeleted, group.who());
        entry.write(&mut *transaction).await?;

        Ok(transaction.commit().await?)
    }

    /// Lists those of a group's members whose address contains `part`, in alphabetical order.
    pub async fn group_members(
        &self,
        group: &GroupId,
        part: &str,
        after: &str,
        limit: usize,
    ) -> Result<Vec<GroupMember>, StoreError> {
        let rows: Vec<(UserId, String, Option<i64>)> = sqlx::query_as(
            "SELECT id, email, expires_at FROM group_members JOIN users ON users.id = user_id
             WHERE group_id = $1 AND (expires_at IS NULL OR expires_at > $2)
               AND email > $3 AND email LIKE LOWER($4) ESCAPE '!'
             ORDER BY email LIMIT $5",
        )
        .bind(group)
        .bind(now_millis())
        .bind(after)
        .bind(contains_pattern(part))
        .bind(limit as i64)
        .fetch_all(&self.readers)
        .await?;

        let members = rows.into_iter().map(|(id, email, expires_at)| GroupMember {
            id,
            email,
            expires_at,
        });
        Ok(members.collect())
    }

    /// Adds a member to a local group, unless they are in it.
    pub async fn add_group_member(
        &self,
        by: &Actor,
        group: &GroupRow,
        user: &UserId,
    ) -> Result<(), StoreError> {
        let mut transaction = self.begin_exclusive().await?;
        let by = AuditActor::Member(by.clone());
        join(&mut transaction, &by, &group.name, user, None).await?;

        Ok(transaction.commit().await?)
    }

    /// Takes a member out of a group. Returns false if they were not in it.
    pub async fn remove_group_member(
        &self,
        by: &Actor,
        group: &GroupRow,
        user: &UserId,
    ) -> Result<bool, StoreError> {
        let mut transaction = self.begin_exclusive().await?;
        let by = AuditActor::Member(by.clone());
        let has_left = leave(&mut transaction, &by, &group.id, &group.name, user).await?;

        transaction.commit().await?;
        Ok(has_left)
    }
}

/// Makes a member's groups at the identity provider exactly `names`, until `expires_at`. Returns
/// whether they have lost any.
///
/// A name that a local group has is passed over, so that the provider cannot fill that group.
pub async fn follow_provider(
    db: &mut AnyConnection,
    by: &AuditActor,
    user: &UserId,
    names: &BTreeSet<GroupName>,
    expires_at: i64,
) -> sqlx::Result<bool> {
    let present: Vec<(GroupId, String)> = sqlx::query_as(
        "SELECT id, name FROM group_members JOIN member_groups ON id = group_id
         WHERE user_id = $1 AND source = 'provider'",
    )
    .bind(user)
    .fetch_all(&mut *db)
    .await?;

    let mut has_lost = false;
    for (id, name) in &present {
        if !names.iter().any(|kept| kept.as_str() == name) {
            has_lost |= leave(db, by, id, name, user).await?;
        }
    }

    sqlx::query(
        "UPDATE group_members SET expires_at = $2 WHERE user_id = $1 AND expires_at IS NOT NULL",
    )
    .bind(user)
    .bind(expires_at)
    .execute(&mut *db)
    .await?;

    for name in names {
        if !present.iter().any(|(_, known)| known == name.as_str()) {
            insert_group(db, by, name, GroupSource::Provider).await?;
            join(db, by, name.as_str(), user, Some(expires_at)).await?;
        }
    }

    Ok(has_lost)
}

/// Creates a group. Returns false if the name is taken.
async fn insert_group(
    db: &mut AnyConnection,
    by: &AuditActor,
    name: &GroupName,
    source: GroupSource,
) -> sqlx::Result<bool> {
    let inserted = sqlx::query(
        "INSERT INTO member_groups (id, name, source, created_at) VALUES ($1, $2, $3, $4)
         ON CONFLICT DO NOTHING",
    )
    .bind(GroupId::generate())
    .bind(name.as_str())
    .bind(source)
    .bind(now_millis())
    .execute(&mut *db)
    .await?;
    if inserted.rows_affected() == 0 {
        return Ok(false);
    }

    let entry = by.did(AuditAction::GroupCreated, who(name.as_str()));
    entry.with(json!({"source": source})).write(db).await?;
    Ok(true)
}

/// Adds a member to a group: to the provider's if the membership expires, and else to a local one.
async fn join(
    db: &mut AnyConnection,
    by: &AuditActor,
    name: &str,
    user: &UserId,
    expires_at: Option<i64>,
) -> sqlx::Result<()> {
    let source = match expires_at {
        Some(_) => GroupSource::Provider,
        None => GroupSource::Local,
    };
    let inserted = sqlx::query(
        "INSERT INTO group_members (group_id, user_id, expires_at)
         SELECT id, $3, $4 FROM member_groups WHERE name = $1 AND source = $2
         ON CONFLICT DO NOTHING",
    )
    .bind(name)
    .bind(source)
    .bind(user)
    .bind(expires_at)
    .execute(&mut *db)
    .await?;

    if inserted.rows_affected() > 0 {
        let entry = by.did(AuditAction::GroupMemberAdded, user);
        entry.with(json!({"group": name})).write(db).await?;
    }
    Ok(())
}

/// Takes a member out of a group. Returns false if they were not in it.
async fn leave(
    db: &mut AnyConnection,
    by: &AuditActor,
    group: &GroupId,
    name: &str,
    user: &UserId,
) -> sqlx::Result<bool> {
    let deleted = sqlx::query("DELETE FROM group_members WHERE group_id = $1 AND user_id = $2")
        .bind(group)
        .bind(user)
        .execute(&mut *db)
        .await?;
    if deleted.rows_affected() == 0 {
        return Ok(false);
    }

    revocation::rotate_addresses_shared_with(db, group).await?;
    let entry = by.did(AuditAction::GroupMemberRemoved, user);
    entry.with(json!({"group": name})).write(db).await?;
    Ok(true)
}
