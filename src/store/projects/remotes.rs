//! Projects' git remotes, and users' sealed credentials for them.

use sqlx::any::AnyRow;
use sqlx::{Any, Executor, Row};

use crate::protocol::ids::{KeyId, ProjectId, UserId, now_millis};
use crate::protocol::projects::{BranchSync, LastPush, Synced, VersionOrigin, VersionSource};
use crate::protocol::runs::{RunInput, Source};
use crate::store::{Store, StoreError, digest, id};

/// The repository and the branch that a project is connected to.
pub struct RemoteRow {
    pub url: String,
    pub branch: String,
    /// One for each branch that the project ever pushed to or pulled from, in any repository.
    /// This branch's is first, and the others follow from the newest to the oldest.
    pub syncs: Vec<BranchSync>,
}

impl RemoteRow {
    /// This branch's last push or pull. If it has none, that of another branch of the repository.
    pub fn last_sync(&self) -> Option<&BranchSync> {
        self.syncs.iter().find(|row| row.synced.url == self.url)
    }

    /// The push or pull that left a branch at `commit`. A commit's id means the same files under any address or branch.
    pub fn sync_at(&self, commit: &str) -> Option<&BranchSync> {
        self.syncs.iter().find(|row| row.synced.commit == commit)
    }
}

pub struct GitCredentialRow {
    pub id: KeyId,
    pub user: UserId,
    pub origin: String,
    pub username: String,
    pub sealed_key: String,
    pub saved_at: i64,
}

/// Records where a branch stands, whatever the project is connected to by now. It does nothing for a deleted project.
pub(crate) async fn note_sync(
    db: impl Executor<'_, Database = Any>,
    project: &ProjectId,
    Synced {
        url,
        branch,
        commit,
        tree,
    }: &Synced,
) -> sqlx::Result<()> {
    let query = sqlx::query(
        "INSERT INTO syncs (project_id, url, branch, commit_id, tree, synced_at)
         SELECT id, $2, $3, $4, $5, $6 FROM projects WHERE id = $1
         ON CONFLICT (project_id, url, branch) DO UPDATE SET commit_id = $4, tree = $5, synced_at = $6",
    );
    let query = query
        .bind(project.as_str())
        .bind(url.as_str())
        .bind(branch.as_str())
        .bind(commit.as_str());
    query
        .bind(tree.as_str())
        .bind(now_millis())
        .execute(db)
        .await
        .map(drop)
}

fn sync_row(row: &AnyRow) -> sqlx::Result<BranchSync> {
    let synced = Synced {
        url: row.try_get("url")?,
        branch: row.try_get("branch")?,
        commit: row.try_get("commit_id")?,
        tree: digest(row, "tree")?,
    };

    let version: Option<i64> = row.try_get("pushed_version")?;
    let head: Option<i64> = row.try_get("head_at_push")?;
    let last_push = version
        .zip(head)
        .map(|(version, head)| LastPush { version, head });

    Ok(BranchSync {
        synced,
        synced_at: row.try_get("synced_at")?,
        last_push,
    })
}

fn version_origin(row: &AnyRow) -> Result<VersionOrigin, StoreError> {
    let input: Option<String> = row.try_get("input")?;
    let input: Option<RunInput> = input.as_deref().map(serde_json::from_str).transpose()?;
    let source = match input.map(|input| input.source) {
        Some(Source::Import(import)) if import.synced.is_some() => VersionSource::Pull,
        Some(Source::Restore(_)) => VersionSource::Restore,
        _ => VersionSource::Work,
    };

    Ok(VersionOrigin {
        number: row.try_get("number")?,
        tree: digest(row, "tree")?,
        source,
    })
}

impl Store {
    pub async fn remote(&self, project: &ProjectId) -> Result<Option<RemoteRow>, StoreError> {
        let query = sqlx::query_as("SELECT url, branch FROM remotes WHERE project_id = $1")
            .bind(project.as_str());
        let connected: Option<(String, String)> = query.fetch_optional(&self.readers).await?;
        let Some((url, branch)) = connected else {
            return Ok(None);
        };

        let query = sqlx::query(
            "SELECT * FROM syncs WHERE project_id = $1 ORDER BY (url = $2 AND branch = $3) DESC, synced_at DESC",
        );
        let rows = query
            .bind(project.as_str())
            .bind(url.as_str())
            .bind(branch.as_str())
            .fetch_all(&self.readers)
            .await?;
        let syncs = rows.iter().map(sync_row).collect::<sqlx::Result<_>>()?;

        Ok(Some(RemoteRow { url, branch, syncs }))
    }

    pub async fn set_remote(
        &self,
        project: &ProjectId,
        url: &str,
        branch: &str,
    ) -> Result<(), StoreError> {
        let query = sqlx::query(
            "INSERT INTO remotes (project_id, url, branch) VALUES ($1, $2, $3)
             ON CONFLICT (project_id) DO UPDATE SET url = excluded.url, branch = excluded.branch",
        );
        query
            .bind(project.as_str())
            .bind(url)
            .bind(branch)
            .execute(&self.writer)
            .await?;
        Ok(())
    }

