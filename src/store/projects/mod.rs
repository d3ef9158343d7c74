//! Projects.

pub mod builds;
pub mod remotes;
pub mod shares;
pub mod versions;

use sqlx::any::AnyRow;
use sqlx::{Any, Executor, Row};

use super::{
    CommitError, Idempotency, Refusal, Store, StoreError, digest, flag, from_word, id, json,
};
use crate::protocol::data::DataSet;
use crate::protocol::ids::{BuildId, Digest, ProjectId, UserId, now_millis};
use crate::protocol::projects::{ProjectPath, Variables};
use crate::protocol::sites::{Audience, AudienceChange};
use crate::protocol::team::Visibility;
use crate::protocol::text::{to_json, word};

macro_rules! select_projects {
    ($rest:literal) => {
        concat!(
            "SELECT projects.*, builds.version AS preview_version, builds.thumbnail,
                    (SELECT email FROM users WHERE users.id = owner_id) AS owner_email,
                    (SELECT version FROM builds WHERE id = site_build_id) AS site_version
             FROM projects LEFT JOIN builds ON builds.id = preview_build_id ",
            $rest
        )
    };
}

#[derive(Clone, Debug)]
pub struct ProjectRow {
    pub id: ProjectId,
    pub owner: UserId,
    pub owner_email: String,
    pub visibility: Visibility,
    pub name: String,
    pub template: String,
    pub preview_name: String,
    /// It rises whenever someone loses their right to see the project.
    pub address_epoch: i64,
    pub version: Option<i64>,
    /// The head version's manifest, or the template's before there is one.
    pub tree: Digest,
    pub draft: Option<Digest>,
    pub preview_version: Option<i64>,
    pub thumbnail: Option<Digest>,
    pub open: Open,
    pub locked: Vec<ProjectPath>,
    pub builder: Option<String>,
    pub variables: Variables,
    pub site_name: Option<String>,
    /// The published build, with its version.
    pub site: Option<(BuildId, i64)>,
    /// As the owner chose them. The settings may narrow them.
    pub preview_audience: Audience,
    pub site_audience: Audience,
    pub created_at: i64,
}

/// What a project was made without, and its first message may choose.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Open {
    pub template: bool,
    pub name: bool,
}

pub struct NewProjectRow {
    pub owner: UserId,
    pub name: String,
    pub template: String,
    pub preview_name: String,
    pub tree: Digest,
    pub open: Open,
    pub builder: Option<String>,
    pub idempotency: Option<Idempotency>,
}

