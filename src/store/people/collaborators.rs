//! The members and groups that a project is shared with.

use serde_json::json;
use sqlx::AssertSqlSafe;

use super::{collaborations_of, size_of_group};
use crate::protocol::ids::{ProjectId, UserId, now_millis};
use crate::protocol::operations::AuditAction;
use crate::protocol::people::{Collaborator, CollaboratorAccess};
use crate::protocol::team::{Access, Visibility};
use crate::store::team::revocation;
use crate::store::{Actor, Store, StoreError};

impl Store {
    /// Returns a member's right to a project: the highest that they have as its owner, as any
    /// member, by name, or through a group.
    pub async fn member_access(
        &self,
        user: &UserId,
        project: &ProjectId,
        owner: &UserId,
        visibility: Visibility,
    ) -> Result<Option<Access>, StoreError> {
        if user == owner {
            return Ok(Some(Access::Owner));
        }

        let sql = collaborations_of("access", "$1", "$2") + " AND project_id = $3";
        let granted: Vec<CollaboratorAccess> = sqlx::query_scalar(AssertSqlSafe(sql))
            .bind(user)
            .bind(now_millis())
            .bind(project)
            .fetch_all(&self.readers)
            .await?;

        let highest = granted.into_iter().map(Access::from).max();
        Ok(highest.max(visibility.granted_access()))
    }

    /// Lists a project's collaborators, in alphabetical order.
    pub async fn collaborators(
        &self,
        project: &ProjectId,
    ) -> Result<Vec<Collaborator>, StoreError> {
        let size = size_of_group("member_groups.id", "$2");
        let sql = format!(
            "SELECT COALESCE(users.email, 'group:' || member_groups.name) AS who, access,
                    CASE WHEN member_groups.id IS NOT NULL THEN ({size}) END
             FROM collaborators
             LEFT JOIN users ON users.id = grantee
             LEFT JOIN member_groups ON member_groups.id = grantee
             WHERE project_id = $1 AND COALESCE(users.id, member_groups.id) IS NOT NULL
             ORDER BY who"
        );
        let rows: Vec<(String, CollaboratorAccess, Option<i64>)> =
            sqlx::query_as(AssertSqlSafe(sql))
                .bind(project)
                .bind(now_millis())
                .fetch_all(&self.readers)
                .await?;

        let collaborators = rows.into_iter().map(|(who, access, members)| Collaborator {
            who,
            access,
            members,
        });
        Ok(collaborators.collect())
    }

    /// Shares a project with a member or a group, whose id is `grantee`, or changes their access.
    pub async fn set_collaborator(
        &self,
        by: &Actor,
        project: &ProjectId,
        grantee: &str,
        collaborator: &Collaborator,
    ) -> Result<(), StoreError> {
        let Collaborator { who, access, .. } = collaborator;
        let mut transaction = self.begin().await?;
        let changed = sqlx::query(
            "INSERT INTO collaborators (project_id, grantee, access)
             SELECT id, $2, $3 FROM projects WHERE id = $1
             ON CONFLICT (project_id, grantee)
             DO UPDATE SET access = $3 WHERE collaborators.access <> $3",
        )
        .bind(project)
        .bind(grantee)
        .bind(access)
        .execute(&mut *transaction)
        .await?;

        if changed.rows_affected() > 0 {
            let entry = by.did(AuditAction::CollaboratorChanged, project);
            let details = json!({"who": who, "access": access});
            entry.with(details).write(&mut *transaction).await?;
        }
        Ok(transaction.commit().await?)
    }

    /// Stops sharing a project with the member or group whose id is `grantee`, and whom the API
    /// calls `who`. Returns false if it was not shared with them.
    pub async fn remove_collaborator(
        &self,
        by: &Actor,
        project: &ProjectId,
        grantee: &str,
        who: &str,
    ) -> Result<bool, StoreError> {
        let mut transaction = self.begin().await?;
        let deleted =
            sqlx::query("DELETE FROM collaborators WHERE project_id = $1 AND grantee = $2")
                .bind(project)
                .bind(grantee)
                .execute(&mut *transaction)
                .await?;
        if deleted.rows_affected() == 0 {
            return Ok(false);
        }

        revocation::rotate_preview_address(&mut transaction, project.as_str()).await?;
        let entry = by.did(AuditAction::CollaboratorRemoved, project);
        entry
            .with(json!({"who": who}))
            .write(&mut *transaction)
            .await?;

        transaction.commit().await?;
        Ok(true)
    }
}
