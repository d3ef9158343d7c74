//! Spares the database the requests for a public app's hashed files, which are most requests.
//!
//! Any cache may keep such a file for a year, so nothing is lost if this process serves it for a second after the app has changed.

use std::sync::Arc;

use quick_cache::sync::Cache;
use tokio::time::Instant;

use super::{Door, gate};
use crate::limits;
use crate::server::Server;
use crate::server::error::ApiError;
use crate::store::AppRow;

const APPS: usize = 1024;

pub struct RecentApps(Cache<String, (Instant, Arc<AppRow>)>);

impl Default for RecentApps {
    fn default() -> Self {
        Self(Cache::new(APPS))
    }
}

/// The app behind a door that has its `name`, for a request of `path`.
pub async fn app(server: &Server, door: &Door, name: &str, path: &str) -> Result<Option<Arc<AppRow>>, ApiError> {
    let (recent, now) = (&server.recent_apps.0, Instant::now());
    if let Some((_, app)) = recent.get(name).filter(|(read, _)| now - *read < limits::POLL)
        && server.files.tree(&app.output).await?.get(path).is_some_and(|entry| entry.immutable)
    {
        return Ok(Some(app));
    }
    let app = Box::pin(door.app(server)).await?.map(Arc::new);
    match app.as_ref().filter(|app| !gate::is_private(server, app)) {
        Some(app) => recent.insert(name.to_owned(), (now, app.clone())),
        None => drop(recent.remove(name)),
    }
    Ok(app)
}