impl Store {
    /// A repeated request gives the project that it made the first time.
    pub async fn add_project(&self, new: &NewProjectRow) -> Result<ProjectRow, CommitError> {
        let id = ProjectId::generate();
        let key = new.idempotency.as_ref().map(|given| given.key.clone());
        let request = new
            .idempotency
            .as_ref()
            .map(|given| given.request.as_str().to_owned());
        let mut transaction = self.begin().await?;
        sqlx::query(
            "INSERT INTO projects (id, owner_id, name, template, preview_name, tree, idempotency_key, request_hash, created_at,
                                   template_open, name_open, builder, preview_audience)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, 'project')
             ON CONFLICT (owner_id, idempotency_key) WHERE idempotency_key IS NOT NULL DO NOTHING",
        )
        .bind(id.as_str())
        .bind(new.owner.as_str())
        .bind(new.name.as_str())
        .bind(new.template.as_str())
        .bind(new.preview_name.as_str())
        .bind(new.tree.as_str())
        .bind(key.clone())
        .bind(request.clone())
        .bind(now_millis()).bind(i64::from(new.open.template)).bind(i64::from(new.open.name)).bind(new.builder.clone())
        .execute(&mut *transaction)
        .await?;

        for set in DataSet::both(&id) {
            let query = sqlx::query(
                "INSERT INTO channels (id, head, epoch, closed) SELECT $2, 0, 0, 0 FROM projects WHERE id = $1",
            );
            query
                .bind(id.as_str())
                .bind(set.channel().as_str())
                .execute(&mut *transaction)
                .await?;
        }

        transaction.commit().await?;
        let query = sqlx::query(select_projects!(
            "WHERE projects.id = $1 OR (owner_id = $2 AND idempotency_key = $3)"
        ));
        let row = query
            .bind(id.as_str())
            .bind(new.owner.as_str())
            .bind(key)
            .fetch_one(&self.readers)
            .await?;
        if row.try_get::<Option<String>, _>("request_hash")? != request {
            return Err(Refusal::KeyReused.into());
        }

        Ok(project_row(&row)?)
    }

    pub async fn project(&self, id: &ProjectId) -> Result<Option<ProjectRow>, StoreError> {
        let query = sqlx::query(select_projects!("WHERE projects.id = $1")).bind(id.as_str());
        query
            .fetch_optional(&self.readers)
            .await?
            .as_ref()
            .map(project_row)
            .transpose()
    }

    /// The user's own or, with `shared`, those that others have opened; whose name holds `name`; newest first.
    pub async fn projects(
        &self,
        owner: &UserId,
        shared: bool,
        name: &str,
        before: Option<&str>,
        limit: usize,
    ) -> Result<Vec<ProjectRow>, StoreError> {
        let query = sqlx::query(match shared {
            false => select_projects!(
                "WHERE owner_id = $1 AND projects.id < $2 AND LOWER(name) LIKE LOWER($4) ESCAPE '!' ORDER BY projects.id DESC LIMIT $3"
            ),
            true => select_projects!(
                "WHERE owner_id <> $1 AND visibility <> 'private' AND projects.id < $2 AND LOWER(name) LIKE LOWER($4) ESCAPE '!'
                 ORDER BY projects.id DESC LIMIT $3"
            ),
        });

        let query = query
            .bind(owner.as_str())
            .bind(before.unwrap_or(super::AFTER_EVERY_ID))
            .bind(limit as i64);
        query
            .bind(super::holding(name))
            .fetch_all(&self.readers)
            .await?
            .iter()
            .map(project_row)
            .collect()
    }

    pub async fn rename_project(&self, id: &ProjectId, name: &str) -> Result<(), StoreError> {
        sqlx::query("UPDATE projects SET name = $2, name_open = 0 WHERE id = $1")
            .bind(id.as_str())
            .bind(name)
            .execute(&self.writer)
            .await?;
        Ok(())
    }

    pub async fn set_builder(
        &self,
        id: &ProjectId,
        builder: Option<String>,
    ) -> Result<(), StoreError> {
        sqlx::query("UPDATE projects SET builder = $2 WHERE id = $1")
            .bind(id.as_str())
            .bind(builder)
            .execute(&self.writer)
            .await?;
        Ok(())
    }

    pub async fn set_variables(
        &self,
        id: &ProjectId,
        variables: &Variables,
    ) -> Result<(), StoreError> {
        let query = sqlx::query("UPDATE projects SET variables = $2 WHERE id = $1");
        query
            .bind(id.as_str())
            .bind(to_json(variables))
            .execute(&self.writer)
            .await?;
        Ok(())
    }

    pub async fn set_audiences(
        &self,
        id: &ProjectId,
        change: &AudienceChange,
    ) -> Result<(), StoreError> {
        Ok(set_audiences(&self.writer, id, change).await?)
    }

    pub async fn lock_paths(
        &self,
        id: &ProjectId,
        locked: &[ProjectPath],
    ) -> Result<(), StoreError> {
        let query = sqlx::query("UPDATE projects SET locked = $2 WHERE id = $1");
        query
            .bind(id.as_str())
            .bind(to_json(&locked))
            .execute(&self.writer)
            .await?;
        Ok(())
    }

    /// Refused while a run is active, which has the draft and would keep it again.
    pub async fn drop_draft(&self, id: &ProjectId) -> Result<(), CommitError> {
        let query = sqlx::query(
            "UPDATE projects SET draft = NULL, measured = 0
             WHERE id = $1 AND NOT EXISTS (SELECT 1 FROM runs WHERE project_id = $1 AND ended_at IS NULL)",
        );
        let dropped = query
            .bind(id.as_str())
            .execute(&self.writer)
            .await?
            .rows_affected()
            > 0;
        if dropped {
            Ok(())
        } else {
            Err(Refusal::ProjectBusy.into())
        }
    }

    /// With all that belongs to it. It takes admission's lock, so no run can start meanwhile.
    pub async fn delete_project(&self, id: &ProjectId) -> Result<(), CommitError> {
        let mut transaction = self.begin_alone().await?;
        let query =
            sqlx::query_as("SELECT id, ended_at FROM runs WHERE project_id = $1").bind(id.as_str());
        let runs: Vec<(String, Option<i64>)> = query.fetch_all(&mut *transaction).await?;
        if runs.iter().any(|(_, ended_at)| ended_at.is_none()) {
            return Err(Refusal::ProjectBusy.into());
        }

        for set in DataSet::both(id) {
            let query = sqlx::query("UPDATE channels SET closed = 1 WHERE id = $1");
            query
                .bind(set.channel().as_str())
                .execute(&mut *transaction)
                .await?;
        }

        for sql in [
            "DELETE FROM shares WHERE subject = $1 OR subject IN (SELECT id FROM runs WHERE project_id = $1)",
            "DELETE FROM domains WHERE project_id = $1",
            "DELETE FROM remotes WHERE project_id = $1",
            "DELETE FROM builds WHERE project_id = $1",
            "DELETE FROM versions WHERE project_id = $1",
            "DELETE FROM turns WHERE run_id IN (SELECT id FROM runs WHERE project_id = $1)",
            "DELETE FROM events WHERE channel_id IN (SELECT id FROM runs WHERE project_id = $1)",
            "DELETE FROM runs WHERE project_id = $1",
            "DELETE FROM projects WHERE id = $1",
        ] {
            sqlx::query(sql)
                .bind(id.as_str())
                .execute(&mut *transaction)
                .await?;
        }

        for (run, _) in runs {
            sqlx::query("DELETE FROM channels WHERE id = $1")
                .bind(run)
                .execute(&mut *transaction)
                .await?;
        }

        transaction.commit().await?;
        Ok(self.purge_data().await?)
    }
}

