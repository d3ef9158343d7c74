//! A node's background housekeeping: watching free disk space, retention, and collecting unused
//! files.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use crate::config::{self, Config};
use crate::files::{Files, UpkeepError};
use crate::limits;
use crate::queue::Disk;
use crate::store::Store;
use crate::toolchain::evict_packages;

/// What the housekeeping tasks work on.
#[derive(Clone)]
pub struct Upkeep {
    pub config: Arc<Config>,
    pub store: Store,
    pub files: Files,
    pub disk: Arc<Disk>,
    /// The cache folder, which holds installed packages.
    pub cache: PathBuf,
}

impl Upkeep {
    /// Runs all the housekeeping tasks. Never returns.
    pub async fn run(&self) {
        tokio::join!(
            self.run_retention(),
            self.watch_disk(),
            self.collect_files()
        );
    }

    async fn run_retention(&self) {
        // Look four times within the shortest period that anything is kept.
        let retention = &self.config.retention;
        let mut interval = limits::RETENTION_INTERVAL;
        for days in [
            retention.event_days,
            retention.version_days,
            retention.cache_days,
            retention.audit_days,
        ] {
            if let Some(age) = days.0 {
                interval = interval.min(age / 4);
            }
        }

        loop {
            if let Err(error) = self.apply_retention().await {
                tracing::warn!(%error, "retention was put off");
            }
            tokio::time::sleep(interval.max(limits::POLL_INTERVAL)).await;
        }
    }

    async fn watch_disk(&self) {
        loop {
            tokio::time::sleep(limits::DISK_CHECK_INTERVAL).await;
            self.check_disk().await;
        }
    }

    async fn collect_files(&self) {
        if let Some(interval) = self.config.storage.collect_seconds.get() {
            self.files
                .run_garbage_collector(&self.store, config::seconds(interval))
                .await;
        }
    }

    /// Checks the free disk space. If it is low, caches are evicted first, and new runs are refused
    /// only if that is not enough.
    pub async fn check_disk(&self) {
        if self.disk.is_under_floor() {
            self.evict(Duration::ZERO, Disk::is_under_floor).await;
        }

        let is_low = self.disk.is_under_floor();
        let changed = self.disk.set_low(is_low);
        if changed && is_low {
            tracing::error!(
                "free disk is under `storage.min_free_mb`, so this node starts no new runs"
            );
        } else if changed {
            tracing::info!("there is free disk again");
        }
    }

    /// Deletes what is past its retention, and measures storage use that is not known yet.
    async fn apply_retention(&self) -> Result<(), UpkeepError> {
        self.store.apply_retention(&self.config.retention).await?;
        self.store.delete_old_deliveries().await?;
        self.store.delete_old_mail().await?;
        self.store.delete_old_guest_links().await?;
        self.store.delete_unreachable_data().await?;
        if let Some(age) = self.config.retention.audit_days.0 {
            self.store.delete_old_audit_entries(age).await?;
        }

        if let Some(age) = self.config.retention.cache_days.0 {
            self.evict(age, |_| true).await;
        }

        if self.config.storage.quota_mb.get().is_some() {
            for run in self.store.unmeasured_runs(None).await? {
                self.files.measure_run(&self.store, &run).await?;
            }
            for project in self.store.unmeasured_projects().await? {
                self.files.measure_project(&self.store, &project).await?;
            }
        }

        Ok(())
    }

    /// Evicts cached files and packages that have not been used for `age`. Packages are evicted
    /// only while `should_continue` returns true.
    async fn evict(&self, age: Duration, should_continue: fn(&Disk) -> bool) {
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

        // Packages that were used more recently than this may be mounted in a sandbox.
        let longest_run = config.limits.run_seconds.get().unwrap_or(24 * 3600);
        let in_use = config::seconds(longest_run.max(config.sandbox.idle_seconds));

        let evicting = tokio::task::spawn_blocking(move || {
            if let Some(blob_cache) = &files.blobs.cache {
                blob_cache.trim(u64::MAX, ago(age));
            }
            evict_packages(&cache, ago(age.max(in_use)), || should_continue(&disk))
        });
        if let Ok(Err(error)) = evicting.await {
            tracing::warn!(%error, "could not evict packages from the cache");
        }
    }
}
