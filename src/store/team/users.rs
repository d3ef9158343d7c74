//! Users, their roles, and the transfer of their projects.

use serde_json::json;
use sqlx::{AnyConnection, AssertSqlSafe, FromRow};

use super::{invitations, revocation};
use crate::protocol::ids::{Digest, Micros, UserId, now_millis};
use crate::protocol::operations::AuditAction;
use crate::protocol::team::{Member, MemberChange, Transferred};
use crate::store::db::columns::Flag;
use crate::store::db::{AFTER_EVERY_ID, contains_pattern};
use crate::store::{AuditActor, Store, StoreError};

/// The start of a query for [`MemberRow`]s.
const SELECT_MEMBERS: &str = "
    SELECT users.*, (SELECT COUNT(*) FROM projects WHERE owner_id = users.id) AS projects,
           (SELECT COUNT(*) FROM runs
            WHERE user_id = users.id AND project_id IS NULL AND deleted = 0) AS runs,
           (SELECT COUNT(*) FROM identities WHERE user_id = users.id) AS sso
    FROM users";

/// Someone who has proved who they are, and is not disabled.
#[derive(Clone, Debug, PartialEq, FromRow)]
pub struct User {
    pub id: UserId,
    pub email: String,
    pub name: Option<String>,
    #[sqlx(flatten, try_from = "AdminColumns")]
    pub admin: bool,
    #[sqlx(flatten, try_from = "PasswordColumn")]
    pub has_password: bool,
}

/// A member who is doing something. If they used an API token, what they create ends with it.
#[derive(Clone, Debug)]
pub struct Actor {
    pub user: UserId,
    /// The API token's hash. It is `None` for a session, since signing out undoes nobody's work.
    pub token: Option<Digest>,
}

impl Actor {
    /// Returns a member who acts in their browser.
    pub fn without_token(user: &UserId) -> Self {
        Self {
            user: user.clone(),
            token: None,
        }
    }
}

#[derive(FromRow)]
struct AdminColumns {
    admin: Flag,
    provider_admin_until: i64,
}

impl AdminColumns {
    fn is_by_provider(&self) -> bool {
        self.provider_admin_until > now_millis()
    }
}

impl From<AdminColumns> for bool {
    fn from(columns: AdminColumns) -> Self {
        columns.admin.0 || columns.is_by_provider()
    }
}

#[derive(FromRow)]
struct PasswordColumn {
    password_hash: Option<String>,
}

impl From<PasswordColumn> for bool {
    fn from(column: PasswordColumn) -> Self {
        column.password_hash.is_some()
    }
}

#[derive(FromRow)]
struct UserRow {
    #[sqlx(flatten)]
    user: User,
    #[sqlx(try_from = "Flag")]
    disabled: bool,
}

#[derive(FromRow)]
struct MemberRow {
    id: UserId,
    email: String,
    name: Option<String>,
    #[sqlx(flatten)]
    admin: AdminColumns,
    sso: Flag,
    disabled: Flag,
    projects: i64,
    runs: i64,
    balance: Micros,
    created_at: i64,
}

impl From<MemberRow> for Member {
    fn from(row: MemberRow) -> Self {
        Self {
            id: row.id,
            email: row.email,
            name: row.name,
            admin_by_provider: row.admin.is_by_provider(),
            admin: row.admin.into(),
            sso: row.sso.0,
            disabled: row.disabled.0,
            projects: row.projects,
            runs: row.runs,
            balance_micros: row.balance,
            created_at: row.created_at,
        }
    }
}

impl Store {
    /// Returns the first user's id and time of creation, which tell this database from any other.
    pub async fn first_user(&self) -> Result<Option<(UserId, i64)>, StoreError> {
        let query = sqlx::query_as("SELECT id, created_at FROM users ORDER BY id LIMIT 1");
        Ok(query.fetch_optional(&self.readers).await?)
    }

    /// Returns a user, and whether they are disabled.
    pub async fn user(&self, id: &UserId) -> Result<Option<(User, bool)>, StoreError> {
        let row: Option<UserRow> = sqlx::query_as("SELECT * FROM users WHERE id = $1")
            .bind(id)
            .fetch_optional(&self.readers)
            .await?;
        Ok(row.map(|row| (row.user, row.disabled)))
    }

