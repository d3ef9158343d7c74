//! Sites' names. A name stays reserved for its last owner, because the next site under it would inherit its origin, and with
//! that whatever visitors' browsers have stored for it.

use crate::protocol::ids::{ProjectId, UserId};
use crate::protocol::sites::ReservedName;
use crate::store::{Store, StoreError, holding};

impl Store {
    /// Whether a preview has it, or the site of another project than `but`, or it is reserved for another than `owner`.
    pub async fn is_name_taken(
        &self,
        name: &str,
        owner: &UserId,
        but: Option<&ProjectId>,
    ) -> Result<bool, StoreError> {
        let query = sqlx::query(
            "SELECT id FROM projects WHERE preview_name = $1 OR (site_name = $1 AND id <> $2)
             UNION ALL SELECT name FROM held_names WHERE name = $1 AND user_id <> $3",
        );
        let query = query
            .bind(name)
            .bind(but.map_or("", ProjectId::as_str))
            .bind(owner.as_str());
        Ok(query.fetch_optional(&self.readers).await?.is_some())
    }

    /// Gives the project's site a name, and reserves that for the project's owner. False if it is taken.
    pub async fn claim_site_name(
        &self,
        project: &ProjectId,
        name: &str,
    ) -> Result<bool, StoreError> {
        let mut transaction = self.begin_alone().await?;
        let query = sqlx::query(
            "UPDATE projects SET site_name = $2 WHERE id = $1
               AND NOT EXISTS (SELECT 1 FROM projects WHERE preview_name = $2 OR (site_name = $2 AND id <> $1))
               AND NOT EXISTS (SELECT 1 FROM held_names WHERE held_names.name = $2 AND user_id <> owner_id)",
        );
        if query
            .bind(project.as_str())
            .bind(name)
            .execute(&mut *transaction)
            .await?
            .rows_affected()
            == 0
        {
            return Ok(false);
        }

        let query = sqlx::query(
            "INSERT INTO held_names (name, user_id) SELECT site_name, owner_id FROM projects WHERE id = $1 ON CONFLICT DO NOTHING",
        );
        query
            .bind(project.as_str())
            .execute(&mut *transaction)
            .await?;
        transaction.commit().await?;

        Ok(true)
    }

    /// The reserved names that no site has now, in alphabetical order. Only those that hold `part` are listed.
    pub async fn reserved_names(
        &self,
        part: &str,
        after: &str,
        limit: usize,
    ) -> Result<Vec<ReservedName>, StoreError> {
        let query = sqlx::query_as(
            "SELECT held_names.name, email FROM held_names JOIN users ON users.id = user_id
             WHERE held_names.name > $1 AND held_names.name LIKE LOWER($2) ESCAPE '!'
               AND NOT EXISTS (SELECT 1 FROM projects WHERE site_name = held_names.name)
             ORDER BY held_names.name LIMIT $3",
        );
        let rows = query
            .bind(after)
            .bind(holding(part))
            .bind(limit as i64)
            .fetch_all(&self.readers)
            .await?;

        Ok(rows
            .into_iter()
            .map(|(name, owner)| ReservedName { name, owner })
            .collect())
    }

    /// Lets anyone take a reserved name. False if it is not reserved, or a site has it.
    pub async fn release_name(&self, name: &str) -> Result<bool, StoreError> {
        let mut transaction = self.begin_alone().await?;
        let query = sqlx::query(
            "DELETE FROM held_names WHERE name = $1 AND NOT EXISTS (SELECT 1 FROM projects WHERE site_name = $1)",
        );
        let released = query
            .bind(name)
            .execute(&mut *transaction)
            .await?
            .rows_affected()
            > 0;

        transaction.commit().await?;
        Ok(released)
    }
}
