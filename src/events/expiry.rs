//! Deletes foreign channels that have been quiet for too long.
//!
//! Their deadlines are in the store, so a restart changes none of them.

use std::time::Duration;

use super::Events;

impl Events {
    /// Deletes every channel that has expired, and wakes its readers.
    pub async fn delete_expired(&self) {
        loop {
            match self.store.expire_channel().await {
                Ok(Some(channel)) => self.watchers.invalidate(&channel),
                Ok(None) => return,
                Err(error) => {
                    tracing::warn!(%error, "could not delete expired channels");
                    return;
                }
            }
        }
    }

    /// Deletes expired channels after every `pause`. It never returns.
    pub async fn keep_expiring(&self, pause: Duration) {
        loop {
            tokio::time::sleep(pause).await;
            self.delete_expired().await;
        }
    }
}