    /// A project's versions, oldest first.
    pub async fn version_origins(
        &self,
        project: &ProjectId,
    ) -> Result<Vec<VersionOrigin>, StoreError> {
        let query = sqlx::query(
            "SELECT number, tree, (SELECT input FROM runs WHERE runs.id = run_id AND kind = 'edit') AS input
             FROM versions WHERE project_id = $1 ORDER BY number",
        );
        query
            .bind(project.as_str())
            .fetch_all(&self.readers)
            .await?
            .iter()
            .map(version_origin)
            .collect()
    }

    /// Records where a push has left a branch.
    pub async fn note_push(
        &self,
        project: &ProjectId,
        synced: &Synced,
        push: LastPush,
    ) -> Result<(), StoreError> {
        let mut transaction = self.begin().await?;
        note_sync(&mut *transaction, project, synced).await?;

        let query = sqlx::query(
            "UPDATE syncs SET pushed_version = $4, head_at_push = $5 WHERE project_id = $1 AND url = $2 AND branch = $3",
        );
        let query = query
            .bind(project.as_str())
            .bind(synced.url.as_str())
            .bind(synced.branch.as_str());
        query
            .bind(push.version)
            .bind(push.head)
            .execute(&mut *transaction)
            .await?;

        Ok(transaction.commit().await?)
    }

    pub async fn note_sync(&self, project: &ProjectId, synced: &Synced) -> Result<(), StoreError> {
        Ok(note_sync(&self.writer, project, synced).await?)
    }

    /// Disconnects the project. Its syncs stay, so that a later pull still knows what the branch has deleted.
    pub async fn delete_remote(&self, project: &ProjectId) -> Result<(), StoreError> {
        sqlx::query("DELETE FROM remotes WHERE project_id = $1")
            .bind(project.as_str())
            .execute(&self.writer)
            .await?;
        Ok(())
    }

    /// Replaces the user's credential for the same server.
    pub async fn save_git_credential(&self, row: &GitCredentialRow) -> Result<(), StoreError> {
        let query = sqlx::query(
            "INSERT INTO git_credentials (id, user_id, origin, username, sealed_key, saved_at) VALUES ($1, $2, $3, $4, $5, $6)
             ON CONFLICT (user_id, origin) DO UPDATE
             SET id = excluded.id, username = excluded.username, sealed_key = excluded.sealed_key, saved_at = excluded.saved_at",
        );
        let query = query
            .bind(row.id.as_str())
            .bind(row.user.as_str())
            .bind(row.origin.as_str());
        query
            .bind(row.username.as_str())
            .bind(row.sealed_key.as_str())
            .bind(row.saved_at)
            .execute(&self.writer)
            .await?;

        Ok(())
    }

    /// One user's or everybody's, newest first.
    pub async fn git_credentials(
        &self,
        user: Option<&UserId>,
    ) -> Result<Vec<GitCredentialRow>, StoreError> {
        let query = match user {
            Some(user) => {
                sqlx::query("SELECT * FROM git_credentials WHERE user_id = $1 ORDER BY id DESC")
                    .bind(user.as_str())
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

        query
            .fetch_all(&self.readers)
            .await?
            .into_iter()
            .map(credential)
            .collect()
    }

    pub async fn delete_git_credential(
        &self,
        user: &UserId,
        id: &KeyId,
    ) -> Result<bool, StoreError> {
        let query = sqlx::query("DELETE FROM git_credentials WHERE user_id = $1 AND id = $2");
        Ok(query
            .bind(user.as_str())
            .bind(id.as_str())
            .execute(&self.writer)
            .await?
            .rows_affected()
            > 0)
    }
}

impl GitCredentialRow {
    /// It opens only for its owner and its server.
    pub fn binding(&self) -> String {
        format!("git {} {}", self.user, self.origin)
    }
}

#[cfg(test)]
mod tests {
    use sqlx::AnyPool;

    use super::*;
    use crate::store::{migrator, sqlite_url};

    #[tokio::test]
    async fn the_syncs_that_schema_12_stored_carry_over_and_outlive_a_disconnection() {
        sqlx::any::install_default_drivers();
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("db");
        let old = AnyPool::connect(&sqlite_url(&file, "rwc")).await.unwrap();
        migrator(12).run(&old).await.unwrap();
        let rows = "INSERT INTO users (id, email, admin, created_at) VALUES ('usr_1', 'a', 0, 1);
             INSERT INTO projects (id, owner_id, name, template, preview_name, tree, created_at)
             VALUES ('prj_1', 'usr_1', 'A', 'vanilla', 'a', 't', 1);
             INSERT INTO remotes VALUES ('prj_1', 'https://git.example/a', 'main');
             INSERT INTO syncs VALUES ('prj_1', 'main', 'c1', 't1', 1), ('prj_1', 'other', 'c2', 't2', 2)";
        sqlx::raw_sql(rows).execute(&old).await.unwrap();
        old.close().await;

        let store = Store::sqlite(&file).await.unwrap();
        let project = ProjectId::from("prj_1".to_owned());
        store.delete_remote(&project).await.unwrap();
        store
            .set_remote(&project, "https://git.example/a", "main")
            .await
            .unwrap();

        let remote = store.remote(&project).await.unwrap().unwrap();
        assert_eq!(remote.last_sync().unwrap().synced.commit, "c1");
        assert_eq!(remote.sync_at("c2").unwrap().synced.tree.as_str(), "t2");
    }
}
