//! Projects: creating, reading, changing and deleting them.

pub mod builds;
pub mod git_credentials;
pub mod remotes;
mod shares;
#[cfg(test)]
mod tests;
pub mod versions;

use serde_json::json;
use sqlx::{AnyConnection, AssertSqlSafe, FromRow};

use super::db::columns::{Flag, Json};
use super::db::{AFTER_EVERY_ID, contains_pattern};
use super::people::collaborations_of;
use super::{Actor, CommitError, Idempotency, Refusal, Store, StoreError};
use crate::protocol::data::DataSet;
use crate::protocol::ids::{BuildId, ChannelId, Digest, ProjectId, RunId, UserId, now_millis};
use crate::protocol::operations::AuditAction;
use crate::protocol::projects::{ProjectPath, Variables};
use crate::protocol::sites::Audience;
use crate::protocol::team::Visibility;
use crate::protocol::text::to_json;

/// The start of a query for [`ProjectRow`]s.
const SELECT_PROJECTS: &str = "
    SELECT projects.*, builds.version AS preview_version, builds.thumbnail,
           (SELECT email FROM users WHERE users.id = owner_id) AS owner_email,
           (SELECT version FROM builds WHERE id = site_build_id) AS site_version
    FROM projects LEFT JOIN builds ON builds.id = preview_build_id";

/// A stored project, with what its preview and its site show.
#[derive(Clone, Debug, FromRow)]
pub struct ProjectRow {
    pub id: ProjectId,
    #[sqlx(rename = "owner_id")]
    pub owner: UserId,
    pub owner_email: String,
    pub visibility: Visibility,
    pub name: String,
    pub template: String,
    pub preview_name: String,
    /// A counter that rises whenever someone loses their right to see the project.
    pub address_epoch: i64,
    /// The number of the head version.
    pub version: Option<i64>,
    /// The head version's manifest, or the template's before there is a version.
    pub tree: Digest,
    /// The manifest of the draft that a run left without making a version.
    pub draft: Option<Digest>,
    pub preview_version: Option<i64>,
    pub thumbnail: Option<Digest>,
    #[sqlx(flatten)]
    pub undecided: Undecided,
    /// The files and folders that the agent may not change.
    #[sqlx(try_from = "Json<Vec<ProjectPath>>")]
    pub locked: Vec<ProjectPath>,
    /// The name of the outside agent that builds the project, if one does.
    pub builder: Option<String>,
    #[sqlx(try_from = "Json<Variables>")]
    pub variables: Variables,
    pub site_name: Option<String>,
    /// The published build, with its version.
    #[sqlx(flatten, try_from = "SiteColumns")]
    pub site: Option<(BuildId, i64)>,
    /// Who may open the preview, as the owner chose. The settings may narrow it.
    pub preview_audience: Audience,
    /// Who may open the site, as the owner chose. The settings may narrow it.
    pub site_audience: Audience,
    /// Whether the owner lets strangers register as guests.
    #[sqlx(try_from = "Flag")]
    pub sign_up: bool,
    pub created_at: i64,
}

/// What a project was created without, and its first message may still choose.
#[derive(Clone, Copy, Debug, Default, PartialEq, FromRow)]
pub struct Undecided {
    #[sqlx(rename = "template_open", try_from = "Flag")]
    pub template: bool,
    #[sqlx(rename = "name_open", try_from = "Flag")]
    pub name: bool,
}

/// A project that is to be created.
pub struct NewProjectRow {
    pub owner: Actor,
    pub origin: ProjectOrigin,
    pub name: String,
    pub template: String,
    pub preview_name: String,
    pub tree: Digest,
    pub undecided: Undecided,
    pub builder: Option<String>,
    pub idempotency: Option<Idempotency>,
}

/// Where a new project's first files come from.
pub enum ProjectOrigin {
    Template,
    /// An archive, or the repository at this address.
    Import(Option<String>),
    Fork(ProjectId),
}

#[derive(FromRow)]
struct SiteColumns {
    site_build_id: Option<BuildId>,
    site_version: Option<i64>,
}

impl From<SiteColumns> for Option<(BuildId, i64)> {
    fn from(columns: SiteColumns) -> Self {
        columns.site_build_id.zip(columns.site_version)
    }
}

/// A project, with the digest of the request that created it.
#[derive(FromRow)]
struct CreatedProject {
    #[sqlx(flatten)]
    project: ProjectRow,
    request_hash: Option<Digest>,
}

