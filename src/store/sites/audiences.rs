//! Who may open a project's preview and its site, as its owner chose.

use serde_json::json;
use sqlx::{AnyConnection, FromRow};

use crate::protocol::ids::ProjectId;
use crate::protocol::operations::AuditAction;
use crate::protocol::sites::{Audience, AudienceChange};
use crate::store::db::columns::Flag;
use crate::store::{Actor, Store, StoreError};

#[derive(Clone, Copy, PartialEq, FromRow, serde::Serialize)]
#[serde(rename_all = "camelCase")]
struct AudienceColumns {
    #[sqlx(rename = "preview_audience")]
    preview: Audience,
    #[sqlx(rename = "site_audience")]
    site: Audience,
    #[sqlx(try_from = "Flag")]
    sign_up: bool,
}

impl Store {
    /// Changes who may open a project's preview or its site.
    pub async fn set_audiences(
        &self,
        by: &Actor,
        project: &ProjectId,
        change: &AudienceChange,
    ) -> Result<(), StoreError> {
        let mut transaction = self.begin().await?;
        apply(&mut transaction, by, project, change).await?;
        Ok(transaction.commit().await?)
    }
}

/// Sets who may open a project's site.
pub async fn set_site_audience(
    db: &mut AnyConnection,
    by: &Actor,
    project: &ProjectId,
    audience: Audience,
) -> sqlx::Result<()> {
    let change = AudienceChange {
        site: Some(audience),
        ..AudienceChange::default()
    };
    apply(db, by, project, &change).await
}

/// Applies a change. Closing the preview changes its address. Registration ends with the last
/// public audience, so that it does not come back unasked.
async fn apply(
    db: &mut AnyConnection,
    by: &Actor,
    project: &ProjectId,
    change: &AudienceChange,
) -> sqlx::Result<()> {
    // This is an update, so that the row is locked from here on.
    let mut locked: Vec<AudienceColumns> = sqlx::query_as(
        "UPDATE projects SET sign_up = sign_up WHERE id = $1
         RETURNING preview_audience, site_audience, sign_up",
    )
    .bind(project)
    .fetch_all(&mut *db)
    .await?;
    let Some(before) = locked.pop() else {
        return Ok(());
    };

    let preview = change.preview.unwrap_or(before.preview);
    let site = change.site.unwrap_or(before.site);
    let is_public = preview == Audience::Public || site == Audience::Public;
    let sign_up = is_public && change.sign_up.unwrap_or(before.sign_up);
    let after = AudienceColumns {
        preview,
        site,
        sign_up,
    };
    if after == before {
        return Ok(());
    }

    let closes_preview = preview == Audience::Project && before.preview != Audience::Project;
    sqlx::query(
        "UPDATE projects
         SET preview_audience = $2, site_audience = $3, sign_up = $4,
             address_epoch = address_epoch + $5
         WHERE id = $1",
    )
    .bind(project)
    .bind(preview)
    .bind(site)
    .bind(Flag(sign_up))
    .bind(i64::from(closes_preview))
    .execute(&mut *db)
    .await?;

    let entry = by.did(AuditAction::AudienceChanged, project);
    entry
        .with(json!({"from": before, "to": after}))
        .write(db)
        .await
}
