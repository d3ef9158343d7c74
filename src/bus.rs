//! Wake-up hints. A hint may be lost, and none leaves the process, so whoever waits for one also polls.

use std::sync::Arc;

use tokio::sync::Notify;

#[derive(Clone, Default)]
pub struct Bus {
    work: Arc<Notify>,
}

impl Bus {
    pub fn announce_work(&self) {
        self.work.notify_one();
    }

    /// Returns at once if work was announced since the last call.
    pub async fn work_announced(&self) {
        self.work.notified().await;
    }
}