impl Store {
    /// Creates a project. A repeated request returns the project that it created the first time.
    pub async fn add_project(&self, new: &NewProjectRow) -> Result<ProjectRow, CommitError> {
        let id = ProjectId::generate();
        let mut transaction = self.begin().await?;
        insert_project(&mut transaction, &id, new).await?;
        transaction.commit().await?;

        let idempotency = new.idempotency.as_ref();
        let sql = format!(
            "{SELECT_PROJECTS} WHERE projects.id = $1 OR (owner_id = $2 AND idempotency_key = $3)"
        );
        let created: CreatedProject = sqlx::query_as(AssertSqlSafe(sql))
            .bind(&id)
            .bind(&new.owner.user)
            .bind(idempotency.map(|given| &given.key))
            .fetch_one(&self.readers)
            .await?;

        if created.request_hash.as_ref() != idempotency.map(|given| &given.request) {
            return Err(Refusal::KeyReused.into());
        }
        Ok(created.project)
    }

    pub async fn project(&self, id: &ProjectId) -> Result<Option<ProjectRow>, StoreError> {
        let sql = format!("{SELECT_PROJECTS} WHERE projects.id = $1");
        let query = sqlx::query_as(AssertSqlSafe(sql)).bind(id);
        Ok(query.fetch_optional(&self.readers).await?)
    }

    /// Lists the projects whose name contains `name`, newest first. They are the user's own or,
    /// with `shared`, those that others have shared.
    pub async fn projects(
        &self,
        user: &UserId,
        shared: bool,
        name: &str,
        before: Option<&str>,
        limit: usize,
    ) -> Result<Vec<ProjectRow>, StoreError> {
        let scope = if shared {
            let shared = collaborations_of("project_id", "$1", "$5");
            format!("owner_id <> $1 AND (visibility <> 'private' OR projects.id IN ({shared}))")
        } else {
            "owner_id = $1".to_owned()
        };
        let sql = format!(
            "{SELECT_PROJECTS}
             WHERE {scope} AND projects.id < $2 AND LOWER(name) LIKE LOWER($3) ESCAPE '!'
             ORDER BY projects.id DESC LIMIT $4"
        );

        let mut query = sqlx::query_as(AssertSqlSafe(sql))
            .bind(user)
            .bind(before.unwrap_or(AFTER_EVERY_ID))
            .bind(contains_pattern(name))
            .bind(limit as i64);
        if shared {
            query = query.bind(now_millis());
        }
        Ok(query.fetch_all(&self.readers).await?)
    }

    /// Renames a project. From then on, its first message no longer chooses a name.
    pub async fn rename_project(&self, id: &ProjectId, name: &str) -> Result<(), StoreError> {
        sqlx::query("UPDATE projects SET name = $2, name_open = 0 WHERE id = $1")
            .bind(id)
            .bind(name)
            .execute(&self.writer)
            .await?;
        Ok(())
    }

    /// Sets the outside agent that builds a project. With `None`, the built-in agent does.
    pub async fn set_builder(
        &self,
        id: &ProjectId,
        builder: Option<String>,
    ) -> Result<(), StoreError> {
        sqlx::query("UPDATE projects SET builder = $2 WHERE id = $1")
            .bind(id)
            .bind(builder)
            .execute(&self.writer)
            .await?;
        Ok(())
    }

    /// Replaces a project's build-time variables.
    pub async fn set_variables(
        &self,
        id: &ProjectId,
        variables: &Variables,
    ) -> Result<(), StoreError> {
        sqlx::query("UPDATE projects SET variables = $2 WHERE id = $1")
            .bind(id)
            .bind(to_json(variables))
            .execute(&self.writer)
            .await?;
        Ok(())
    }

    /// Replaces the list of files and folders that the agent may not change.
    pub async fn lock_paths(
        &self,
        id: &ProjectId,
        locked: &[ProjectPath],
    ) -> Result<(), StoreError> {
        sqlx::query("UPDATE projects SET locked = $2 WHERE id = $1")
            .bind(id)
            .bind(to_json(&locked))
            .execute(&self.writer)
            .await?;
        Ok(())
    }

    /// Discards a project's kept draft. This is refused while a run is active, because that run has
    /// the draft and would keep it again.
    pub async fn drop_draft(&self, id: &ProjectId) -> Result<(), CommitError> {
        let updated = sqlx::query(
            "UPDATE projects SET draft = NULL, measured = 0
             WHERE id = $1
               AND NOT EXISTS (SELECT 1 FROM runs WHERE project_id = $1 AND ended_at IS NULL)",
        )
        .bind(id)
        .execute(&self.writer)
        .await?;

        if updated.rows_affected() == 0 {
            return Err(Refusal::ProjectBusy.into());
        }
        Ok(())
    }

