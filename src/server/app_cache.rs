//! A short cache of public apps' rows, which spares the database most requests for hashed files.
//!
//! It is used only for a file whose name holds a hash. Any HTTP cache may keep such a file for a
//! year, so nothing is lost if this process serves it for a second after the app has changed.
//! Every other request reads the database, and so refreshes or evicts the app's entry.

use std::sync::Arc;

use quick_cache::sync::Cache;
use tokio::time::Instant;

use crate::blob::BlobError;
use crate::files::Files;
use crate::limits;
use crate::store::AppRow;

const CAPACITY: usize = 1024;

/// Public apps by the origin that they are served at: a name's, or a custom domain's.
pub struct AppCache {
    entries: Cache<String, CachedApp>,
}

#[derive(Clone)]
struct CachedApp {
    app: Arc<AppRow>,
    read_at: Instant,
}

impl Default for AppCache {
    fn default() -> Self {
        Self {
            entries: Cache::new(CAPACITY),
        }
    }
}

impl AppCache {
    /// Returns the app at `origin`, if its entry is fresh and `path` is one of its hashed files.
    pub async fn get_for_hashed_file(
        &self,
        files: &Files,
        origin: &str,
        path: &str,
    ) -> Result<Option<Arc<AppRow>>, BlobError> {
        let Some(CachedApp { app, read_at }) = self.entries.get(origin) else {
            return Ok(None);
        };
        if read_at.elapsed() >= limits::POLL_INTERVAL {
            return Ok(None);
        }

        let output = files.tree(&app.output).await?;
        let is_hashed = output.get(path).is_some_and(|entry| entry.immutable);
        Ok(is_hashed.then_some(app))
    }

    /// Caches a public app. `read_at` is when its query began, so that a slow query does not
    /// lengthen the time for which the row is trusted.
    pub fn insert(&self, origin: String, app: Arc<AppRow>, read_at: Instant) {
        self.entries.insert(origin, CachedApp { app, read_at });
    }

    /// Evicts the entry of an origin that no longer serves a public app.
    pub fn remove(&self, origin: &str) {
        self.entries.remove(origin);
    }
}
