//! Users and the hashes of their API tokens.

use sqlx::Row;
use sqlx::any::AnyRow;

use super::{Store, StoreError, id};
use crate::protocol::{Digest, TokenId, UserId, now_millis};

#[derive(Clone, Debug, PartialEq)]
pub struct User {
    pub id: UserId,
    pub email: String,
    pub admin: bool,
}

impl Store {
    /// Gives the user a token, making the user first if need be. An administrator is never demoted by this.
    pub async fn add_user_token(&self, email: &str, admin: bool, token: &Digest) -> Result<(), StoreError> {
        let mut transaction = self.begin().await?;
        let query = sqlx::query(
            "INSERT INTO users (id, email, admin, created_at) VALUES ($1, $2, $3, $4)
             ON CONFLICT (email) DO UPDATE SET admin = users.admin | excluded.admin",
        );
        let query = query.bind(UserId::generate().as_str()).bind(email).bind(i64::from(admin)).bind(now_millis());
        query.execute(&mut *transaction).await?;
        let query = sqlx::query(
            "INSERT INTO api_tokens (id, user_id, hash, created_at) SELECT $1, id, $2, $3 FROM users WHERE email = $4",
        );
        let query = query.bind(TokenId::generate().as_str()).bind(token.as_str()).bind(now_millis()).bind(email);
        query.execute(&mut *transaction).await?;
        Ok(transaction.commit().await?)
    }

    pub async fn user_of_token(&self, token: &Digest) -> Result<Option<User>, StoreError> {
        let query = sqlx::query(
            "SELECT users.id, email, admin FROM api_tokens JOIN users ON users.id = user_id WHERE hash = $1",
        );
        query.bind(token.as_str()).fetch_optional(&self.readers).await?.as_ref().map(user_row).transpose()
    }
}

pub(super) fn user_row(row: &AnyRow) -> Result<User, StoreError> {
    Ok(User { id: id(row, "id")?, email: row.try_get("email")?, admin: row.try_get::<i64, _>("admin")? != 0 })
}
