//! The records that let a run resume, and that say which files it changed.
//!
//! Each is a row of the `turns` table, stored with the draft as it then stood. The agent adds
//! records of its own to the same table and reads these too, so their JSON is a stored format.

use serde::{Deserialize, Serialize};

use crate::protocol::ids::{Digest, RunId};
use crate::store::{Store, StoreError};

/// A record as JSON, and the digest of the draft that it was stored with.
pub struct StoredCheckpoint {
    pub body: Vec<u8>,
    pub draft: Digest,
}

/// A point that a run has reached.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "piece")]
pub enum Checkpoint {
    /// The run has started with this request. It is every run's first record.
    #[serde(rename = "message")]
    Started { content: String },
    /// A job has stored its files as a version, and has yet to build them.
    #[serde(rename = "outcome")]
    VersionSaved {
        verdict: String,
        text: String,
        notes: Vec<String>,
    },
    /// The draft became a version, and the preview moved to it.
    #[serde(rename = "published")]
    Previewed,
}

impl Checkpoint {
    /// Returns a [`Self::VersionSaved`]. Its fields never vary: the stored format requires them.
    pub fn version_saved() -> Self {
        Self::VersionSaved {
            verdict: "accepted".to_owned(),
            text: "Saved.".to_owned(),
            notes: Vec::new(),
        }
    }
}

impl StoredCheckpoint {
    /// Loads a run's checkpoints, oldest first.
    pub async fn load_all(store: &Store, run: &RunId) -> Result<Vec<Self>, StoreError> {
        let rows = store.turns(run).await?;
        Ok(rows
            .into_iter()
            .map(|row| Self {
                body: row.body,
                draft: row.draft,
            })
            .collect())
    }
}