pub(super) async fn set_audiences(
    db: impl Executor<'_, Database = Any>,
    id: &ProjectId,
    change: &AudienceChange,
) -> sqlx::Result<()> {
    let query = sqlx::query(
        "UPDATE projects SET preview_audience = COALESCE($2, preview_audience), site_audience = COALESCE($3, site_audience),
                address_epoch = address_epoch + CASE WHEN $2 = 'project' AND preview_audience <> 'project' THEN 1 ELSE 0 END
         WHERE id = $1",
    );
    query
        .bind(id.as_str())
        .bind(change.preview.map(word))
        .bind(change.site.map(word))
        .execute(db)
        .await
        .map(drop)
}

fn project_row(row: &AnyRow) -> Result<ProjectRow, StoreError> {
    Ok(ProjectRow {
        id: id(row, "id")?,
        owner: id(row, "owner_id")?,
        owner_email: row.try_get("owner_email")?,
        visibility: from_word(row, "visibility")?,
        name: row.try_get("name")?,
        template: row.try_get("template")?,
        preview_name: row.try_get("preview_name")?,
        address_epoch: row.try_get("address_epoch")?,
        version: row.try_get("version")?,
        tree: digest(row, "tree")?,
        draft: row
            .try_get::<Option<String>, _>("draft")?
            .map(Digest::stored),
        preview_version: row.try_get("preview_version")?,
        thumbnail: row
            .try_get::<Option<String>, _>("thumbnail")?
            .map(Digest::stored),
        open: Open {
            template: flag(row, "template_open")?,
            name: flag(row, "name_open")?,
        },
        locked: json(row, "locked")?,
        builder: row.try_get("builder")?,
        variables: json(row, "variables")?,
        site_name: row.try_get("site_name")?,
        site: row
            .try_get::<Option<String>, _>("site_build_id")?
            .map(Into::into)
            .zip(row.try_get("site_version")?),
        preview_audience: from_word(row, "preview_audience")?,
        site_audience: from_word(row, "site_audience")?,
        created_at: row.try_get("created_at")?,
    })
}
