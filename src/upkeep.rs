//! A node's housekeeping: the floor of free disk, and retention.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use crate::config::{self, Config};
use crate::files::{Files, UpkeepError};
use crate::limits;
use crate::queue::Disk;
use crate::store::Store;
use crate::toolchain::evict_packages;

#[derive(Clone)]
pub struct Upkeep {
    pub config: Arc<Config>,
    pub store: Store,
    pub files: Files,
    pub disk: Arc<Disk>,
    pub cache: PathBuf,
}

impl Upkeep {
    /// Never returns.
    pub async fn run(&self) {
        let retention = &self.config.retention;
        let ages = [
            retention.event_days.0,
            retention.version_days.0,
            retention.cache_days.0,
        ]
        .into_iter()
        .flatten();
        let pause = ages
            .map(|age| age / 4)
            .fold(limits::RETENTION_PAUSE, Duration::min)
            .max(limits::POLL);
        let retain = async {
            loop {
                if let Err(error) = self.retain().await {
                    tracing::warn!(%error, "retention was put off");
                }
                tokio::time::sleep(pause).await;
            }
        };

        let watch = async {
            loop {
                tokio::time::sleep(limits::DISK_PAUSE).await;
                self.mind_disk().await;
            }
        };

        let collect = async {
            if let Some(pause) = self.config.storage.collect_seconds.get() {
                self.files
                    .keep_collecting(&self.store, config::seconds(pause))
                    .await;
            }
        };
        tokio::join!(retain, watch, collect);
    }

    /// Under the floor, caches go first, and only then are runs refused.
    pub async fn mind_disk(&self) {
        if self.disk.is_under_floor() {
            self.evict(Duration::ZERO, Disk::is_under_floor).await;
        }

        let low = self.disk.is_under_floor();
        match (self.disk.set_low(low), low) {
            (true, true) => {
                tracing::error!(
                    "free disk is under `storage.min_free_mb`, so this node starts no new runs"
                )
            }
            (true, false) => tracing::info!("there is free disk again"),
            (false, _) => {}
        }
    }

    async fn retain(&self) -> Result<(), UpkeepError> {
        self.store.retain(&self.config.retention).await?;
        self.store.forget_old_deliveries().await?;

        if let Some(age) = self.config.retention.cache_days.0 {
            self.evict(age, |_| true).await;
        }

        if self.config.storage.quota_mb.get().is_some() {
            for run in self.store.unmeasured_runs(None).await? {
                self.files.measure_run(&self.store, &run).await?;
            }
            for project in self.store.unmeasured_projects().await? {
                self.files.measure(&self.store, &project).await?;
            }
        }

        Ok(())
    }

    /// What has not been used for `age`, for as long as `wanted` says so.
    async fn evict(&self, age: Duration, wanted: fn(&Disk) -> bool) {
        let Self {
            config,
            files,
            disk,
            cache,
            ..
        } = self.clone();

        let ago = |age| {
            SystemTime::now()
                .checked_sub(age)
                .unwrap_or(SystemTime::UNIX_EPOCH)
        };

        // Packages that were used more lately than this may be mounted in a sandbox.
        let in_use = config::seconds(
            config
                .limits
                .run_seconds
                .get()
                .unwrap_or(24 * 3600)
                .max(config.sandbox.idle_seconds),
        );

        let evicting = tokio::task::spawn_blocking(move || {
            files
                .blobs
                .cache
                .iter()
                .for_each(|copies| _ = copies.trim(u64::MAX, ago(age)));
            evict_packages(&cache, ago(age.max(in_use)), || wanted(&disk))
        });
        if let Ok(Err(error)) = evicting.await {
            tracing::warn!(%error, "could not evict packages from the cache");
        }
    }
}
