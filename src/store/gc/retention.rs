//! Retention: what is deleted of old runs and old versions. Any node may do it, also at the same time as another.

use std::time::Duration;

use sqlx::AssertSqlSafe;

use crate::config::Retention;
use crate::limits;
use crate::protocol::ids::{ChannelId, Seq};
use crate::protocol::log::{Body, FileState, StoredEvent};
use crate::store::{Store, StoreError};

impl Store {
    pub async fn retain(&self, retention: &Retention) -> Result<(), StoreError> {
        if let Some(before) = self.cut_off(retention.event_days.0).await? {
            let query = || {
                sqlx::query_scalar(
                    "SELECT id FROM runs WHERE thinned = 0 AND ended_at < $1 LIMIT 1",
                )
                .bind(before)
            };
            while let Some::<String>(run) = query().fetch_optional(&self.readers).await? {
                self.thin(&run.into()).await?;
            }
        }

        if let Some(before) = self.cut_off(retention.version_days.0).await? {
            let kept = i64::from(retention.newest_versions.max(1));
            let query = sqlx::query_as(
                "SELECT project_id, number FROM projects JOIN versions ON project_id = projects.id
                 WHERE number <= projects.version - $2 AND versions.created_at < $1",
            );
            let old: Vec<(String, i64)> = query
                .bind(before)
                .bind(kept)
                .fetch_all(&self.readers)
                .await?;
            for (project, number) in old {
                self.drop_version(&project, number).await?;
            }
        }

        Ok(())
    }

    /// Age counts from the first start with retention at the earliest, so an upgrade deletes nothing before its operator has had the time to object.
    async fn cut_off(&self, age: Option<Duration>) -> Result<Option<i64>, StoreError> {
        let now = self.now(&self.readers).await?;
        let query = sqlx::query(
            "INSERT INTO milestones (name, at) VALUES ('retention', $1) ON CONFLICT DO NOTHING",
        );
        query.bind(now).execute(&self.writer).await?;
        let query = sqlx::query_scalar("SELECT at FROM milestones WHERE name = 'retention'");
        let began: i64 = query.fetch_one(&self.readers).await?;

        Ok(age
            .map(|age| now - age.as_millis() as i64)
            .filter(|before| *before >= began))
    }

    async fn thin(&self, run: &ChannelId) -> Result<(), StoreError> {
        let mut after = Seq(0);
        loop {
            let page = self
                .events(run, after, limits::DELETED_AT_ONCE as usize)
                .await?;
            let Some(last) = page.last() else { break };

            after = last.seq;
            let gone: Vec<_> = page
                .iter()
                .filter(|event| is_passing(event))
                .map(|event| event.seq.0.to_string())
                .collect();
            if !gone.is_empty() {
                let sql = format!(
                    "DELETE FROM events WHERE channel_id = $1 AND seq IN ({})",
                    gone.join(", ")
                );
                sqlx::query(AssertSqlSafe(sql))
                    .persistent(false)
                    .bind(run.as_str())
                    .execute(&self.writer)
                    .await?;
            }
        }

        for sql in [
            "UPDATE runs SET thinned = 1, stored_bytes = NULL WHERE id = $1 AND deleted = 0",
            "UPDATE projects SET measured = 0 WHERE id = (SELECT project_id FROM runs WHERE runs.id = $1)",
        ] {
            sqlx::query(sql)
                .bind(run.as_str())
                .execute(&self.writer)
                .await?;
        }

        Ok(())
    }

    /// Unless it was ever published, is previewed, or a run of its project may be using it.
    async fn drop_version(&self, project: &str, number: i64) -> Result<(), StoreError> {
        let mut transaction = self.begin_alone().await?;
        let query = sqlx::query(
            "UPDATE projects SET measured = 0 WHERE id = $1
               AND NOT EXISTS (SELECT 1 FROM runs WHERE project_id = $1 AND ended_at IS NULL)
               AND NOT EXISTS (SELECT 1 FROM builds WHERE project_id = $1 AND builds.version = $2
                                                      AND (purpose = 'site' OR builds.id = preview_build_id))",
        );
        if query
            .bind(project)
            .bind(number)
            .execute(&mut *transaction)
            .await?
            .rows_affected()
            > 0
        {
            for sql in [
                "DELETE FROM builds WHERE project_id = $1 AND version = $2",
                "DELETE FROM versions WHERE project_id = $1 AND number = $2",
            ] {
                sqlx::query(sql)
                    .bind(project)
                    .bind(number)
                    .execute(&mut *transaction)
                    .await?;
            }
        }

        Ok(transaction.commit().await?)
    }
}

/// What is for watching a run live, and neither its conversation nor its outcome.
fn is_passing(event: &StoredEvent) -> bool {
    matches!(
        event.typed().map(|event| event.body),
        Some(
            Body::Thinking { .. }
                | Body::Log { .. }
                | Body::Progress { .. }
                | Body::File {
                    state: FileState::Writing,
                    ..
                }
        )
    )
}
