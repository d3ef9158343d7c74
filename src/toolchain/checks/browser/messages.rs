//! The messages between the server and the program `guest/visitor`.

use serde::{Deserialize, Serialize};

use crate::toolchain::checks::findings::Finding;

/// Asks the visitor to load a site's pages.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct VisitorJob {
    /// The path of Chromium.
    pub browser: String,
    /// A folder for Chromium's own files.
    pub home: String,
    /// The Unix socket on which the server serves the site.
    pub socket: String,
    /// The origin that visitors will use.
    pub origin: String,
    /// The path that the site is served under, with no slash at its end.
    pub base: String,
    /// The routes to start from. The first is pictured. With none, Chromium is only started.
    pub routes: Vec<String>,
    /// How many routes to load at most, counting those that links lead to.
    pub max_routes: usize,
    /// The sandbox's limit on memory.
    pub memory_mb: u32,
    /// The size of the picture, relative to a window of 1280 by 800 pixels.
    pub scale: f64,
    /// Whether the sandbox is kept for another job.
    pub stays_warm: bool,
}

/// What the visitor found.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct VisitorReport {
    pub findings: Vec<BrowserFinding>,
    /// A JPEG of the first route, in base64.
    pub picture: Option<String>,
    /// The routes that are known and were not loaded.
    pub unvisited: Vec<String>,
    /// Whether a page broke the tab, and so ended the check early.
    pub broke_down: bool,
}

/// A problem that the visitor found.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct BrowserFinding {
    #[serde(flatten)]
    pub finding: Finding,
    /// An undefined name that was put down to a missing script, whose address does not bear that
    /// out. The server makes it an error if the app's source declares nearly that name.
    pub doubtful_name: Option<String>,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sandbox::declarations::Declarations;

    #[test]
    fn guest_types_are_current() {
        Declarations::new("visitor")
            .declare::<VisitorJob>()
            .declare::<VisitorReport>()
            .declare::<BrowserFinding>()
            .assert_current();
    }
}
