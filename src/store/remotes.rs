//! Projects' git remotes, and users' sealed credentials for them.

use sqlx::{Any, Executor, Row};

use super::{Store, StoreError, digest, id};
use crate::protocol::{KeyId, ProjectId, Synced, UserId, now_millis};

pub struct RemoteRow {
    pub url: String,
    pub branch: String,
    /// The branch's last or, if it has none, that of another branch, which it may have grown from.
    pub synced: Option<Synced>,
    pub synced_at: Option<i64>,
}

pub struct GitCredentialRow {
    pub id: KeyId,
    pub user: UserId,
    pub origin: String,
    pub username: String,
    pub sealed_key: String,
    pub saved_at: i64,
}

/// Does nothing if the project has since been given another remote.
pub(super) async fn note_sync(
    db: impl Executor<'_, Database = Any>,
    project: &ProjectId,
    Synced { url, branch, commit, tree }: &Synced,
) -> sqlx::Result<()> {
    let query = sqlx::query(
        "INSERT INTO syncs (project_id, branch, commit_id, tree, synced_at) SELECT project_id, $3, $4, $5, $6 FROM remotes
         WHERE project_id = $1 AND url = $2
         ON CONFLICT (project_id, branch) DO UPDATE SET commit_id = $4, tree = $5, synced_at = $6",
    );
    let query = query.bind(project.as_str()).bind(url.as_str()).bind(branch.as_str()).bind(commit.as_str());
    query.bind(tree.as_str()).bind(now_millis()).execute(db).await.map(drop)
}

impl Store {
    pub async fn remote(&self, project: &ProjectId) -> Result<Option<RemoteRow>, StoreError> {
        let query = sqlx::query(
            "SELECT url, remotes.branch, syncs.branch AS synced_branch, commit_id, tree, synced_at
             FROM remotes LEFT JOIN syncs USING (project_id) WHERE project_id = $1
             ORDER BY syncs.branch = remotes.branch DESC, synced_at DESC LIMIT 1",
        );
        let Some(row) = query.bind(project.as_str()).fetch_optional(&self.readers).await? else { return Ok(None) };
        let (url, synced_at): (String, Option<i64>) = (row.try_get("url")?, row.try_get("synced_at")?);
        let synced = |_| -> sqlx::Result<_> {
            let (branch, commit) = (row.try_get("synced_branch")?, row.try_get("commit_id")?);
            Ok(Synced { url: url.clone(), branch, commit, tree: digest(&row, "tree")? })
        };
        Ok(Some(RemoteRow {
            synced: synced_at.map(synced).transpose()?,
            url,
            branch: row.try_get("branch")?,
            synced_at,
        }))
    }

    pub async fn set_remote(&self, project: &ProjectId, url: &str, branch: &str) -> Result<(), StoreError> {
        let mut transaction = self.begin().await?;
        let query = sqlx::query("DELETE FROM remotes WHERE project_id = $1 AND url <> $2");
        query.bind(project.as_str()).bind(url).execute(&mut *transaction).await?;
        let query = sqlx::query(
            "INSERT INTO remotes (project_id, url, branch) VALUES ($1, $2, $3)
             ON CONFLICT (project_id) DO UPDATE SET branch = excluded.branch",
        );
        query.bind(project.as_str()).bind(url).bind(branch).execute(&mut *transaction).await?;
        Ok(transaction.commit().await?)
    }

    pub async fn note_sync(&self, project: &ProjectId, synced: &Synced) -> Result<(), StoreError> {
        Ok(note_sync(&self.writer, project, synced).await?)
    }

    pub async fn delete_remote(&self, project: &ProjectId) -> Result<(), StoreError> {
        sqlx::query("DELETE FROM remotes WHERE project_id = $1").bind(project.as_str()).execute(&self.writer).await?;
        Ok(())
    }

    /// Replaces the user's credential for the same server.
    pub async fn save_git_credential(&self, row: &GitCredentialRow) -> Result<(), StoreError> {
        let query = sqlx::query(
            "INSERT INTO git_credentials (id, user_id, origin, username, sealed_key, saved_at) VALUES ($1, $2, $3, $4, $5, $6)
             ON CONFLICT (user_id, origin) DO UPDATE
             SET id = excluded.id, username = excluded.username, sealed_key = excluded.sealed_key, saved_at = excluded.saved_at",
        );
        let query = query.bind(row.id.as_str()).bind(row.user.as_str()).bind(row.origin.as_str());
        query
            .bind(row.username.as_str())
            .bind(row.sealed_key.as_str())
            .bind(row.saved_at)
            .execute(&self.writer)
            .await?;
        Ok(())
    }

    /// One user's or everybody's, newest first.
    pub async fn git_credentials(&self, user: Option<&UserId>) -> Result<Vec<GitCredentialRow>, StoreError> {
        let query = match user {
            Some(user) => {
                sqlx::query("SELECT * FROM git_credentials WHERE user_id = $1 ORDER BY id DESC").bind(user.as_str())
            }
            None => sqlx::query("SELECT * FROM git_credentials ORDER BY id DESC"),
        };
        let credential = |row| {
            Ok(GitCredentialRow {
                id: id(&row, "id")?,
                user: id(&row, "user_id")?,
                origin: row.try_get("origin")?,
                username: row.try_get("username")?,
                sealed_key: row.try_get("sealed_key")?,
                saved_at: row.try_get("saved_at")?,
            })
        };
        query.fetch_all(&self.readers).await?.into_iter().map(credential).collect()
    }

    pub async fn delete_git_credential(&self, user: &UserId, id: &KeyId) -> Result<bool, StoreError> {
        let query = sqlx::query("DELETE FROM git_credentials WHERE user_id = $1 AND id = $2");
        Ok(query.bind(user.as_str()).bind(id.as_str()).execute(&self.writer).await?.rows_affected() > 0)
    }
}

impl GitCredentialRow {
    /// It opens only for its owner and its server.
    pub fn binding(&self) -> String {
        format!("git {} {}", self.user, self.origin)
    }
}