    /// Deletes a project and all that belongs to it, unless it has an active run.
    pub async fn delete_project(&self, by: &Actor, id: &ProjectId) -> Result<(), CommitError> {
        // The admission lock keeps a run from starting meanwhile.
        let mut transaction = self.begin_exclusive().await?;
        let runs: Vec<(RunId, Option<i64>)> =
            sqlx::query_as("SELECT id, ended_at FROM runs WHERE project_id = $1")
                .bind(id)
                .fetch_all(&mut *transaction)
                .await?;
        if runs.iter().any(|(_, ended_at)| ended_at.is_none()) {
            return Err(Refusal::ProjectBusy.into());
        }

        let entry = by.did(AuditAction::ProjectDeleted, id);
        entry.write(&mut *transaction).await?;

        // A data set can be large, so here it is only closed, and purged after the transaction.
        for set in DataSet::both(id) {
            sqlx::query("UPDATE channels SET closed = 1 WHERE id = $1")
                .bind(set.channel())
                .execute(&mut *transaction)
                .await?;
        }

        for sql in [
            "DELETE FROM shares
             WHERE subject = $1 OR subject IN (SELECT id FROM runs WHERE project_id = $1)",
            "DELETE FROM domains WHERE project_id = $1",
            "DELETE FROM remotes WHERE project_id = $1",
            "DELETE FROM builds WHERE project_id = $1",
            "DELETE FROM versions WHERE project_id = $1",
            "DELETE FROM turns WHERE run_id IN (SELECT id FROM runs WHERE project_id = $1)",
            "DELETE FROM events WHERE channel_id IN (SELECT id FROM runs WHERE project_id = $1)",
            "DELETE FROM runs WHERE project_id = $1",
            "DELETE FROM projects WHERE id = $1",
        ] {
            sqlx::query(sql).bind(id).execute(&mut *transaction).await?;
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

/// Inserts a project with the channels of its data sets, unless its idempotency key has been used.
async fn insert_project(
    db: &mut AnyConnection,
    id: &ProjectId,
    new: &NewProjectRow,
) -> sqlx::Result<()> {
    let idempotency = new.idempotency.as_ref();
    let inserted = sqlx::query(
        "INSERT INTO projects (id, owner_id, name, template, preview_name, tree, idempotency_key,
                               request_hash, created_at, template_open, name_open, builder,
                               preview_audience)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, 'project')
         ON CONFLICT (owner_id, idempotency_key) WHERE idempotency_key IS NOT NULL DO NOTHING",
    )
    .bind(id)
    .bind(&new.owner.user)
    .bind(&new.name)
    .bind(&new.template)
    .bind(&new.preview_name)
    .bind(&new.tree)
    .bind(idempotency.map(|given| &given.key))
    .bind(idempotency.map(|given| &given.request))
    .bind(now_millis())
    .bind(Flag(new.undecided.template))
    .bind(Flag(new.undecided.name))
    .bind(&new.builder)
    .execute(&mut *db)
    .await?;
    if inserted.rows_affected() == 0 {
        return Ok(());
    }

    for set in DataSet::both(id) {
        sqlx::query("INSERT INTO channels (id, head, epoch, closed) VALUES ($1, 0, 0, 0)")
            .bind(set.channel())
            .execute(&mut *db)
            .await?;
    }

    let (action, details) = match &new.origin {
        ProjectOrigin::Template => (AuditAction::ProjectCreated, json!({})),
        ProjectOrigin::Import(url) => (AuditAction::ProjectImported, json!({"repository": url})),
        ProjectOrigin::Fork(from) => (AuditAction::ProjectForked, json!({"from": from})),
    };
    new.owner.did(action, id).with(details).write(db).await
}

/// Sets the template and the starting files of a run's project. It sets the name too, unless the
/// user has given one.
pub async fn choose_template(
    db: &mut AnyConnection,
    run: &ChannelId,
    template: &str,
    tree: &Digest,
    name: &str,
) -> sqlx::Result<()> {
    sqlx::query(
        "UPDATE projects
         SET template = $2, tree = $3, name = CASE WHEN name_open = 1 THEN $4 ELSE name END,
             template_open = 0, name_open = 0
         WHERE id = (SELECT project_id FROM runs WHERE id = $1)",
    )
    .bind(run)
    .bind(template)
    .bind(tree)
    .bind(name)
    .execute(db)
    .await?;
    Ok(())
}
