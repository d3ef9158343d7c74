//! Runs `guest/visitor` in a project's browser sandbox, and serves the site to it meanwhile.

use std::path::Path;
use std::{fs, io};

use axum::Router;
use tokio_util::sync::CancellationToken;

use super::BrowserScope;
use super::messages::{VisitorJob, VisitorReport};
use super::problems::{OUT_OF_MEMORY, PAGE_CRASHES};
use super::site_server::SiteUnderTest;
use crate::protocol::text::single_line;
use crate::sandbox::{Browser, Mount, Program, SandboxError, Spec};
use crate::toolchain::cache::temp::{LockedTempDir, remove_orphans};
use crate::toolchain::workspace::{HOST_SOCKET_FOLDER, Role, Workspace};
use crate::toolchain::{BuildError, BuildTarget, BuiltSite, Toolchain};
use crate::{config, limits};

const VISITOR: Program<VisitorJob, VisitorReport> = guest!("visitor");
/// The folder in the cache that holds a temporary folder for the data of each running check.
const DATA_FOLDERS: &str = "checks";
/// The folder of a sandbox in which Chromium keeps its profile and its shared memory.
const BROWSER_HOME: &str = "/browser";
const THUMBNAIL_SCALE: f64 = 0.5;

/// How a run of the visitor ended.
pub enum Attempt {
    Finished(VisitorReport),
    /// The sandbox gave no answer once this route had begun to load.
    Interrupted {
        route: String,
        error: SandboxError,
    },
}

/// The site's server for one run of the visitor.
struct ServedSite {
    router: Router,
    server_failed: CancellationToken,
    _data_folder: LockedTempDir,
}

/// The outcome of one call to the visitor.
struct Call {
    result: Result<VisitorReport, SandboxError>,
    /// The last route that began to load. Before the first, none of the app's code has run.
    last_route: Option<String>,
}

impl Attempt {
    /// Returns whether the tab, the browser or the sandbox was lost, or ran out of memory.
    pub fn has_crashed(&self) -> bool {
        let Self::Finished(report) = self else {
            return true;
        };
        let mut codes = report.findings.iter().map(|found| &*found.finding.code);
        codes.any(|code| code == PAGE_CRASHES || code == OUT_OF_MEMORY)
    }
}

impl Toolchain {
    /// Runs the visitor. If a kept sandbox fails, it is run again in a new one, since the fault may
    /// be an earlier job's.
    pub(super) async fn run_visitor(
        &self,
        target: BuildTarget<'_>,
        site: &BuiltSite,
        scope: BrowserScope<'_>,
    ) -> Result<Attempt, BuildError> {
        let engine = self.engine().await?;
        let Ok(Browser {
            program,
            mut mounts,
        }) = engine.browser()
        else {
            return Err(broken_browser("it has just been removed"));
        };
        mounts.push(Mount::Persistent(BROWSER_HOME));
        let spec = Spec::new(&self.config.sandbox, mounts);
        let job = visitor_job(&program, &spec, target, scope);

        loop {
            let mut workspace = self
                .workspaces
                .open(
                    target.project,
                    Role::Browser,
                    engine,
                    spec.clone(),
                    String::new(),
                )
                .await?;
            let served = self.serve_site(target, site, scope).await?;
            let Call { result, last_route } =
                self.call_visitor(&mut workspace, &job, served).await?;

            let is_reused = workspace.is_reused;
            let never_began = result.is_err() && last_route.is_none();
            if workspace.should_retry(&result) || (is_reused && never_began) {
                continue;
            }

            let attempt = match (result, last_route) {
                (Ok(report), _) => Attempt::Finished(report),
                (Err(error), Some(route)) => Attempt::Interrupted { route, error },
                (Err(error), None) => return Err(broken_browser(error)),
            };
            let has_tab_crashed = matches!(attempt, Attempt::Finished(_)) && attempt.has_crashed();
            if has_tab_crashed || !target.warm {
                workspace.end();
            }
            if !(has_tab_crashed && is_reused) {
                return Ok(attempt);
            }
        }
    }

