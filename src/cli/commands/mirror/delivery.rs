//! Delivers a mirror's spool, and those that earlier mirrors left, and tells the user how it went.

use std::cell::Cell;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};

use crate::cli::connection::{self, RunningServer};
use crate::cli::output;
use crate::cli::paths::Paths;
use crate::config::Folders;
use crate::limits;
use crate::mirror::{Delivery, Manifest, Pipeline, Sources, Spool, Tunnel, Uploader};
use crate::protocol::ids::RunId;
use crate::protocol::runs::{Ending, Mirror, MirrorStatus, NewMirror};

/// What the user is told when the mirror ends before everything was delivered.
pub const KEPT_FOR_LATER: &str =
    "what was not delivered is kept for the next `appkiln mirror`, or `appkiln mirror --flush`";

/// Prints a line to stderr, marked as the mirror's so that it is not taken for the command's.
pub fn note(text: &str) {
    output::note(&format!("appkiln mirror: {text}"));
}

/// Where a mirror's events go: first to a spool on this machine, and then to a server.
pub struct Destination {
    /// The folder of all spools, or `None` if there is no home folder.
    spool_root: Option<PathBuf>,
    /// The server, or why there is none. Without one, events are still spooled.
    server: Result<RunningServer>,
}

impl Destination {
    /// Finds the spool folder and the server. It never fails, so a wrapped command always runs.
    pub async fn find(paths: &Paths) -> Self {
        let state_folder = paths.data_dir.clone().or_else(Folders::state);

        Self {
            spool_root: state_folder.map(|folder| folder.join("spool")),
            server: connection::find_running_server(paths).await,
        }
    }

    /// Returns the manifest of a new spool for this server.
    pub fn manifest(&self, request: NewMirror) -> Manifest {
        let origin = match &self.server {
            Ok(server) => server.origin.clone(),
            Err(_) => connection::env_origin(),
        };
        Manifest {
            server: origin,
            request,
            run: None,
        }
    }

    /// Creates the run now, with a budget, and opens a tunnel to its meter.
    ///
    /// The budget is not saved in the manifest, because a run that resumes this one has none.
    pub async fn create_metered_run(&self, manifest: &mut Manifest, usd: f64) -> Result<Tunnel> {
        let client = &self.server()?.client;
        let request = NewMirror {
            budget_usd: Some(usd),
            ..manifest.request.clone()
        };

        let create = client.post(&["runs"], &request);
        let Mirror { run, url, tokens } =
            tokio::time::timeout(limits::MIRROR_REQUEST_TIMEOUT, create)
                .await
                .context("the server does not answer")??;
        let token = tokens.llm.context("the server has no meter")?;

        note(&url);
        manifest.run = Some(run.id.clone());
        Ok(Tunnel::open(client.clone(), run.id, token).await?)
    }

    /// Makes one attempt to end a run whose command could not be started.
    pub async fn end_unstarted_run(&self, run: &RunId, exit_code: i32) {
        let Ok(server) = &self.server else { return };
        let ending = Ending {
            exit_code: Some(exit_code),
            ..Ending::default()
        };

        let route = ["runs", run.as_str(), "end"];
        let request = server.client.post::<MirrorStatus>(&route, &ending);
        let _ = tokio::time::timeout(limits::MIRROR_REQUEST_TIMEOUT, request).await;
    }

    /// Creates a spool, and starts the pipeline that fills it from `sources`.
    pub fn start_pipeline(
        &self,
        manifest: Manifest,
        sources: Sources,
    ) -> Result<(Spool, Pipeline)> {
        // A CI job's home may be read-only. No later mirror looks in the temporary folder, so what
        // is spooled there is delivered by this process or not at all.
        let (spool, writer) = if let Some(root) = &self.spool_root
            && let Ok(created) = Spool::create(root, manifest.clone())
        {
            created
        } else {
            Spool::create(&std::env::temp_dir(), manifest)
                .map_err(|error| anyhow!("no spool can be written: {error}"))?
        };

        Ok((spool, Pipeline::start(sources, writer, note)))
    }

    /// Delivers this process's spool, and returns `None` if some of it is left. It returns only
    /// when nothing more will be spooled, or when the run was cancelled.
    pub async fn deliver(
        &self,
        mut spool: Spool,
        on_run_created: &dyn Fn(&str),
    ) -> Option<Delivery> {
        match self.upload(&mut spool, on_run_created).await {
            Ok(delivery) => {
                if delivery == Delivery::Cancelled {
                    note("the run was cancelled on the server, and is no longer mirrored");
                }
                Some(delivery)
            }
            Err(error) => {
                let error = error.to_string();
                note(&format!(
                    "{}; {KEPT_FOR_LATER}",
                    error.trim_end_matches('.')
                ));
                spool.writer_closed().await;
                None
            }
        }
    }

    /// Delivers what earlier mirrors left, reports each failure, and returns whether all arrived.
    pub async fn flush_leftovers(&self) -> Result<bool> {
        self.server()?;
        Ok(self.upload_leftovers(&note).await)
    }

    /// Delivers what earlier mirrors left, and says nothing about failures.
    pub async fn flush_leftovers_quietly(&self) {
        self.upload_leftovers(&|_| {}).await;
    }

    fn server(&self) -> Result<&RunningServer> {
        self.server.as_ref().map_err(|error| anyhow!("{error}"))
    }

    async fn upload(&self, spool: &mut Spool, on_run_created: &dyn Fn(&str)) -> Result<Delivery> {
        let uploader = Uploader {
            client: &self.server()?.client,
            warn: &note,
            on_run_created,
        };
        Ok(uploader.deliver(spool).await?)
    }

    async fn upload_leftovers(&self, warn: &dyn Fn(&str)) -> bool {
        let spools = self.claim_leftovers();
        let Ok(RunningServer { client, origin }) = &self.server else {
            return false;
        };
        if spools.is_empty() {
            warn("nothing is waiting");
        }

        let mut all_delivered = true;
        for mut spool in spools {
            let name = spool.manifest.request.name.clone();
            if let Some(intended) = &spool.manifest.server
                && Some(intended) != origin.as_ref()
            {
                warn(&format!("“{name}” is kept for {intended}"));
                continue;
            }

            let created_url = Cell::new(None);
            let uploader = Uploader {
                client,
                warn,
                on_run_created: &|url| created_url.set(Some(url.to_owned())),
            };

            match uploader.deliver(&mut spool).await {
                Ok(Delivery::Done(run)) => {
                    let url = created_url
                        .take()
                        .unwrap_or_else(|| client.run_page_url(&run));
                    note(&format!("delivered “{name}”: {url}"));
                }
                Ok(Delivery::Cancelled) => {}
                Err(error) => {
                    warn(&format!("“{name}” is kept: {error}"));
                    all_delivered = false;

                    // Only a rejection is about this spool. Any other failure would repeat.
                    if error.status().is_none() {
                        break;
                    }
                }
            }
        }

        all_delivered
    }

    fn claim_leftovers(&self) -> Vec<Spool> {
        let Some(root) = &self.spool_root else {
            return Vec::new();
        };

        let (spools, deleted) = Spool::claim_leftovers(root);
        if deleted > 0 {
            note(&format!(
                "the spool was full, so its {deleted} oldest runs were deleted"
            ));
        }
        spools
    }
}
