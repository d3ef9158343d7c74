//! The daily quota of runs. A run is counted when it is admitted, and refunded unless it succeeds.

use sqlx::AnyConnection;

use crate::protocol::ids::{ChannelId, UserId};
use crate::protocol::team::Quota;
use crate::store::db::DAY_MILLIS;
use crate::store::{Store, StoreError};

impl Store {
    /// Returns how much of a daily quota of `limit` runs the user has used today.
    pub async fn quota(&self, user: &UserId, limit: Option<u32>) -> Result<Quota, StoreError> {
        let mut db = self.readers.acquire().await?;
        let now = self.now(&mut *db).await?;
        Ok(read(&mut db, user, limit, now).await?)
    }
}

pub async fn read(
    db: &mut AnyConnection,
    user: &UserId,
    limit: Option<u32>,
    now: i64,
) -> sqlx::Result<Quota> {
    let today = now / DAY_MILLIS;
    let (counted, active): (i64, i64) = sqlx::query_as(
        "SELECT COUNT(*), COUNT(jobs.run_id)
         FROM quota_uses LEFT JOIN jobs ON jobs.run_id = quota_uses.run_id
         WHERE user_id = $1 AND day = $2",
    )
    .bind(user)
    .bind(today)
    .fetch_one(db)
    .await?;

    Ok(Quota {
        limit,
        storage: None,
        used: (counted - active) as u32,
        held: active as u32,
        remaining: limit.map(|limit| limit.saturating_sub(counted as u32)),
        resets_at: (today + 1) * DAY_MILLIS,
    })
}

/// Counts a run against its user's quota for today.
pub async fn consume(
    db: &mut AnyConnection,
    run: &ChannelId,
    user: &UserId,
    now: i64,
) -> sqlx::Result<()> {
    sqlx::query("INSERT INTO quota_uses (run_id, user_id, day) VALUES ($1, $2, $3)")
        .bind(run)
        .bind(user)
        .bind(now / DAY_MILLIS)
        .execute(db)
        .await?;
    Ok(())
}

/// Stops counting a run against the quota. A mirror is never refunded, because its owner is the one
/// who says how it ended.
pub async fn refund(db: &mut AnyConnection, run: &ChannelId) -> sqlx::Result<()> {
    sqlx::query(
        "DELETE FROM quota_uses
         WHERE run_id IN (SELECT id FROM runs WHERE id = $1 AND kind <> 'mirror')",
    )
    .bind(run)
    .execute(db)
    .await?;
    Ok(())
}