    /// Prepares the site's server, with an empty data set.
    async fn serve_site(
        &self,
        target: BuildTarget<'_>,
        site: &BuiltSite,
        scope: BrowserScope<'_>,
    ) -> Result<ServedSite, BuildError> {
        let Some(server) = &self.site_server else {
            return Err(cannot_serve("this process serves no sites"));
        };
        let source = match scope {
            BrowserScope::Routes { source, .. } => source,
            BrowserScope::Page(_) | BrowserScope::Nothing => &site.source,
        };

        let data_folder = create_data_folder(&self.cache).map_err(cannot_serve)?;
        let server_failed = CancellationToken::new();
        let router = server.router(SiteUnderTest {
            files: site.files.clone(),
            source_maps: site.source_maps.clone(),
            rules: self.files.rules(source).await?,
            source: source.clone(),
            template: target.template,
            origin: target.settings.origin.clone(),
            base: target.settings.base.clone(),
            data_folder: data_folder.path().to_owned(),
            server_failed: server_failed.clone(),
        });

        Ok(ServedSite {
            router,
            server_failed,
            _data_folder: data_folder,
        })
    }

    /// Calls the visitor once, and answers its requests until it is done.
    async fn call_visitor(
        &self,
        workspace: &mut Workspace,
        job: &VisitorJob,
        served: ServedSite,
    ) -> Result<Call, BuildError> {
        let Some(socket) = workspace.socket() else {
            return Err(cannot_serve("its sandbox has no socket"));
        };
        let timeout = config::seconds(self.config.sandbox.build_seconds);

        let mut last_route = None;
        let mut on_route = |route: &str| last_route = Some(single_line(route, limits::PATH_BYTES));
        let call = workspace
            .sandbox()
            .call_with_progress(&VISITOR, job, timeout, &mut on_route);
        let result = socket.serve_during(served.router, call).await;

        if served.server_failed.is_cancelled() {
            return Err(cannot_serve("the server's log has the cause"));
        }
        Ok(Call { result, last_route })
    }
}

fn visitor_job(
    program: &Path,
    spec: &Spec,
    target: BuildTarget<'_>,
    scope: BrowserScope<'_>,
) -> VisitorJob {
    let mut job = VisitorJob {
        browser: program.to_string_lossy().into_owned(),
        home: BROWSER_HOME.to_owned(),
        socket: format!("{HOST_SOCKET_FOLDER}/socket"),
        origin: target.settings.origin.clone(),
        base: target.settings.base.clone(),
        routes: Vec::new(),
        max_routes: 1,
        memory_mb: spec.memory_mb,
        scale: 1.0,
        stays_warm: target.warm,
    };

    match scope {
        BrowserScope::Routes { routes, .. } => {
            job.routes.push("/".to_owned());
            job.routes.extend_from_slice(routes);
            job.max_routes = limits::CHECKED_ROUTES;
            job.scale = THUMBNAIL_SCALE;
        }
        BrowserScope::Page(route) => job.routes.push(route.to_owned()),
        BrowserScope::Nothing => {}
    }
    job
}

/// Creates the folder for one check's data, and deletes those that a crash left behind.
fn create_data_folder(cache: &Path) -> io::Result<LockedTempDir> {
    let parent = cache.join(DATA_FOLDERS);
    fs::create_dir_all(&parent)?;

    // Another check may be deleting the same ones.
    if let Err(error) = remove_orphans(&parent) {
        tracing::debug!(%error, "could not delete the data of an unfinished check");
    }
    LockedTempDir::new(&parent)
}

/// Returns the error for a browser that does not work, which is never the app's fault.
pub fn broken_browser(reason: impl ToString) -> BuildError {
    BuildError::Sandbox(SandboxError::BrokenBrowser(reason.to_string()))
}

fn cannot_serve(reason: impl ToString) -> BuildError {
    BuildError::Sandbox(SandboxError::CannotServe(reason.to_string()))
}
