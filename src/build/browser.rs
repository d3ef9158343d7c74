//! The browser check: guest/visitor has Chromium load a site, in a sandbox that serves one project alone.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use bytes::Bytes;
use serde::Deserialize;
use serde_json::json;

use super::findings::Found;
use super::transfer::PROJECT;
use super::workspaces::Role;
use super::{BuildError, Builder, Site, Target};
use crate::protocol::{Problem, Severity};
use crate::sandbox::{Mount, Program, Spec};
use crate::{config, limits};

const VISITOR: Program = guest!("visitor");

#[derive(Clone, Copy)]
pub enum Sight<'a> {
    /// The front page, these routes, and what they link to. The picture is a thumbnail, of 640 by 400 pixels.
    Routes(&'a [String]),
    /// One page, pictured at 1280 by 800.
    Page(&'a str),
    /// The browser is only started.
    Nothing,
}

pub struct Tour {
    pub problems: Vec<Problem>,
    /// A JPEG.
    pub picture: Option<Bytes>,
}

#[derive(Deserialize)]
struct Answer {
    findings: Vec<Found>,
    picture: Option<String>,
    visited: usize,
    omitted: usize,
}

/// The program itself, with no link or wrapper in between.
pub fn find_browser(cache: &Path) -> Option<PathBuf> {
    let known =
        [cache.join("toolchains/bin/chromium-headless-shell"), "/usr/lib/chromium/chromium-headless-shell".into()];
    let on_path =
        ["chromium-headless-shell", "chrome-headless-shell"].into_iter().filter_map(|name| which::which(name).ok());
    known.into_iter().chain(on_path).find_map(|program| program.canonicalize().ok())
}

impl Builder {
    /// Why there can be no browser check, if so.
    pub fn lacks_browser(&self) -> Option<&'static str> {
        match self.config.checks.browser {
            false => Some("`checks.browser` is off"),
            true => {
                find_browser(&self.cache).is_none().then_some("Chromium is not installed. `make setup` installs it")
            }
        }
    }

    /// The pages are given the address that visitors will use.
    pub async fn tour(&self, target: Target<'_>, site: &Site, sight: Sight<'_>) -> Result<Tour, BuildError> {
        let browser =
            find_browser(&self.cache).ok_or_else(|| BuildError::Project("Chromium is not installed".into()))?;
        let mut mounts: Vec<_> = ["/etc/fonts"]
            .into_iter()
            .filter(|at| Path::new(at).exists())
            .map(|at| Mount::ReadOnly(at.into(), at))
            .collect();
        let program = match (browser.parent().filter(|folder| !folder.starts_with("/usr")), browser.file_name()) {
            (Some(folder), Some(name)) => {
                mounts.push(Mount::ReadOnly(folder.to_owned(), "/opt/browser"));
                Path::new("/opt/browser").join(name)
            }
            _ => browser.clone(),
        };

        let (routes, most, scale) = match sight {
            Sight::Routes(routes) => {
                (["/"].into_iter().chain(routes.iter().map(String::as_str)).collect(), limits::CHECKED_ROUTES, 0.5)
            }
            Sight::Page(route) => (vec![route], 1, 1.0),
            Sight::Nothing => (Vec::new(), 0, 1.0),
        };
        let job = json!({"browser": program.to_string_lossy(), "origin": target.recipe.origin, "base": target.recipe.base,
            "routesInBrowser": target.template.routes_in_browser(&site.files), "routes": routes, "mostRoutes": most,
            "milliseconds": limits::TOUR_TIME.as_millis() as u64, "scale": scale});
        let (spec, time) =
            (Spec::new(&self.config.sandbox, mounts), config::seconds(self.config.sandbox.build_seconds));

        let _slot = self.slot().await;
        let Answer { findings, picture, visited, omitted } = loop {
            let place = (target.project, Role::Browser);
            let mut workspace = self.open_filled(place, &spec, &target.recipe.origin, &site.files).await?;
            let visit = async {
                for (path, bytes) in &site.maps {
                    workspace.sandbox().put(&format!("{PROJECT}/{path}"), bytes).await?;
                }
                workspace.sandbox().call(&VISITOR, &job, time).await
            };
            let answer = visit.await;
            if workspace.needs_another_try(&answer) {
                continue;
            }
            if !target.warm {
                workspace.end();
            }
            break answer?;
        };

        let mut problems: Vec<Problem> = findings.into_iter().map(Into::into).collect();
        if omitted > 0 && most > 1 {
            let message = format!("{visited} pages were checked, and {omitted} more were not.");
            problems.push(Problem::new(Severity::Info, "could_not_check", message));
        }
        let picture = picture.and_then(|picture| BASE64_STANDARD.decode(picture).ok());
        let picture = picture.filter(|bytes| bytes.starts_with(b"\xff\xd8") && bytes.len() <= limits::PICTURE_BYTES);
        Ok(Tour { problems, picture: picture.map(Into::into) })
    }
}
