//! The directory: the published sites that a member may open.
//!
//! This is the rule of `apps::admit` as a query, so that the list can be searched and paged.

use sqlx::{AssertSqlSafe, FromRow};

use super::{collaborations_of, groups_of};
use crate::protocol::ids::{BuildId, Digest, ProjectId, now_millis};
use crate::protocol::sites::Audience;
use crate::store::db::{AFTER_EVERY_ID, contains_pattern};
use crate::store::{Store, StoreError, User};

/// A published site, as the directory lists it.
#[derive(FromRow)]
pub struct DirectoryRow {
    pub id: ProjectId,
    pub name: String,
    pub site_name: String,
    pub site_audience: Audience,
    pub site_build_id: BuildId,
    pub owner_email: String,
    pub thumbnail: Option<Digest>,
    pub shown_at: i64,
}

/// Which sites to list.
#[derive(Default)]
pub struct DirectoryFilter<'a> {
    /// Text that the project's name, the site's name or the owner's address contains.
    pub text: &'a str,
    pub project: Option<&'a ProjectId>,
    /// Leaves out every site that is not public, as for a server on which those cannot be opened.
    pub only_public: bool,
    /// The id of the last project on the previous page.
    pub before: Option<&'a str>,
}

impl Store {
    /// Lists the sites that a member may open, the newest project first.
    pub async fn directory(
        &self,
        user: &User,
        filter: &DirectoryFilter<'_>,
        limit: usize,
    ) -> Result<Vec<DirectoryRow>, StoreError> {
        let groups = groups_of("$1", "$3");
        let shared = collaborations_of("project_id", "$1", "$3");
        let sql = format!(
            "SELECT projects.id, projects.name, site_name, site_audience, site_build_id,
                    users.email AS owner_email, thumbnail, shown_at
             FROM projects
             JOIN builds ON builds.id = site_build_id
             JOIN users ON users.id = owner_id
             WHERE (owner_id = $1
                    OR site_audience IN ('members', 'public')
                    OR (site_audience = 'project'
                        AND (visibility <> 'private' OR projects.id IN ({shared})))
                    OR (site_audience = 'chosen' AND projects.id IN (
                        SELECT project_id FROM app_people
                        WHERE grantee = $2 OR grantee IN ({groups}))))
               AND $4 IN ('', projects.id) AND $5 IN ('', site_audience) AND projects.id < $6
               AND LOWER(projects.name || ' ' || site_name || ' ' || users.email)
                   LIKE LOWER($7) ESCAPE '!'
             ORDER BY projects.id DESC LIMIT $8"
        );

        let query = sqlx::query_as(AssertSqlSafe(sql))
            .bind(&user.id)
            .bind(&user.email)
            .bind(now_millis())
            .bind(filter.project.map_or("", ProjectId::as_str))
            .bind(if filter.only_public { "public" } else { "" })
            .bind(filter.before.unwrap_or(AFTER_EVERY_ID))
            .bind(contains_pattern(filter.text))
            .bind(limit as i64);
        Ok(query.fetch_all(&self.readers).await?)
    }
}
