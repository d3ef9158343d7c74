//! A member's quotas of runs and storage.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The caller's use of the daily quota of runs. `limit` and `remaining` are null on a server with
/// no quota.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Quota {
    pub limit: Option<u32>,
    /// How many runs succeeded today.
    pub used: u32,
    /// How many runs are active. Each counts against the quota until it ends without success.
    pub held: u32,
    pub remaining: Option<u32>,
    /// When the count starts again: the next midnight in UTC.
    pub resets_at: i64,
    /// Left out unless the server has a storage quota.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub storage: Option<StorageUse>,
}

/// The storage used by the projects that a user owns.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct StorageUse {
    pub used_bytes: i64,
    pub limit_bytes: i64,
}
