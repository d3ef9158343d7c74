//! Projects' git remotes, and where each branch stood at its last push or pull.

use sqlx::{AnyExecutor, FromRow};

use crate::protocol::ids::{Digest, ProjectId, now_millis};
use crate::protocol::projects::{BranchSync, LastPush, SyncPoint};
use crate::store::{Store, StoreError};

/// The repository and the branch that a project is connected to.
#[derive(FromRow)]
pub struct RemoteRow {
    pub url: String,
    pub branch: String,
    /// One for each branch that the project ever pushed to or pulled from, in any repository. The
    /// connected branch's is first, and the others follow from the newest to the oldest.
    #[sqlx(skip)]
    pub syncs: Vec<BranchSync>,
}

impl RemoteRow {
    /// Returns this branch's last push or pull. If it has none, returns that of another branch of
    /// the repository.
    pub fn last_sync(&self) -> Option<&BranchSync> {
        self.syncs.iter().find(|sync| sync.synced.url == self.url)
    }

    /// Returns the push or pull that left a branch at `commit`. A commit's id means the same files
    /// under any address or branch.
    pub fn sync_at(&self, commit: &str) -> Option<&BranchSync> {
        self.syncs.iter().find(|sync| sync.synced.commit == commit)
    }
}

#[derive(FromRow)]
struct SyncRow {
    url: String,
    branch: String,
    commit_id: String,
    tree: Digest,
    synced_at: i64,
    pushed_version: Option<i64>,
    head_at_push: Option<i64>,
}

impl From<SyncRow> for BranchSync {
    fn from(row: SyncRow) -> Self {
        let last_push = match (row.pushed_version, row.head_at_push) {
            (Some(version), Some(head)) => Some(LastPush { version, head }),
            _ => None,
        };
        let synced = SyncPoint {
            url: row.url,
            branch: row.branch,
            commit: row.commit_id,
            tree: row.tree,
        };

        Self {
            synced,
            synced_at: row.synced_at,
            last_push,
        }
    }
}

impl Store {
    /// Returns the remote that a project is connected to, if it has one.
    pub async fn remote(&self, project: &ProjectId) -> Result<Option<RemoteRow>, StoreError> {
        let remote: Option<RemoteRow> =
            sqlx::query_as("SELECT url, branch FROM remotes WHERE project_id = $1")
                .bind(project)
                .fetch_optional(&self.readers)
                .await?;
        let Some(mut remote) = remote else {
            return Ok(None);
        };

        let syncs: Vec<SyncRow> = sqlx::query_as(
            "SELECT * FROM syncs WHERE project_id = $1
             ORDER BY (url = $2 AND branch = $3) DESC, synced_at DESC",
        )
        .bind(project)
        .bind(&remote.url)
        .bind(&remote.branch)
        .fetch_all(&self.readers)
        .await?;

        remote.syncs = syncs.into_iter().map(Into::into).collect();
        Ok(Some(remote))
    }

    /// Connects a project to a branch, in place of any that it had.
    pub async fn set_remote(
        &self,
        project: &ProjectId,
        url: &str,
        branch: &str,
    ) -> Result<(), StoreError> {
        sqlx::query(
            "INSERT INTO remotes (project_id, url, branch) VALUES ($1, $2, $3)
             ON CONFLICT (project_id) DO UPDATE SET url = excluded.url, branch = excluded.branch",
        )
        .bind(project)
        .bind(url)
        .bind(branch)
        .execute(&self.writer)
        .await?;
        Ok(())
    }

    /// Disconnects a project. Its syncs stay, so that a later pull still knows what the branch has
    /// deleted.
    pub async fn delete_remote(&self, project: &ProjectId) -> Result<(), StoreError> {
        sqlx::query("DELETE FROM remotes WHERE project_id = $1")
            .bind(project)
            .execute(&self.writer)
            .await?;
        Ok(())
    }

    /// Records where a push has left a branch.
    pub async fn record_push(
        &self,
        project: &ProjectId,
        synced: &SyncPoint,
        push: LastPush,
    ) -> Result<(), StoreError> {
        let mut transaction = self.begin().await?;
        record_sync(&mut *transaction, project, synced).await?;

        sqlx::query(
            "UPDATE syncs SET pushed_version = $4, head_at_push = $5
             WHERE project_id = $1 AND url = $2 AND branch = $3",
        )
        .bind(project)
        .bind(&synced.url)
        .bind(&synced.branch)
        .bind(push.version)
        .bind(push.head)
        .execute(&mut *transaction)
        .await?;

        Ok(transaction.commit().await?)
    }

    /// Records where a branch stands, outside any run.
    pub async fn record_sync(
        &self,
        project: &ProjectId,
        synced: &SyncPoint,
    ) -> Result<(), StoreError> {
        Ok(record_sync(&self.writer, project, synced).await?)
    }
}

/// Records where a branch stands, whatever the project is connected to by now. It does nothing for
/// a deleted project.
pub async fn record_sync(
    db: impl AnyExecutor<'_>,
    project: &ProjectId,
    synced: &SyncPoint,
) -> sqlx::Result<()> {
    sqlx::query(
        "INSERT INTO syncs (project_id, url, branch, commit_id, tree, synced_at)
         SELECT id, $2, $3, $4, $5, $6 FROM projects WHERE id = $1
         ON CONFLICT (project_id, url, branch)
         DO UPDATE SET commit_id = $4, tree = $5, synced_at = $6",
    )
    .bind(project)
    .bind(&synced.url)
    .bind(&synced.branch)
    .bind(&synced.commit)
    .bind(&synced.tree)
    .bind(now_millis())
    .execute(db)
    .await?;
    Ok(())
}
