//! Users, their roles, and the handing on of their projects.

use sqlx::Row;
use sqlx::any::AnyRow;

use super::revocation;
use crate::protocol::ids::{Digest, Micros, UserId};
use crate::protocol::team::{Member, MemberChange};
use crate::store::{AFTER_EVERY_ID, Store, StoreError, flag, holding, id};

/// Someone who has proved who they are, and is not disabled.
#[derive(Clone, Debug, PartialEq)]
pub struct User {
    pub id: UserId,
    pub email: String,
    pub admin: bool,
    pub has_password: bool,
}

/// A member who is making something, with the API token that they came with. What they make ends with that token.
#[derive(Clone, Debug)]
pub struct Actor {
    pub user: UserId,
    /// The token's hash. It is `None` for a session, since signing out undoes nobody's work.
    pub token: Option<Digest>,
}

impl Actor {
    pub(crate) fn made_with(&self) -> Option<String> {
        self.token.as_ref().map(|hash| hash.as_str().to_owned())
    }
}

macro_rules! select_members {
    ($rest:literal) => {
        concat!(
            "SELECT users.*, (SELECT COUNT(*) FROM projects WHERE owner_id = users.id) AS projects FROM users ",
            $rest
        )
    };
}

impl Store {
    /// Those whose address holds `part`, newest first.
    pub async fn members(
        &self,
        part: &str,
        before: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Member>, StoreError> {
        let query = sqlx::query(select_members!(
            "WHERE id < $1 AND email LIKE LOWER($2) ESCAPE '!' ORDER BY id DESC LIMIT $3"
        ));
        let query = query
            .bind(before.unwrap_or(AFTER_EVERY_ID))
            .bind(holding(part))
            .bind(limit as i64);
        query
            .fetch_all(&self.readers)
            .await?
            .iter()
            .map(member_row)
            .collect()
    }

    /// With whether they are disabled.
    pub async fn user(&self, id: &UserId) -> Result<Option<(User, bool)>, StoreError> {
        let row = sqlx::query("SELECT * FROM users WHERE id = $1")
            .bind(id.as_str())
            .fetch_optional(&self.readers)
            .await?;
        row.map(|row| Ok((user_row(&row)?, flag(&row, "disabled")?)))
            .transpose()
    }

    /// By id or by email address.
    pub async fn member(&self, name: &str) -> Result<Option<Member>, StoreError> {
        let query = sqlx::query(select_members!("WHERE $1 IN (id, email)")).bind(name);
        query
            .fetch_optional(&self.readers)
            .await?
            .as_ref()
            .map(member_row)
            .transpose()
    }

    /// False unless `by` is still an administrator, so that two who remove each other leave one.
    /// Disabling deletes every credential of the user, and every link that they made.
    pub async fn change_member(
        &self,
        by: &UserId,
        user: &UserId,
        change: &MemberChange,
    ) -> Result<bool, StoreError> {
        let mut transaction = self.begin_alone().await?;
        // Enabling deletes them too: a request that was under way at the disabling may have made one.
        let query = sqlx::query_scalar::<_, i64>("SELECT disabled FROM users WHERE id = $1")
            .bind(user.as_str());
        let was_disabled = query.fetch_optional(&mut *transaction).await? == Some(1);
        let query = sqlx::query(
            "UPDATE users SET admin = COALESCE($3, admin), disabled = COALESCE($4, disabled)
             WHERE id = $2 AND EXISTS (SELECT 1 FROM users WHERE id = $1 AND admin = 1 AND disabled = 0)",
        );
        let query = query.bind(by.as_str()).bind(user.as_str());
        let query = query
            .bind(change.admin.map(i64::from))
            .bind(change.disabled.map(i64::from));
        if query.execute(&mut *transaction).await?.rows_affected() == 0 {
            return Ok(false);
        }

        let disabled = was_disabled || change.disabled == Some(true);
        let demoted = change.admin == Some(false);

        for (sql, applies) in [
            (
                "DELETE FROM invitations WHERE made_by = $1",
                disabled || demoted,
            ),
            (
                "DELETE FROM invitations WHERE email = (SELECT email FROM users WHERE id = $1)",
                disabled,
            ),
            ("DELETE FROM sessions WHERE user_id = $1", disabled),
            ("DELETE FROM api_tokens WHERE user_id = $1", disabled),
            ("DELETE FROM git_credentials WHERE user_id = $1", disabled),
            ("DELETE FROM shares WHERE made_by = $1", disabled),
        ] {
            if applies {
                sqlx::query(sql)
                    .bind(user.as_str())
                    .execute(&mut *transaction)
                    .await?;
            }
        }

        if change.disabled == Some(true) {
            revocation::change_addresses_known_to(&mut transaction, user.as_str()).await?;
        }

        transaction.commit().await?;
        Ok(true)
    }

    /// Gives how many. Idempotency keys are their maker's, and could collide with the heir's.
    pub async fn transfer_projects(&self, from: &UserId, to: &UserId) -> Result<u64, StoreError> {
        let mut transaction = self.begin().await?;
        let query = sqlx::query("UPDATE held_names SET user_id = $2 WHERE user_id = $1");
        query
            .bind(from.as_str())
            .bind(to.as_str())
            .execute(&mut *transaction)
            .await?;
        let query = sqlx::query(
            "UPDATE projects SET owner_id = $2, idempotency_key = NULL WHERE owner_id = $1",
        );
        let moved = query
            .bind(from.as_str())
            .bind(to.as_str())
            .execute(&mut *transaction)
            .await?
            .rows_affected();

        Ok(transaction.commit().await.map(|()| moved)?)
    }
}

pub(crate) fn user_row(row: &AnyRow) -> Result<User, StoreError> {
    Ok(User {
        id: id(row, "id")?,
        email: row.try_get("email")?,
        admin: flag(row, "admin")?,
        has_password: row.try_get::<Option<String>, _>("password_hash")?.is_some(),
    })
}

fn member_row(row: &AnyRow) -> Result<Member, StoreError> {
    let User {
        id, email, admin, ..
    } = user_row(row)?;
    Ok(Member {
        id,
        email,
        admin,
        disabled: flag(row, "disabled")?,
        projects: row.try_get("projects")?,
        balance_micros: Micros(row.try_get("balance")?),
        created_at: row.try_get("created_at")?,
    })
}