    /// Lists the members whose email address contains `part`, newest first.
    pub async fn members(
        &self,
        part: &str,
        before: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Member>, StoreError> {
        let sql = format!(
            "{SELECT_MEMBERS}
             WHERE id < $1 AND email LIKE LOWER($2) ESCAPE '!'
             ORDER BY id DESC LIMIT $3"
        );
        let rows: Vec<MemberRow> = sqlx::query_as(AssertSqlSafe(sql))
            .bind(before.unwrap_or(AFTER_EVERY_ID))
            .bind(contains_pattern(part))
            .bind(limit as i64)
            .fetch_all(&self.readers)
            .await?;

        Ok(rows.into_iter().map(Into::into).collect())
    }

    /// Finds a member by id or by email address.
    pub async fn member(&self, id_or_email: &str) -> Result<Option<Member>, StoreError> {
        let sql = format!("{SELECT_MEMBERS} WHERE $1 IN (id, email)");
        let row: Option<MemberRow> = sqlx::query_as(AssertSqlSafe(sql))
            .bind(id_or_email)
            .fetch_optional(&self.readers)
            .await?;
        Ok(row.map(Into::into))
    }

    /// Returns whether a member is linked to an account at the identity provider.
    pub async fn has_identity(&self, user: &UserId) -> Result<bool, StoreError> {
        let identity = sqlx::query("SELECT user_id FROM identities WHERE user_id = $1")
            .bind(user)
            .fetch_optional(&self.readers)
            .await?;
        Ok(identity.is_some())
    }

    /// Sets or removes the name that apps show for a member.
    pub async fn set_name(&self, user: &UserId, name: Option<&str>) -> Result<(), StoreError> {
        sqlx::query("UPDATE users SET name = $2 WHERE id = $1")
            .bind(user)
            .bind(name)
            .execute(&self.writer)
            .await?;
        Ok(())
    }

    /// Changes a member's role, or disables or enables them. Disabling deletes all their
    /// credentials, and every link that they made.
    ///
    /// Returns false unless `by` is still an administrator. So if two administrators remove each
    /// other, one stays.
    pub async fn change_member(
        &self,
        by: &Actor,
        user: &UserId,
        change: &MemberChange,
    ) -> Result<bool, StoreError> {
        let mut transaction = self.begin_exclusive().await?;
        let was_disabled = sqlx::query("SELECT id FROM users WHERE id = $1 AND disabled = 1")
            .bind(user)
            .fetch_optional(&mut *transaction)
            .await?
            .is_some();

        let updated = sqlx::query(
            "UPDATE users SET admin = COALESCE($3, admin), disabled = COALESCE($4, disabled)
             WHERE id = $2
               AND EXISTS (SELECT 1 FROM users
                           WHERE id = $1 AND (admin = 1 OR provider_admin_until > $5)
                             AND disabled = 0)",
        )
        .bind(&by.user)
        .bind(user)
        .bind(change.admin.map(Flag))
        .bind(change.disabled.map(Flag))
        .bind(now_millis())
        .execute(&mut *transaction)
        .await?;
        if updated.rows_affected() == 0 {
            return Ok(false);
        }

        // Enabling deletes credentials too, because a request that was under way when the user was
        // disabled may have made one.
        let disables = change.disabled == Some(true);
        if disables || was_disabled {
            delete_credentials(&mut transaction, user).await?;
        } else if change.admin == Some(false) {
            invitations::delete_invitations_by(&mut transaction, user).await?;
        }
        if disables {
            revocation::rotate_addresses_known_to(&mut transaction, user.as_str()).await?;
        }
        let entry = by.did(AuditAction::MemberChanged, user);
        entry.with(json!(change)).write(&mut *transaction).await?;

        transaction.commit().await?;
        Ok(true)
    }

    /// Gives one member's projects, reserved names and runs outside any project to another. What
    /// those runs cost stays in the first member's ledger.
    pub async fn transfer_work(
        &self,
        by: &Actor,
        from: &UserId,
        to: &Member,
    ) -> Result<Transferred, StoreError> {
        let mut transaction = self.begin().await?;
        let mut transfer = async |sql: &'static str| {
            let query = sqlx::query(sql).bind(from).bind(&to.id);
            let changed = query.execute(&mut *transaction).await?;
            Ok::<_, sqlx::Error>(changed.rows_affected())
        };

        transfer("UPDATE held_names SET user_id = $2 WHERE user_id = $1").await?;
        transfer(
            "DELETE FROM collaborators
             WHERE grantee = $2 AND project_id IN (SELECT id FROM projects WHERE owner_id = $1)",
        )
        .await?;

        // Idempotency keys belong to the old owner, and could collide with the new owner's.
        let projects = transfer(
            "UPDATE projects SET owner_id = $2, idempotency_key = NULL WHERE owner_id = $1",
        )
        .await?;
        let runs = transfer(
            "UPDATE runs
             SET user_id = $2, started_by = COALESCE(started_by, user_id), idempotency_key = NULL
             WHERE user_id = $1 AND project_id IS NULL AND deleted = 0",
        )
        .await?;

        let entry = by.did(AuditAction::MemberTransferred, from);
        let details = json!({"to": to.email, "projects": projects, "runs": runs});
        entry.with(details).write(&mut *transaction).await?;

        transaction.commit().await?;
        Ok(Transferred { projects, runs })
    }
}

