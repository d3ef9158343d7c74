//! Deletes foreign channels that have been quiet for too long. Their deadlines are in the store, so a restart changes none.

use std::time::Duration;

use super::Events;

impl Events {
    pub async fn expire(&self) {
        loop {
            match self.store.expire_channel().await {
                Ok(Some(channel)) => self.watchers.doubt(&channel),
                Ok(None) => return,
                Err(error) => return tracing::warn!(%error, "could not delete expired channels"),
            }
        }
    }

    /// Never returns.
    pub async fn keep_expiring(&self, pause: Duration) {
        loop {
            tokio::time::sleep(pause).await;
            self.expire().await;
        }
    }
}
