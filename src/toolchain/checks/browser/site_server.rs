//! The interface through which the browser check gets its site served.
//!
//! The apps' router is in `server`, which this module may not import. So a node gives its toolchain
//! an implementation when it starts.

use std::path::PathBuf;
use std::sync::Arc;

use axum::Router;
use bytes::Bytes;
use tokio_util::sync::CancellationToken;

use crate::files::Tree;
use crate::protocol::data::Rules;
use crate::protocol::projects::ProjectPath;
use crate::toolchain::Template;

/// Serves the sites that the browser checks.
pub trait SiteServer: Send + Sync {
    /// Returns a router that serves `site`, and nothing else. The site's data starts with its
    /// seeds, and lasts as long as the router.
    fn router(&self, site: SiteUnderTest) -> Router;
}

/// A built site that is not stored yet, with all that it takes to serve it.
pub struct SiteUnderTest {
    pub files: Tree,
    /// The build's source maps, by their paths in the site.
    pub source_maps: Vec<(ProjectPath, Bytes)>,
    /// The rules of the data.json that it was built from, or what is wrong with that file.
    pub rules: Result<Arc<Rules>, String>,
    /// The files that it was built from, whose seeds its data starts with.
    pub source: Tree,
    pub template: &'static Template,
    /// The origin that visitors will use.
    pub origin: String,
    /// The path that it is served under, with no slash at its end.
    pub base: String,
    /// An empty folder for the site's data. It is deleted after the check, also after a crash.
    pub data_folder: PathBuf,
    /// For the server to cancel if it fails. The check then ends without blaming the app.
    pub server_failed: CancellationToken,
}
