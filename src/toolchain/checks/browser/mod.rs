//! The browser check: `guest/visitor` has Chromium load a site, in a sandbox of the project's own.

mod messages;
mod misspelling;
mod problems;
mod site_server;
mod visitor;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use bytes::Bytes;

use self::messages::BrowserFinding;
use self::visitor::{Attempt, broken_browser};
use crate::files::Tree;
use crate::limits;
use crate::protocol::projects::ProjectPath;
use crate::protocol::runs::Problem;
use crate::toolchain::{BuildError, BuildTarget, BuiltSite, Toolchain};

pub use self::site_server::{SiteServer, SiteUnderTest};

/// A page that any working browser can show.
const CONTROL_PAGE: &[u8] = b"<!doctype html><h1>Hello</h1>";
const JPEG_SIGNATURE: &[u8] = b"\xff\xd8";

/// How much of a site the browser loads.
#[derive(Clone, Copy)]
pub enum BrowserScope<'a> {
    /// The front page, these routes, and what they link to. The picture is a thumbnail of 640 by
    /// 400 pixels.
    Routes {
        routes: &'a [String],
        /// The files that the site was built from.
        source: &'a Tree,
    },
    /// One page, with a picture of 1280 by 800 pixels.
    Page(&'a str),
    /// No page. The browser is only started, so that it is ready for the next check.
    Nothing,
}

/// What the browser found.
pub struct BrowserReport {
    pub problems: Vec<Problem>,
    /// A JPEG of the first page.
    pub picture: Option<Bytes>,
}

impl Toolchain {
    /// Returns why there can be no browser check, or `None` if there can be one.
    pub fn browser_unavailable_reason(&self) -> Option<&'static str> {
        if !self.config.checks.browser {
            return Some("`checks.browser` is off");
        }
        match self.engine.get() {
            Some(engine) => engine.browser().err(),
            None => crate::sandbox::browser_known_missing(&self.config.sandbox, &self.cache),
        }
    }

    /// Loads a site's pages in Chromium, at the address that visitors will use.
    ///
    /// An app that exhausts or crashes the browser gets an error among its problems. A browser that
    /// does not work is an `Err`.
    pub async fn check_in_browser(
        &self,
        target: BuildTarget<'_>,
        site: &BuiltSite,
        scope: BrowserScope<'_>,
    ) -> Result<BrowserReport, BuildError> {
        let _slot = self.take_slot().await;
        let attempt = self.run_visitor(target, site, scope).await?;
        if attempt.has_crashed() {
            self.load_control_page(target).await?;
        }

        let report = match attempt {
            Attempt::Finished(report) => report,
            Attempt::Interrupted { route, error } => {
                return Ok(BrowserReport {
                    problems: vec![problems::interruption(route, &error)],
                    picture: None,
                });
            }
        };

        let mut problems = Vec::new();
        for finding in report.findings {
            problems.push(self.review_finding(finding, target, scope).await?);
        }
        if matches!(scope, BrowserScope::Routes { .. }) && !report.unvisited.is_empty() {
            problems.push(problems::unvisited(&report.unvisited, report.broke_down));
        }

        Ok(BrowserReport {
            problems,
            picture: report.picture.as_deref().and_then(decode_picture),
        })
    }

    /// Turns a finding into a problem, with what only the app's source can tell about it.
    async fn review_finding(
        &self,
        finding: BrowserFinding,
        target: BuildTarget<'_>,
        scope: BrowserScope<'_>,
    ) -> Result<Problem, BuildError> {
        let problem = Problem::from(finding.finding);
        let (Some(name), BrowserScope::Routes { source, .. }) = (&finding.doubtful_name, scope)
        else {
            return Ok(problem);
        };
        Ok(misspelling::review(&self.files, source, target.template, problem, name).await?)
    }

    /// Fails if the browser cannot show the simplest page either, so that no app is blamed for a
    /// fault of the machine.
    async fn load_control_page(&self, target: BuildTarget<'_>) -> Result<(), BuildError> {
        let mut site = BuiltSite::default();
        let path = ProjectPath::from_static("index.html");
        self.files
            .write(&mut site.files, path, CONTROL_PAGE.into())
            .await?;

        match self
            .run_visitor(target, &site, BrowserScope::Page("/"))
            .await?
        {
            Attempt::Interrupted { error, .. } => Err(broken_browser(error)),
            attempt if attempt.has_crashed() => Err(broken_browser(
                "it crashes or runs out of memory on any page",
            )),
            Attempt::Finished(_) => Ok(()),
        }
    }
}

/// Decodes a picture from the sandbox, if it is a JPEG of a reasonable size.
fn decode_picture(base64: &str) -> Option<Bytes> {
    let bytes = BASE64_STANDARD.decode(base64).ok()?;
    let is_valid = bytes.starts_with(JPEG_SIGNATURE) && bytes.len() <= limits::SCREENSHOT_BYTES;
    is_valid.then(|| bytes.into())
}
