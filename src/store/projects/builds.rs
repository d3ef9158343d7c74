//! Builds, and which of them an app's address shows.

use sqlx::{AnyConnection, AssertSqlSafe, FromRow};

use crate::protocol::data::DataSet;
use crate::protocol::ids::{BuildId, ChannelId, Digest, ProjectId, UserId};
use crate::protocol::runs::Problem;
use crate::protocol::sites::{AppKind, Audience, BuildPurpose, ViewAs};
use crate::protocol::team::Visibility;
use crate::protocol::text::to_json;
use crate::store::db::columns::Flag;
use crate::store::{Store, StoreError};

/// A build that is to be stored.
#[derive(Clone, Debug)]
pub struct NewBuild {
    pub id: BuildId,
    pub version: i64,
    pub purpose: BuildPurpose,
    /// The path that it was built for. It is empty for the root.
    pub base: String,
    /// The manifest of its files.
    pub output: Digest,
    pub report: Vec<Problem>,
    pub thumbnail: Option<Digest>,
}

/// The ways in which a visitor's request can name an app.
pub enum AppAddress<'a> {
    /// The name of a preview or a site.
    Name(&'a str),
    /// One particular build of a preview.
    Build(&'a BuildId),
    /// A site's verified custom domain.
    Domain(&'a str),
}

/// A build that visitors can get, with what decides who may open it.
#[derive(Clone, FromRow)]
pub struct AppRow {
    #[sqlx(flatten, try_from = "DataSetColumns")]
    pub set: DataSet,
    /// Who may open the app, as its owner chose.
    pub audience: Audience,
    /// The project's owner.
    #[sqlx(rename = "owner_id")]
    pub owner: UserId,
    /// The project's visibility.
    pub visibility: Visibility,
    /// The project's address epoch.
    pub address_epoch: i64,
    /// Whether the owner lets strangers register as guests.
    #[sqlx(try_from = "Flag")]
    pub sign_up: bool,
    /// The project's name, which is the app's for its visitors.
    pub title: String,
    pub purpose: BuildPurpose,
    pub output: Digest,
    pub base: String,
    pub template: String,
    /// The name of the project's preview or site.
    pub name: String,
    /// Whom the preview takes its visitor for, if it was found by a "View as" address.
    #[sqlx(skip)]
    pub view_as: Option<ViewAs>,
}

#[derive(FromRow)]
struct DataSetColumns {
    project_id: ProjectId,
    purpose: BuildPurpose,
}

impl From<DataSetColumns> for DataSet {
    fn from(columns: DataSetColumns) -> Self {
        let app = match columns.purpose {
            BuildPurpose::Site => AppKind::Site,
            BuildPurpose::Preview | BuildPurpose::Export => AppKind::Preview,
        };
        Self {
            project: columns.project_id,
            app,
        }
    }
}

/// Adds a build to a run's project. It replaces the preview, the site or the last export, as its
/// purpose says.
pub async fn add(
    db: &mut AnyConnection,
    run: &ChannelId,
    build: &NewBuild,
    now: i64,
) -> sqlx::Result<()> {
    sqlx::query(
        "INSERT INTO builds (id, project_id, version, purpose, base, output, report, thumbnail,
                             created_at, shown_at, follows)
         SELECT $2, project_id, $3, $4, $5, $6, $7, $8, $9, $9,
                (SELECT id FROM builds WHERE project_id = runs.project_id AND purpose = $4
                 ORDER BY shown_at DESC, id DESC LIMIT 1)
         FROM runs WHERE id = $1",
    )
    .bind(run)
    .bind(&build.id)
    .bind(build.version)
    .bind(build.purpose)
    .bind(&build.base)
    .bind(&build.output)
    .bind(to_json(&build.report))
    .bind(&build.thumbnail)
    .bind(now)
    .execute(&mut *db)
    .await?;

    let sql = match build.purpose {
        BuildPurpose::Preview => {
            "UPDATE projects SET preview_build_id = $2
             WHERE id = (SELECT project_id FROM runs WHERE id = $1)"
        }
        BuildPurpose::Site => {
            "UPDATE projects SET site_build_id = $2
             WHERE id = (SELECT project_id FROM runs WHERE id = $1)"
        }
        BuildPurpose::Export => {
            "DELETE FROM builds
             WHERE purpose = 'export' AND id <> $2
               AND project_id = (SELECT project_id FROM runs WHERE id = $1)"
        }
    };
    sqlx::query(sql)
        .bind(run)
        .bind(&build.id)
        .execute(db)
        .await?;
    Ok(())
}

impl Store {
    /// Returns whether any project has a build.
    pub async fn has_previews(&self) -> Result<bool, StoreError> {
        let build = sqlx::query("SELECT id FROM builds LIMIT 1")
            .fetch_optional(&self.readers)
            .await?;
        Ok(build.is_some())
    }

    /// Returns a build's project, and the manifest of its output.
    pub async fn build(&self, build: &BuildId) -> Result<Option<(ProjectId, Digest)>, StoreError> {
        let query =
            sqlx::query_as("SELECT project_id, output FROM builds WHERE id = $1").bind(build);
        Ok(query.fetch_optional(&self.readers).await?)
    }

    /// Returns a version's newest output that has nothing of the editor's in it, and that works at
    /// the root of any host.
    pub async fn production_output(
        &self,
        project: &ProjectId,
        version: i64,
    ) -> Result<Option<Digest>, StoreError> {
        let output = sqlx::query_scalar(
            "SELECT output FROM builds
             WHERE project_id = $1 AND version = $2 AND purpose <> 'preview' AND base = ''
             ORDER BY id DESC LIMIT 1",
        )
        .bind(project)
        .bind(version)
        .fetch_optional(&self.readers)
        .await?;
        Ok(output)
    }

    /// Returns the build that is served at an address.
    pub async fn app(&self, address: AppAddress<'_>) -> Result<Option<AppRow>, StoreError> {
        let (condition, key) = match address {
            AppAddress::Name(name) => (
                "builds.id = COALESCE(
                     (SELECT preview_build_id FROM projects WHERE preview_name = $1),
                     (SELECT site_build_id FROM projects WHERE site_name = $1))",
                name,
            ),
            AppAddress::Build(build) => ("builds.id = $1 AND purpose = 'preview'", build.as_str()),
            AppAddress::Domain(domain) => (
                "builds.id = (
                     SELECT site_build_id
                     FROM domains JOIN projects ON projects.id = domains.project_id
                     WHERE domains.name = $1 AND verified_at IS NOT NULL)",
                domain,
            ),
        };
        let sql = format!(
            "SELECT builds.project_id, purpose, output, base, versions.template, owner_id,
                    visibility, address_epoch, sign_up, projects.name AS title,
                    CASE purpose WHEN 'site' THEN site_name ELSE preview_name END AS name,
                    CASE purpose WHEN 'site' THEN site_audience ELSE preview_audience END
                        AS audience
             FROM projects
             JOIN builds ON builds.project_id = projects.id
             JOIN versions ON versions.project_id = projects.id AND number = builds.version
             WHERE {condition}"
        );

        let query = sqlx::query_as(AssertSqlSafe(sql)).bind(key);
        Ok(query.fetch_optional(&self.readers).await?)
    }

    /// Lists the outputs that the app's preview or site has shown, the latest first.
    pub async fn recent_outputs(
        &self,
        app: &AppRow,
        limit: i64,
    ) -> Result<Vec<Digest>, StoreError> {
        let outputs = sqlx::query_scalar(
            "SELECT output FROM builds WHERE project_id = $1 AND purpose = $2
             ORDER BY shown_at DESC, id DESC LIMIT $3",
        )
        .bind(&app.set.project)
        .bind(app.purpose)
        .bind(limit)
        .fetch_all(&self.readers)
        .await?;
        Ok(outputs)
    }
}
