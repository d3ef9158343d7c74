//! Sites' custom domains. Several projects may ask for a domain, and the last to verify it has it.

use serde_json::json;
use sqlx::FromRow;

use crate::protocol::ids::{ProjectId, now_millis};
use crate::protocol::operations::AuditAction;
use crate::store::db::columns::Flag;
use crate::store::{Actor, Store, StoreError};

/// A domain that a project has asked for.
#[derive(FromRow)]
pub struct DomainRow {
    pub name: String,
    /// What the owner must publish to prove that the domain is theirs.
    pub token: String,
    #[sqlx(try_from = "Flag")]
    pub verified: bool,
}

impl Store {
    /// Lists a project's domains, in alphabetical order.
    pub async fn domains(&self, project: &ProjectId) -> Result<Vec<DomainRow>, StoreError> {
        let domains = sqlx::query_as(
            "SELECT name, token, CASE WHEN verified_at IS NULL THEN 0 ELSE 1 END AS verified
             FROM domains WHERE project_id = $1 ORDER BY name",
        )
        .bind(project)
        .fetch_all(&self.readers)
        .await?;
        Ok(domains)
    }

    /// Adds an unverified domain. One that the project already has keeps its token.
    pub async fn add_domain(
        &self,
        project: &ProjectId,
        name: &str,
        token: &str,
    ) -> Result<(), StoreError> {
        sqlx::query(
            "INSERT INTO domains (project_id, name, token) VALUES ($1, $2, $3)
             ON CONFLICT DO NOTHING",
        )
        .bind(project)
        .bind(name)
        .bind(token)
        .execute(&self.writer)
        .await?;
        Ok(())
    }

    /// Marks a domain as verified for a project, and takes it from any project that had it.
    pub async fn verify_domain(
        &self,
        by: &Actor,
        project: &ProjectId,
        name: &str,
    ) -> Result<(), StoreError> {
        let mut transaction = self.begin_exclusive().await?;
        sqlx::query(
            "UPDATE domains SET verified_at = NULL WHERE name = $1 AND verified_at IS NOT NULL",
        )
        .bind(name)
        .execute(&mut *transaction)
        .await?;
        sqlx::query("UPDATE domains SET verified_at = $3 WHERE project_id = $1 AND name = $2")
            .bind(project)
            .bind(name)
            .bind(now_millis())
            .execute(&mut *transaction)
            .await?;

        let entry = by.did(AuditAction::SiteDomainVerified, project);
        entry
            .with(json!({"domain": name}))
            .write(&mut *transaction)
            .await?;

        Ok(transaction.commit().await?)
    }

    /// Returns whether any project has verified the domain.
    pub async fn is_verified_domain(&self, name: &str) -> Result<bool, StoreError> {
        let domain =
            sqlx::query("SELECT name FROM domains WHERE name = $1 AND verified_at IS NOT NULL")
                .bind(name)
                .fetch_optional(&self.readers)
                .await?;
        Ok(domain.is_some())
    }

    /// Deletes a project's domain. Returns false if it has no such domain.
    pub async fn delete_domain(
        &self,
        by: &Actor,
        project: &ProjectId,
        name: &str,
    ) -> Result<bool, StoreError> {
        let mut transaction = self.begin().await?;
        let deleted = sqlx::query("DELETE FROM domains WHERE project_id = $1 AND name = $2")
            .bind(project)
            .bind(name)
            .execute(&mut *transaction)
            .await?;
        if deleted.rows_affected() == 0 {
            return Ok(false);
        }

        let entry = by.did(AuditAction::SiteDomainRemoved, project);
        entry
            .with(json!({"domain": name}))
            .write(&mut *transaction)
            .await?;

        transaction.commit().await?;
        Ok(true)
    }
}