/// Creates a member. Returns false if one already has the address.
pub async fn insert_user(
    db: &mut AnyConnection,
    by: &AuditActor,
    email: &str,
    admin: bool,
) -> sqlx::Result<bool> {
    let inserted = sqlx::query(
        "INSERT INTO users (id, email, admin, created_at) VALUES ($1, $2, $3, $4)
         ON CONFLICT DO NOTHING",
    )
    .bind(UserId::generate())
    .bind(email)
    .bind(Flag(admin))
    .bind(now_millis())
    .execute(&mut *db)
    .await?;
    if inserted.rows_affected() == 0 {
        return Ok(false);
    }

    let entry = by.did(AuditAction::MemberCreated, email);
    entry.with(json!({"admin": admin})).write(db).await?;
    Ok(true)
}

/// Gives the member who has the address `old` one that no member has. Their roles in apps go with
/// them, and nothing is left for whoever has the old address next.
pub async fn move_address(db: &mut AnyConnection, old: &str, new: &str) -> sqlx::Result<()> {
    for sql in [
        "UPDATE users SET email = $2 WHERE email = $1",
        "UPDATE app_people SET grantee = $2
         WHERE grantee = $1
           AND project_id NOT IN (SELECT project_id FROM app_people WHERE grantee = $2)",
        "DELETE FROM invitations WHERE email IN ($1, $2)",
    ] {
        sqlx::query(sql)
            .bind(old)
            .bind(new)
            .execute(&mut *db)
            .await?;
    }

    for sql in [
        "DELETE FROM app_people WHERE grantee = $1",
        "DELETE FROM guest_links WHERE email = $1",
        "DELETE FROM guests WHERE email = $1",
    ] {
        sqlx::query(sql).bind(old).execute(&mut *db).await?;
    }
    Ok(())
}

/// Deletes a user's sessions and tokens, and the links that they made or were sent.
async fn delete_credentials(db: &mut AnyConnection, user: &UserId) -> sqlx::Result<()> {
    for sql in [
        "DELETE FROM invitations WHERE made_by = $1",
        "DELETE FROM invitations WHERE email = (SELECT email FROM users WHERE id = $1)",
        "DELETE FROM guest_links WHERE made_by = $1",
        "DELETE FROM sessions WHERE user_id = $1",
        "UPDATE identities SET sealed_refresh_token = NULL WHERE user_id = $1",
        "DELETE FROM api_tokens WHERE user_id = $1",
        "DELETE FROM git_credentials WHERE user_id = $1",
        "DELETE FROM shares WHERE made_by = $1",
    ] {
        sqlx::query(sql).bind(user).execute(&mut *db).await?;
    }
    Ok(())
}
