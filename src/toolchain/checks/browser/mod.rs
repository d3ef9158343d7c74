//! The browser check: guest/visitor has Chromium load a site, in a sandbox that serves one project alone.

mod misspelling;

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use bytes::Bytes;
use serde::Deserialize;
use serde_json::{Value, json};

use super::findings::Finding;
use crate::files::Tree;
use crate::protocol::projects::ProjectPath;
use crate::protocol::runs::{Problem, Severity};
use crate::protocol::text::{sentence, title};
use crate::sandbox::{Mount, Program, SandboxError, Spec};
use crate::toolchain::workspace::Role;
use crate::toolchain::workspace::transfer::PROJECT;
use crate::toolchain::{BuildError, Site, Target, Toolchain};
use crate::{config, limits};

const VISITOR: Program<Value, Answer> = guest!("visitor");
/// Where Chromium keeps its profile and its shared memory.
const BROWSER_HOME: &str = "/browser";
/// The codes of a page that the browser does not survive. guest/visitor/judge.ts gives them too.
const PAGE_CRASHES: &str = "page_crashes";
const OUT_OF_MEMORY: &str = "out_of_memory";
/// Any working browser can show this.
const CONTROL_PAGE: &[u8] = b"<!doctype html><h1>Hello</h1>";
const MEMORY_CAUSE: &str = "It makes very large or very many canvases, images, Blobs or arrays, or collects data without end.";

#[derive(Clone, Copy)]
pub enum Sight<'a> {
    /// The front page, these routes, and what they link to. The picture is a thumbnail, of 640 by 400 pixels.
    /// `source` is what the site was built from.
    Routes {
        routes: &'a [String],
        source: &'a Tree,
    },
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

/// `Tour` of guest/visitor/main.ts.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Answer {
    findings: Vec<BrowserFinding>,
    picture: Option<String>,
    unvisited: Vec<String>,
    broke_down: bool,
}

/// `BrowserFinding` of guest/visitor/judge.ts.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct BrowserFinding {
    #[serde(flatten)]
    found: Finding,
    doubtful_name: Option<String>,
}

/// How one attempt at a tour ended.
enum Attempt {
    Answered(Answer),
    /// The sandbox gave no answer once this route had begun to load.
    Interrupted {
        route: String,
        error: SandboxError,
    },
}

/// The program itself, with no link or wrapper in between.
pub fn find_browser(cache: &Path) -> Option<PathBuf> {
    let known = [
        cache.join("toolchains/bin/chromium-headless-shell"),
        "/usr/lib/chromium/chromium-headless-shell".into(),
    ];
    let on_path = ["chromium-headless-shell", "chrome-headless-shell"]
        .into_iter()
        .filter_map(|name| which::which(name).ok());
    known
        .into_iter()
        .chain(on_path)
        .find_map(|program| program.canonicalize().ok())
}

impl Toolchain {
    /// Why there can be no browser check, if so.
    pub fn lacks_browser(&self) -> Option<&'static str> {
        match self.config.checks.browser {
            false => Some("`checks.browser` is off"),
            true => find_browser(&self.cache)
                .is_none()
                .then_some("Chromium is not installed. `make setup` installs it"),
        }
    }

    /// Loads a site's pages, at the address that visitors will use.
    ///
    /// An app that exhausts or crashes the browser gets an error among its problems. A browser that does not work is an `Err`.
    pub async fn tour(
        &self,
        target: Target<'_>,
        site: &Site,
        sight: Sight<'_>,
    ) -> Result<Tour, BuildError> {
        let _slot = self.slot().await;
        let attempt = self.attempt_tour(target, site, sight).await?;
        if attempt.crashed() {
            self.check_browser(target).await?;
        }

        let answer = match attempt {
            Attempt::Answered(answer) => answer,
            Attempt::Interrupted { route, error } => {
                return Ok(Tour {
                    problems: vec![interruption(route, &error)],
                    picture: None,
                });
            }
        };

        let mut problems = Vec::new();
        for BrowserFinding {
            found,
            doubtful_name,
        } in answer.findings
        {
            let mut problem = Problem::from(found);
            if let (Some(name), Sight::Routes { source, .. }) = (doubtful_name, sight) {
                problem = misspelling::review(&self.files, source, target.template, problem, &name)
                    .await?;
            }
            problems.push(problem);
        }

        if matches!(sight, Sight::Routes { .. }) && !answer.unvisited.is_empty() {
            problems.push(unvisited(&answer.unvisited, answer.broke_down));
        }

        let picture = answer
            .picture
            .and_then(|picture| BASE64_STANDARD.decode(picture).ok());
        let picture = picture
            .filter(|bytes| bytes.starts_with(b"\xff\xd8") && bytes.len() <= limits::PICTURE_BYTES);
        Ok(Tour {
            problems,
            picture: picture.map(Into::into),
        })
    }

    /// Fails if the browser cannot show the simplest page either, so that no app is blamed for the machine's fault.
    async fn check_browser(&self, target: Target<'_>) -> Result<(), BuildError> {
        let mut control = Site::default();
        self.files
            .write(
                &mut control.files,
                ProjectPath::known("index.html"),
                CONTROL_PAGE.into(),
            )
            .await?;

        match self
            .attempt_tour(target, &control, Sight::Page("/"))
            .await?
        {
            Attempt::Interrupted { error, .. } => Err(broken_browser(error)),
            attempt if attempt.crashed() => Err(broken_browser(
                "it crashes or runs out of memory on any page",
            )),
            Attempt::Answered(_) => Ok(()),
        }
    }

    /// Runs the visitor. A kept sandbox that fails is replaced, since the fault may be an earlier job's.
    async fn attempt_tour(
        &self,
        target: Target<'_>,
        site: &Site,
        sight: Sight<'_>,
    ) -> Result<Attempt, BuildError> {
        let browser =
            find_browser(&self.cache).ok_or_else(|| broken_browser("it has just been removed"))?;
        let (program, mounts) = mount_browser(&browser);
        let spec = Spec::new(&self.config.sandbox, mounts);
        let job = job(&program, &spec, target, site, sight);
        let time = config::seconds(self.config.sandbox.build_seconds);

        loop {
            let place = (target.project, Role::Browser);
            let mut workspace = self
                .open_filled(place, &spec, &target.recipe.origin, &site.files)
                .await?;
            let mut current_route = None;
            let visit = async {
                for (path, bytes) in &site.maps {
                    // A map that does not fit costs only the line numbers. If the sandbox is gone, the call says so.
                    let _ = workspace
                        .sandbox()
                        .write_file(&format!("{PROJECT}/{path}"), bytes)
                        .await;
                }

                let mut note_route =
                    |route: &str| current_route = Some(title(route, limits::PATH_BYTES));
                workspace
                    .sandbox()
                    .call_with_progress(&VISITOR, &job, time, &mut note_route)
                    .await
            };

            let answer = visit.await;
            let never_began = answer.is_err() && current_route.is_none();
            if workspace.needs_another_try(&answer) || (workspace.is_reused && never_began) {
                continue;
            }

            let attempt = match (answer, current_route) {
                (Ok(answer), _) => Attempt::Answered(answer),
                (Err(error), Some(route)) => Attempt::Interrupted { route, error },
                // None of the app's code has run yet.
                (Err(error), None) => return Err(broken_browser(error)),
            };
            let tab_crashed = matches!(attempt, Attempt::Answered(_)) && attempt.crashed();
            let is_reused = workspace.is_reused;

            if tab_crashed || !target.warm {
                workspace.end();
            }
            if !(tab_crashed && is_reused) {
                return Ok(attempt);
            }
        }
    }
}

