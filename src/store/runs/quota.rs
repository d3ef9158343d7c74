//! The daily quota. A run takes its place in it at admission, and gives it back unless it succeeds.

use crate::protocol::ids::UserId;
use crate::protocol::team::Quota;
use crate::store::{DAY_MILLIS, Db, Store, StoreError};

impl Store {
    pub async fn quota(&self, user: &UserId, limit: Option<u32>) -> Result<Quota, StoreError> {
        let mut db = self.readers.acquire().await?;
        let now = self.now(&mut *db).await?;
        Ok(read(&mut *db, user, limit, now).await?)
    }
}

pub(crate) async fn read(
    db: &mut Db,
    user: &UserId,
    limit: Option<u32>,
    now: i64,
) -> sqlx::Result<Quota> {
    let query = sqlx::query_as(
        "SELECT COUNT(*), COUNT(jobs.run_id) FROM quota_uses LEFT JOIN jobs ON jobs.run_id = quota_uses.run_id
         WHERE user_id = $1 AND day = $2",
    );
    let (taken, held): (i64, i64) = query
        .bind(user.as_str())
        .bind(now / DAY_MILLIS)
        .fetch_one(db)
        .await?;
    Ok(Quota {
        limit,
        storage: None,
        used: (taken - held) as u32,
        held: held as u32,
        remaining: limit.map(|limit| limit.saturating_sub(taken as u32)),
        resets_at: (now / DAY_MILLIS + 1) * DAY_MILLIS,
    })
}

pub(crate) async fn take(db: &mut Db, run: &str, user: &UserId, now: i64) -> sqlx::Result<()> {
    let query = sqlx::query("INSERT INTO quota_uses (run_id, user_id, day) VALUES ($1, $2, $3)");
    query
        .bind(run)
        .bind(user.as_str())
        .bind(now / DAY_MILLIS)
        .execute(db)
        .await
        .map(drop)
}

/// Not a mirror's, whose owner says how it ended.
pub(crate) async fn give_back(db: &mut Db, run: &str) -> sqlx::Result<()> {
    let query = sqlx::query(
        "DELETE FROM quota_uses WHERE run_id IN (SELECT id FROM runs WHERE id = $1 AND kind <> 'mirror')",
    );
    query.bind(run).execute(db).await.map(drop)
}
