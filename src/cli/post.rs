//! A mirror's dealings with its server: making its run, and delivering its spool and those that others left.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};

use super::connect::{self, Found};
use super::live_args::MirrorArgs;
use super::mirror::{KEPT, note};
use crate::limits;
use crate::mirror::{self, Courier, Delivery, Manifest, Pipeline, Sources, Spool, Tunnel};
use crate::protocol::runs::{Mirror, NewMirror};
use crate::protocol::text::{shorten, title};
use crate::redact::Redactor;

/// The spools on this machine, and the server that they go to.
pub struct Post {
    /// None with no home folder.
    pub root: Option<PathBuf>,
    pub server: Result<Found>,
}

impl Post {
    pub fn manifest(&self, args: &MirrorArgs, name: &str) -> Manifest {
        let clean = |text: &str| Redactor::shared().whole(text);
        let name = Some(title(
            &clean(args.name.as_deref().unwrap_or(name)),
            limits::NAME_CHARS,
        ))
        .filter(|name| !name.is_empty());
        let labels = mirror::ci_labels()
            .into_iter()
            .chain(args.label.iter().cloned())
            .take(limits::LABELS);
        let new = NewMirror {
            name: name.unwrap_or("Mirror".to_owned()),
            labels: labels
                .map(|(name, value)| {
                    (
                        shorten(&clean(&name), 50),
                        shorten(&clean(&value), limits::LABEL_CHARS - 50),
                    )
                })
                .collect(),
            share: args.share,
            transcript_kb: Some(args.reading.transcript_kb.into()),
            resumed_from: args.resumed_from.clone().map(Into::into),
            budget_usd: None,
        };

        Manifest {
            server: self
                .server
                .as_ref()
                .map_or(connect::named_origin(), |found| found.origin.clone()),
            new,
            run: None,
        }
    }

    /// Makes the run now, and gives the way to its meter with the token for that. The budget is not in the manifest: a resumed run has none.
    pub async fn meter(&self, manifest: &mut Manifest, usd: f64) -> Result<(Tunnel, String)> {
        let Found { client, .. } = self.server.as_ref().map_err(|error| anyhow!("{error}"))?;
        let new = NewMirror {
            budget_usd: Some(usd),
            ..manifest.new.clone()
        };

        let made =
            tokio::time::timeout(limits::MIRROR_REQUEST_TIME, client.post(&["runs"], &new)).await;
        let Mirror { run, url, tokens } = made.context("the server does not answer")??;
        let token = tokens.llm.context("the server has no meter")?;
        note(&url);
        manifest.run = Some(run.id.clone());

        Ok((Tunnel::open(client.clone(), run.id, &token).await?, token))
    }

    pub fn begin(&self, manifest: Manifest, sources: Sources) -> Result<(Spool, Pipeline)> {
        // A CI job's home may be read-only. What is spooled elsewhere is delivered by this process or not at all.
        let made = self
            .root
            .as_ref()
            .and_then(|root| Spool::create(root, manifest.clone()).ok());
        let (spool, writer) = made
            .map_or_else(|| Spool::create(&std::env::temp_dir(), manifest), Ok)
            .map_err(|error| anyhow!("no spool can be written: {error}"))?;
        Ok((spool, Pipeline::start(sources, writer, note)))
    }

    /// None if something is left. It returns only when nothing more will be spooled, or the run was cancelled.
    pub async fn deliver(&self, mut spool: Spool, announce: &dyn Fn(&str)) -> Option<Delivery> {
        let fault = match &self.server {
            Ok(Found { client, .. }) => match (Courier {
                client,
                note: &note,
                announce,
            })
            .deliver(&mut spool)
            .await
            {
                Ok(delivery) => {
                    if delivery == Delivery::Cancelled {
                        note("the run was cancelled on the server, and is no longer mirrored");
                    }
                    return Some(delivery);
                }
                Err(error) => error.to_string(),
            },
            Err(error) => error.to_string(),
        };

        note(&format!("{}; {KEPT}", fault.trim_end_matches('.')));
        let _ = spool.news.wait_for(|()| false).await;
        None
    }

    /// Delivers what earlier mirrors left, and says whether all of it arrived. Unless `asked`, it is silent about failures.
    pub async fn flush(&self, asked: bool) -> bool {
        let (spools, deleted) = self
            .root
            .as_deref()
            .map(Spool::leftovers)
            .unwrap_or_default();
        if deleted > 0 {
            note(&format!(
                "the spool was full, so its {deleted} oldest runs were deleted"
            ));
        }

        let Ok(Found { client, origin }) = &self.server else {
            return false;
        };

        let complain = |text: &str| {
            if asked {
                note(text)
            }
        };

        if spools.is_empty() {
            complain("nothing is waiting");
        }

        let mut whole = true;
        for mut spool in spools {
            let name = spool.manifest.new.name.clone();
            let url = std::cell::Cell::new(None);

            if let Some(meant) = spool
                .manifest
                .server
                .as_ref()
                .filter(|meant| Some(*meant) != origin.as_ref())
            {
                complain(&format!("“{name}” is kept for {meant}"));
                continue;
            }

            match (Courier {
                client,
                note: &complain,
                announce: &|made| url.set(Some(made.to_owned())),
            })
            .deliver(&mut spool)
            .await
            {
                Ok(Delivery::Done(run)) => note(&format!(
                    "delivered “{name}”: {}",
                    url.take().unwrap_or_else(|| client.page(&run))
                )),
                Ok(Delivery::Cancelled) => {}
                Err(error) => {
                    complain(&format!("“{name}” is kept: {error}"));
                    whole = false;
                    if error.status().is_none() {
                        break;
                    }
                }
            }
        }

        whole
    }
}
