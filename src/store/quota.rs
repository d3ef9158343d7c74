//! The quotas. A run takes its place in the daily one at admission, and gives it back unless it succeeds. Storage is measured
//! after each run.

use sqlx::{Any, Executor};

use super::{DAY_MILLIS, Db, Store, StoreError};
use crate::protocol::{Digest, ProjectId, Quota, UserId};

impl Store {
    pub async fn quota(&self, user: &UserId, limit: Option<u32>) -> Result<Quota, StoreError> {
        let mut db = self.readers.acquire().await?;
        let now = self.now(&mut *db).await?;
        Ok(read(&mut *db, user, limit, now).await?)
    }

    pub async fn stored_bytes(&self, owner: &UserId) -> Result<i64, StoreError> {
        Ok(stored_bytes(&self.readers, owner.as_str()).await?)
    }

    /// Those with no active run.
    pub async fn unmeasured_projects(&self) -> Result<Vec<ProjectId>, StoreError> {
        let query = sqlx::query_scalar::<_, String>(
            "SELECT id FROM projects WHERE measured = 0 AND NOT EXISTS (SELECT 1 FROM runs WHERE project_id = projects.id AND ended_at IS NULL)",
        );
        Ok(query.fetch_all(&self.readers).await?.into_iter().map(Into::into).collect())
    }

    /// The manifests of its versions, its builds and its kept draft.
    pub async fn trees_of(&self, project: &ProjectId) -> Result<Vec<Digest>, StoreError> {
        let query = sqlx::query_scalar(
            "SELECT tree FROM versions WHERE project_id = $1 UNION SELECT output FROM builds WHERE project_id = $1
             UNION SELECT draft FROM projects WHERE id = $1 AND draft IS NOT NULL",
        );
        Ok(query.bind(project.as_str()).fetch_all(&self.readers).await?.into_iter().map(Digest::stored).collect())
    }

    /// `since` is when the measuring began. A run that was active after that may have added more.
    pub async fn set_stored_bytes(&self, project: &ProjectId, bytes: i64, since: i64) -> Result<(), StoreError> {
        let query = sqlx::query(
            "UPDATE projects SET stored_bytes = $2, measured = CASE WHEN claimed_at < $3 THEN 1 ELSE 0 END WHERE id = $1",
        );
        Ok(query.bind(project.as_str()).bind(bytes).bind(since).execute(&self.writer).await.map(drop)?)
    }
}

pub(super) async fn stored_bytes(db: impl Executor<'_, Database = Any>, owner: &str) -> sqlx::Result<i64> {
    let query =
        sqlx::query_scalar("SELECT CAST(COALESCE(SUM(stored_bytes), 0) AS BIGINT) FROM projects WHERE owner_id = $1");
    query.bind(owner).fetch_one(db).await
}

pub(super) async fn read(db: &mut Db, user: &UserId, limit: Option<u32>, now: i64) -> sqlx::Result<Quota> {
    let query = sqlx::query_as(
        "SELECT COUNT(*), COUNT(jobs.run_id) FROM quota_uses LEFT JOIN jobs ON jobs.run_id = quota_uses.run_id
         WHERE user_id = $1 AND day = $2",
    );
    let (taken, held): (i64, i64) = query.bind(user.as_str()).bind(now / DAY_MILLIS).fetch_one(db).await?;
    Ok(Quota {
        limit,
        storage: None,
        used: (taken - held) as u32,
        held: held as u32,
        remaining: limit.map(|limit| limit.saturating_sub(taken as u32)),
        resets_at: (now / DAY_MILLIS + 1) * DAY_MILLIS,
    })
}

pub(super) async fn take(db: &mut Db, run: &str, user: &UserId, now: i64) -> sqlx::Result<()> {
    let query = sqlx::query("INSERT INTO quota_uses (run_id, user_id, day) VALUES ($1, $2, $3)");
    query.bind(run).bind(user.as_str()).bind(now / DAY_MILLIS).execute(db).await.map(drop)
}

/// Not a mirror's, whose owner says how it ended.
pub(super) async fn give_back(db: &mut Db, run: &str) -> sqlx::Result<()> {
    let query =
        sqlx::query("DELETE FROM quota_uses WHERE run_id IN (SELECT id FROM runs WHERE id = $1 AND kind <> 'mirror')");
    query.bind(run).execute(db).await.map(drop)
}
