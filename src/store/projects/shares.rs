//! Who else may see a project or a run: its visibility, and the hashes of its share links.

use crate::protocol::ids::{Digest, ShareId, UserId};
use crate::protocol::team::{Share, Subject, Visibility};
use crate::store::team::revocation;
use crate::store::{AFTER_EVERY_ID, Actor, Store, StoreError, word};

impl Store {
    pub async fn set_visibility(
        &self,
        subject: &Subject,
        visibility: Visibility,
    ) -> Result<(), StoreError> {
        let mut transaction = self.begin().await?;
        let query = sqlx::query(match subject {
            Subject::Project(_) => {
                "UPDATE projects SET visibility = $2 WHERE id = $1 AND visibility <> $2"
            }
            Subject::Run(_) => "UPDATE runs SET visibility = $2 WHERE id = $1 AND visibility <> $2",
        });
        let changed = query
            .bind(subject.id())
            .bind(word(visibility))
            .execute(&mut *transaction)
            .await?;

        if changed.rows_affected() > 0 && visibility == Visibility::Private {
            revocation::change_address_of(&mut transaction, subject.id()).await?;
        }

        Ok(transaction.commit().await?)
    }

    pub async fn add_share(
        &self,
        by: &Actor,
        subject: &Subject,
        share: &Share,
        hash: &Digest,
    ) -> Result<(), StoreError> {
        let query = sqlx::query(
            "INSERT INTO shares (id, hash, subject, made_by, created_at, made_with) VALUES ($1, $2, $3, $4, $5, $6)",
        );
        let query = query
            .bind(share.id.as_str())
            .bind(hash.as_str())
            .bind(subject.id())
            .bind(by.user.as_str());
        query
            .bind(share.created_at)
            .bind(by.made_with())
            .execute(&self.writer)
            .await?;

        Ok(())
    }

    /// Newest first.
    pub async fn shares(
        &self,
        subject: &Subject,
        before: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Share>, StoreError> {
        let query = sqlx::query_as(
            "SELECT id, created_at FROM shares WHERE subject = $1 AND id < $2 ORDER BY id DESC LIMIT $3",
        );
        let query = query
            .bind(subject.id())
            .bind(before.unwrap_or(AFTER_EVERY_ID))
            .bind(limit as i64);
        let rows: Vec<(String, i64)> = query.fetch_all(&self.readers).await?;

        Ok(rows
            .into_iter()
            .map(|(id, created_at)| Share {
                id: id.into(),
                created_at,
                url: None,
            })
            .collect())
    }

    pub async fn subject_of_share(&self, hash: &Digest) -> Result<Option<Subject>, StoreError> {
        let query = sqlx::query_as(
            "SELECT subject, (SELECT COUNT(*) FROM projects WHERE projects.id = subject)
             FROM shares JOIN users ON users.id = made_by WHERE hash = $1 AND disabled = 0",
        );
        let row: Option<(String, i64)> = query
            .bind(hash.as_str())
            .fetch_optional(&self.readers)
            .await?;
        Ok(row.map(|(id, projects)| {
            if projects > 0 {
                Subject::Project(id.into())
            } else {
                Subject::Run(id.into())
            }
        }))
    }

    /// False if the user made no such link.
    pub async fn revoke_share(&self, by: &UserId, share: &ShareId) -> Result<bool, StoreError> {
        let mut transaction = self.begin().await?;
        let query = sqlx::query_scalar::<_, String>(
            "DELETE FROM shares WHERE made_by = $1 AND id = $2 RETURNING subject",
        );
        let Some(subject) = query
            .bind(by.as_str())
            .bind(share.as_str())
            .fetch_all(&mut *transaction)
            .await?
            .pop()
        else {
            return Ok(false);
        };

        revocation::change_address_of(&mut transaction, &subject).await?;
        transaction.commit().await?;
        Ok(true)
    }
}