impl Attempt {
    /// Whether the tab, the browser or the sandbox was lost, or ran out of memory.
    fn crashed(&self) -> bool {
        match self {
            Self::Answered(answer) => answer.findings.iter().any(|finding| {
                [PAGE_CRASHES, OUT_OF_MEMORY].contains(&finding.found.code.as_str())
            }),
            Self::Interrupted { .. } => true,
        }
    }
}

/// Gives the browser's path in the sandbox, and the mounts that it needs.
fn mount_browser(browser: &Path) -> (PathBuf, Vec<Mount>) {
    let mut mounts = vec![Mount::Lasting(BROWSER_HOME)];
    if Path::new("/etc/fonts").exists() {
        mounts.push(Mount::ReadOnly("/etc/fonts".into(), "/etc/fonts"));
    }

    match (
        browser
            .parent()
            .filter(|folder| !folder.starts_with("/usr")),
        browser.file_name(),
    ) {
        (Some(folder), Some(name)) => {
            mounts.push(Mount::ReadOnly(folder.to_owned(), "/opt/browser"));
            (Path::new("/opt/browser").join(name), mounts)
        }
        _ => (browser.to_owned(), mounts),
    }
}

/// Makes the `Job` of guest/visitor/main.ts.
fn job(program: &Path, spec: &Spec, target: Target<'_>, site: &Site, sight: Sight<'_>) -> Value {
    let (routes, most, scale) = match sight {
        Sight::Routes { routes, .. } => (
            ["/"]
                .into_iter()
                .chain(routes.iter().map(String::as_str))
                .collect(),
            limits::CHECKED_ROUTES,
            0.5,
        ),
        Sight::Page(route) => (vec![route], 1, 1.0),
        Sight::Nothing => (Vec::new(), 0, 1.0),
    };
    json!({
        "browser": program.to_string_lossy(),
        "home": BROWSER_HOME,
        "origin": target.recipe.origin,
        "base": target.recipe.base,
        "routesInBrowser": target.template.routes_in_browser(&site.files),
        "routes": routes,
        "mostRoutes": most,
        "memoryMb": spec.memory_mb,
        "scale": scale,
    })
}

fn broken_browser(why: impl ToString) -> BuildError {
    BuildError::Sandbox(SandboxError::BrokenBrowser(why.to_string()))
}

/// Describes a tour that the app brought to an end on `route`.
fn interruption(route: String, error: &SandboxError) -> Problem {
    let (code, message, cause) = match error {
        SandboxError::OutOfMemory(megabytes) => (
            OUT_OF_MEMORY,
            format!("The page {route} uses more than {megabytes} MB of memory."),
            MEMORY_CAUSE,
        ),
        SandboxError::TimedOut(seconds) => (
            "out_of_time",
            format!(
                "The app's pages were still loading after {seconds} seconds, at the page {route}."
            ),
            "A loop never ends, or the pages do far too much work as they load.",
        ),
        error => (
            PAGE_CRASHES,
            sentence(&format!(
                "the page {route} crashes the browser check: {error}"
            )),
            MEMORY_CAUSE,
        ),
    };
    Problem {
        route: Some(route),
        ..Problem::new(Severity::Error, code, message).because(cause)
    }
}

/// Names the pages that were left out, because a page broke the tab down or because the app has too many.
fn unvisited(routes: &[String], broke_down: bool) -> Problem {
    let routes = routes.join(", ");
    if broke_down {
        let message = format!("The check could not go on to these pages: {routes}");
        return Problem::new(Severity::Warning, "check_incomplete", message);
    }

    let message = format!(
        "{} pages were checked, and these were not: {routes}",
        limits::CHECKED_ROUTES
    );
    Problem::new(Severity::Info, "could_not_check", message)
}
