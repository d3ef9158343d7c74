//! Builds, and which of them an app's address shows.

use sqlx::Row;

use crate::protocol::data::DataSet;
use crate::protocol::ids::{BuildId, Digest, ProjectId, UserId};
use crate::protocol::runs::Problem;
use crate::protocol::sites::{AppKind, Audience, BuildPurpose};
use crate::protocol::team::Visibility;
use crate::protocol::text::{to_json, word};
use crate::store::{Db, Store, StoreError, digest, from_word, id};

macro_rules! select_apps {
    ($rest:literal) => {
        concat!(
            "SELECT builds.project_id, purpose, output, base, versions.template, preview_name, site_name,
                    preview_audience, site_audience, owner_id, visibility, address_epoch FROM projects
             JOIN builds ON builds.project_id = projects.id
             JOIN versions ON versions.project_id = projects.id AND number = builds.version ",
            $rest
        )
    };
}

#[derive(Clone, Debug)]
pub struct NewBuild {
    pub id: BuildId,
    pub version: i64,
    pub purpose: BuildPurpose,
    pub base: String,
    pub output: Digest,
    pub report: Vec<Problem>,
    pub thumbnail: Option<Digest>,
}

pub enum AppAddress<'a> {
    /// A preview's or a site's.
    Name(&'a str),
    Build(&'a BuildId),
    Domain(&'a str),
}

/// A build that visitors can get.
#[derive(Clone)]
pub struct AppRow {
    pub set: DataSet,
    /// As its owner chose it.
    pub audience: Audience,
    /// These three are the project's.
    pub owner: UserId,
    pub visibility: Visibility,
    pub address_epoch: i64,
    pub purpose: BuildPurpose,
    pub output: Digest,
    pub base: String,
    pub template: String,
    /// Of the project's preview or site.
    pub name: String,
}

/// Adds a build to the run's project, and moves what its purpose names.
pub(crate) async fn add(db: &mut Db, run: &str, build: &NewBuild, now: i64) -> sqlx::Result<()> {
    let query = sqlx::query(
        "INSERT INTO builds (id, project_id, version, purpose, output, report, created_at, thumbnail, base, shown_at, follows)
         SELECT $2, project_id, $3, $8, $4, $5, $6, $7, $9, $6,
                (SELECT id FROM builds WHERE project_id = runs.project_id AND purpose = $8 ORDER BY shown_at DESC, id DESC LIMIT 1)
         FROM runs WHERE id = $1",
    );
    let query = query
        .bind(run)
        .bind(build.id.as_str())
        .bind(build.version)
        .bind(build.output.as_str());
    let thumbnail = build
        .thumbnail
        .as_ref()
        .map(|picture| picture.as_str().to_owned());
    let query = query.bind(to_json(&build.report)).bind(now).bind(thumbnail);
    query
        .bind(word(build.purpose))
        .bind(build.base.as_str())
        .execute(&mut *db)
        .await?;
    let query = sqlx::query(match build.purpose {
        BuildPurpose::Preview => {
            "UPDATE projects SET preview_build_id = $2 WHERE id = (SELECT project_id FROM runs WHERE id = $1)"
        }
        BuildPurpose::Site => {
            "UPDATE projects SET site_build_id = $2 WHERE id = (SELECT project_id FROM runs WHERE id = $1)"
        }
        BuildPurpose::Export => {
            "DELETE FROM builds WHERE purpose = 'export' AND id <> $2 AND project_id = (SELECT project_id FROM runs WHERE id = $1)"
        }
    });

    query
        .bind(run)
        .bind(build.id.as_str())
        .execute(db)
        .await
        .map(drop)
}

impl Store {
    pub async fn has_previews(&self) -> Result<bool, StoreError> {
        Ok(sqlx::query("SELECT id FROM builds LIMIT 1")
            .fetch_optional(&self.readers)
            .await?
            .is_some())
    }

    /// A build's project and output.
    pub async fn build(&self, build: &BuildId) -> Result<Option<(ProjectId, Digest)>, StoreError> {
        let query = sqlx::query_as("SELECT project_id, output FROM builds WHERE id = $1")
            .bind(build.as_str());
        let row: Option<(String, String)> = query.fetch_optional(&self.readers).await?;
        Ok(row.map(|(project, output)| (project.into(), Digest::stored(output))))
    }

    /// The newest output of a version that has nothing of the editor's in it, and works at any host's root.
    pub async fn production_output(
        &self,
        project: &ProjectId,
        version: i64,
    ) -> Result<Option<Digest>, StoreError> {
        let query = sqlx::query_scalar(
            "SELECT output FROM builds WHERE project_id = $1 AND version = $2 AND purpose <> 'preview' AND base = ''
             ORDER BY id DESC LIMIT 1",
        );
        Ok(query
            .bind(project.as_str())
            .bind(version)
            .fetch_optional(&self.readers)
            .await?
            .map(Digest::stored))
    }

    pub async fn app(&self, address: AppAddress<'_>) -> Result<Option<AppRow>, StoreError> {
        let (sql, key) = match address {
            AppAddress::Name(name) => (
                select_apps!(
                    "WHERE builds.id = COALESCE((SELECT preview_build_id FROM projects WHERE preview_name = $1),
                                                (SELECT site_build_id FROM projects WHERE site_name = $1))"
                ),
                name,
            ),
            AppAddress::Build(build) => (select_apps!("WHERE builds.id = $1 AND purpose = 'preview'"), build.as_str()),
            AppAddress::Domain(domain) => (
                select_apps!(
                    "WHERE builds.id = (SELECT site_build_id FROM domains JOIN projects ON projects.id = domains.project_id
                                        WHERE domains.name = $1 AND verified_at IS NOT NULL)"
                ),
                domain,
            ),
        };

        let Some(row) = sqlx::query(sql)
            .bind(key)
            .fetch_optional(&self.readers)
            .await?
        else {
            return Ok(None);
        };

        let purpose = from_word(&row, "purpose")?;
        let (app, name, audience) = match purpose {
            BuildPurpose::Site => (AppKind::Site, "site_name", "site_audience"),
            _ => (AppKind::Preview, "preview_name", "preview_audience"),
        };

        Ok(Some(AppRow {
            set: DataSet {
                project: id(&row, "project_id")?,
                app,
            },
            audience: from_word(&row, audience)?,
            owner: id(&row, "owner_id")?,
            visibility: from_word(&row, "visibility")?,
            address_epoch: row.try_get("address_epoch")?,
            purpose,
            output: digest(&row, "output")?,
            base: row.try_get("base")?,
            template: row.try_get("template")?,
            name: row.try_get(name)?,
        }))
    }

    /// The files of the version that a preview or a site shows.
    pub async fn shown_tree(&self, set: &DataSet) -> Result<Option<Digest>, StoreError> {
        let query = sqlx::query_scalar(
            "SELECT versions.tree FROM projects
             JOIN builds ON builds.id = CASE WHEN $2 = 'site' THEN site_build_id ELSE preview_build_id END
             JOIN versions ON versions.project_id = projects.id AND number = builds.version WHERE projects.id = $1",
        );
        Ok(query
            .bind(set.project.as_str())
            .bind(word(set.app))
            .fetch_optional(&self.readers)
            .await?
            .map(Digest::stored))
    }

    /// The outputs that the app's preview or site has shown, the latest first.
    pub async fn recent_outputs(
        &self,
        app: &AppRow,
        limit: i64,
    ) -> Result<Vec<Digest>, StoreError> {
        let query = sqlx::query_scalar(
            "SELECT output FROM builds WHERE project_id = $1 AND purpose = $2 ORDER BY shown_at DESC, id DESC LIMIT $3",
        );
        let query = query
            .bind(app.set.project.as_str())
            .bind(word(app.purpose))
            .bind(limit);
        Ok(query
            .fetch_all(&self.readers)
            .await?
            .into_iter()
            .map(Digest::stored)
            .collect())
    }
}
