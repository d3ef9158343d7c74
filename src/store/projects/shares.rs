//! Who else may see a project or a run: its visibility, and the hashes of its share links.

use serde_json::json;

use crate::protocol::ids::{Digest, ShareId};
use crate::protocol::operations::AuditAction;
use crate::protocol::team::{Share, Subject, Visibility};
use crate::store::db::AFTER_EVERY_ID;
use crate::store::db::columns::Flag;
use crate::store::team::revocation;
use crate::store::{Actor, Store, StoreError};

impl Store {
    /// Sets what other members may do with a project or a run. Making it private changes the
    /// preview's address.
    pub async fn set_visibility(
        &self,
        by: &Actor,
        subject: &Subject,
        visibility: Visibility,
    ) -> Result<(), StoreError> {
        let sql = match subject {
            Subject::Project(_) => {
                "UPDATE projects SET visibility = $2 WHERE id = $1 AND visibility <> $2"
            }
            Subject::Run(_) => "UPDATE runs SET visibility = $2 WHERE id = $1 AND visibility <> $2",
        };

        let mut transaction = self.begin().await?;
        let changed = sqlx::query(sql)
            .bind(subject.id())
            .bind(visibility)
            .execute(&mut *transaction)
            .await?;
        if changed.rows_affected() == 0 {
            return Ok(());
        }

        if visibility == Visibility::Private {
            revocation::rotate_preview_address(&mut transaction, subject.id()).await?;
        }
        let entry = by.did(AuditAction::ShareVisibilityChanged, subject.id());
        entry
            .with(json!({"members": visibility}))
            .write(&mut *transaction)
            .await?;

        Ok(transaction.commit().await?)
    }

    /// Stores a share link under the hash of its secret.
    pub async fn add_share(
        &self,
        by: &Actor,
        subject: &Subject,
        share: &Share,
        hash: &Digest,
    ) -> Result<(), StoreError> {
        let mut transaction = self.begin().await?;
        sqlx::query(
            "INSERT INTO shares (id, hash, subject, made_by, created_at, made_with)
             VALUES ($1, $2, $3, $4, $5, $6)",
        )
        .bind(&share.id)
        .bind(hash)
        .bind(subject.id())
        .bind(&by.user)
        .bind(share.created_at)
        .bind(&by.token)
        .execute(&mut *transaction)
        .await?;

        let entry = by.did(AuditAction::ShareLinkCreated, subject.id());
        entry
            .with(json!({"link": share.id}))
            .write(&mut *transaction)
            .await?;

        Ok(transaction.commit().await?)
    }

    /// Lists the share links of a project or a run, newest first.
    pub async fn shares(
        &self,
        subject: &Subject,
        before: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Share>, StoreError> {
        let rows: Vec<(ShareId, i64)> = sqlx::query_as(
            "SELECT id, created_at FROM shares WHERE subject = $1 AND id < $2
             ORDER BY id DESC LIMIT $3",
        )
        .bind(subject.id())
        .bind(before.unwrap_or(AFTER_EVERY_ID))
        .bind(limit as i64)
        .fetch_all(&self.readers)
        .await?;

        let shares = rows.into_iter().map(|(id, created_at)| Share {
            id,
            created_at,
            url: None,
        });
        Ok(shares.collect())
    }

    /// Returns what a share link opens, unless whoever made it is disabled.
    pub async fn subject_of_share(&self, hash: &Digest) -> Result<Option<Subject>, StoreError> {
        let row: Option<(String, Flag)> = sqlx::query_as(
            "SELECT subject, (SELECT COUNT(*) FROM projects WHERE projects.id = subject)
             FROM shares JOIN users ON users.id = made_by
             WHERE hash = $1 AND disabled = 0",
        )
        .bind(hash)
        .fetch_optional(&self.readers)
        .await?;
        let Some((id, Flag(is_project))) = row else {
            return Ok(None);
        };

        if is_project {
            Ok(Some(Subject::Project(id.into())))
        } else {
            Ok(Some(Subject::Run(id.into())))
        }
    }

    /// Deletes a share link, and changes the preview's address. Returns false if the user made no
    /// such link.
    pub async fn revoke_share(&self, by: &Actor, share: &ShareId) -> Result<bool, StoreError> {
        let mut transaction = self.begin().await?;
        let mut deleted: Vec<String> = sqlx::query_scalar(
            "DELETE FROM shares WHERE made_by = $1 AND id = $2 RETURNING subject",
        )
        .bind(&by.user)
        .bind(share)
        .fetch_all(&mut *transaction)
        .await?;
        let Some(subject) = deleted.pop() else {
            return Ok(false);
        };

        revocation::rotate_preview_address(&mut transaction, &subject).await?;
        let entry = by.did(AuditAction::ShareLinkRevoked, subject);
        entry
            .with(json!({"link": share}))
            .write(&mut *transaction)
            .await?;

        transaction.commit().await?;
        Ok(true)
    }
}
