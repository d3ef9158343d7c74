//! Users, their roles, and the transfer of their projects.

use sqlx::{AnyConnection, AssertSqlSafe, FromRow};

use super::revocation;
use crate::protocol::ids::{Digest, Micros, UserId};
use crate::protocol::team::{Member, MemberChange};
use crate::store::db::columns::Flag;
use crate::store::db::{AFTER_EVERY_ID, contains_pattern};
use crate::store::{Store, StoreError};

/// The start of a query for [`MemberRow`]s.
const SELECT_MEMBERS: &str = "
    SELECT users.*, (SELECT COUNT(*) FROM projects WHERE owner_id = users.id) AS projects
    FROM users";

/// Someone who has proved who they are, and is not disabled.
#[derive(Clone, Debug, PartialEq, FromRow)]
pub struct User {
    pub id: UserId,
    pub email: String,
    #[sqlx(try_from = "Flag")]
    pub admin: bool,
    #[sqlx(flatten, try_from = "PasswordColumn")]
    pub has_password: bool,
}

/// A member who is creating something. If they used an API token, what they create ends with it.
#[derive(Clone, Debug)]
pub struct Actor {
    pub user: UserId,
    /// The API token's hash. It is `None` for a session, since signing out undoes nobody's work.
    pub token: Option<Digest>,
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
    admin: Flag,
    disabled: Flag,
    projects: i64,
    balance: Micros,
    created_at: i64,
}

impl From<MemberRow> for Member {
    fn from(row: MemberRow) -> Self {
        Self {
            id: row.id,
            email: row.email,
            admin: row.admin.0,
            disabled: row.disabled.0,
            projects: row.projects,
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

    /// Changes a member's role, or disables or enables them. Disabling deletes all their
    /// credentials, and every link that they made.
    ///
    /// Returns false unless `by` is still an administrator. So if two administrators remove each
    /// other, one stays.
    pub async fn change_member(
        &self,
        by: &UserId,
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
               AND EXISTS (SELECT 1 FROM users WHERE id = $1 AND admin = 1 AND disabled = 0)",
        )
        .bind(by)
        .bind(user)
        .bind(change.admin.map(Flag))
        .bind(change.disabled.map(Flag))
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
            sqlx::query("DELETE FROM invitations WHERE made_by = $1")
                .bind(user)
                .execute(&mut *transaction)
                .await?;
        }
        if disables {
            revocation::rotate_addresses_known_to(&mut transaction, user.as_str()).await?;
        }

        transaction.commit().await?;
        Ok(true)
    }

    /// Gives one user's projects and reserved names to another, and returns the number of projects.
    pub async fn transfer_projects(&self, from: &UserId, to: &UserId) -> Result<u64, StoreError> {
        let mut transaction = self.begin().await?;
        sqlx::query("UPDATE held_names SET user_id = $2 WHERE user_id = $1")
            .bind(from)
            .bind(to)
            .execute(&mut *transaction)
            .await?;

        // Idempotency keys belong to the old owner, and could collide with the new owner's.
        let moved = sqlx::query(
            "UPDATE projects SET owner_id = $2, idempotency_key = NULL WHERE owner_id = $1",
        )
        .bind(from)
        .bind(to)
        .execute(&mut *transaction)
        .await?;

        transaction.commit().await?;
        Ok(moved.rows_affected())
    }
}

/// Deletes a user's sessions and tokens, and the links that they made or were sent.
async fn delete_credentials(db: &mut AnyConnection, user: &UserId) -> sqlx::Result<()> {
    for sql in [
        "DELETE FROM invitations WHERE made_by = $1",
        "DELETE FROM invitations WHERE email = (SELECT email FROM users WHERE id = $1)",
        "DELETE FROM sessions WHERE user_id = $1",
        "DELETE FROM api_tokens WHERE user_id = $1",
        "DELETE FROM git_credentials WHERE user_id = $1",
        "DELETE FROM shares WHERE made_by = $1",
    ] {
        sqlx::query(sql).bind(user).execute(&mut *db).await?;
    }
    Ok(())
}
