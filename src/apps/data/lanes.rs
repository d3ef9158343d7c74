//! Shares the database among apps, so that a busy one slows only itself.
//!
//! Each data set has a lane, in which its requests wait for each other. It can hold only some of
//! the store's connections and of the commit queue, and all lanes together leave a connection for
//! the rest of the server.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::error::DataError;
use crate::limits;
use crate::protocol::data::DataSet;
use crate::protocol::ids::ChannelId;
use crate::store::StoreError;

/// How many documents one data set may have in the commit queue. A larger write goes alone.
const QUEUED_DOCUMENTS: usize = 64;

/// The lanes of the data sets that are in use.
pub struct Lanes {
    lanes: Mutex<HashMap<ChannelId, Weak<Lane>>>,
    all_queries: Arc<Semaphore>,
    queries_per_lane: usize,
}

struct Lane {
    queries: Arc<Semaphore>,
    /// Strangers get only one of `queries`, so that a flood of them stops no member.
    stranger_queries: Arc<Semaphore>,
    /// The streams that may use the database at once.
    streams: Arc<Semaphore>,
    queued_documents: Arc<Semaphore>,
}

/// Something's turn in a lane, which lasts until this is dropped.
pub struct Turn {
    _lane: Arc<Lane>,
    _permits: Vec<OwnedSemaphorePermit>,
}

impl Lanes {
    /// Makes the lanes for a store that can run `connections` queries at once.
    pub fn new(connections: usize) -> Self {
        Self {
            lanes: Mutex::default(),
            all_queries: Arc::new(Semaphore::new(connections - 1)),
            queries_per_lane: connections / 2,
        }
    }

    /// Runs a query that can take long, when its turn has come.
    ///
    /// It is a task of its own, since the database goes on with a query whose client has left. The
    /// turn must last as long as that does.
    pub async fn query<T: Send + 'static>(
        &self,
        set: &DataSet,
        is_trusted: bool,
        query: impl Future<Output = Result<T, StoreError>> + Send + 'static,
    ) -> Result<T, DataError> {
        let lane = self.lane(set);
        let mut needs = vec![(lane.queries.clone(), 1), (self.all_queries.clone(), 1)];
        if !is_trusted {
            needs.insert(0, (lane.stranger_queries.clone(), 1));
        }
        let turn = wait_for(lane, needs).await?;

        let task = tokio::spawn(async move {
            let _turn = turn;
            query.await
        });
        Ok(task.await.map_err(StoreError::interrupted)??)
    }

    /// Waits for the turn of a commit that writes this many documents.
    pub async fn write_turn(&self, set: &DataSet, documents: usize) -> Result<Turn, DataError> {
        let lane = self.lane(set);
        let count = documents.clamp(1, QUEUED_DOCUMENTS) as u32;
        let needs = vec![(lane.queued_documents.clone(), count)];
        wait_for(lane, needs).await
    }

    /// Waits for a stream's turn to check its visitor's rights, or to read a document.
    pub async fn stream_turn(&self, set: &DataSet) -> Result<Turn, DataError> {
        let lane = self.lane(set);
        let needs = vec![(lane.streams.clone(), 1)];
        wait_for(lane, needs).await
    }

    fn lane(&self, set: &DataSet) -> Arc<Lane> {
        let channel = set.channel();
        let mut lanes = self.lanes.lock();
        if let Some(lane) = lanes.get(&channel).and_then(Weak::upgrade) {
            return lane;
        }

        let permits = |count| Arc::new(Semaphore::new(count));
        let lane = Arc::new(Lane {
            queries: permits(self.queries_per_lane),
            stranger_queries: permits(1),
            streams: permits(self.queries_per_lane),
            queued_documents: permits(QUEUED_DOCUMENTS),
        });
        lanes.retain(|_, lane| lane.strong_count() > 0);
        lanes.insert(channel, Arc::downgrade(&lane));
        lane
    }
}

/// Takes some permits of each semaphore, in order. Gives up if that takes too long.
async fn wait_for(lane: Arc<Lane>, needs: Vec<(Arc<Semaphore>, u32)>) -> Result<Turn, DataError> {
    let acquire = async {
        let mut permits = Vec::new();
        for (semaphore, count) in needs {
            permits.extend(semaphore.acquire_many_owned(count).await);
        }
        permits
    };

    match tokio::time::timeout(limits::LANE_WAIT, acquire).await {
        Ok(permits) => Ok(Turn {
            _lane: lane,
            _permits: permits,
        }),
        Err(_) => Err(DataError::Busy),
    }
}

#[cfg(test)]
mod tests {
    use std::future::pending;

    use futures_util::poll;

    use super::*;
    use crate::protocol::ids::ProjectId;

    #[tokio::test(start_paused = true)]
    async fn an_app_whose_queries_never_end_holds_up_only_itself() {
        let lanes = Lanes::new(4);
        let [busy, other] = DataSet::both(&ProjectId::generate());
        let quick = async |set, is_trusted| lanes.query(set, is_trusted, async { Ok(()) }).await;

        let mut stuck = Vec::new();
        for is_trusted in [false, true] {
            assert!(quick(&busy, true).await.is_ok());
            for _ in 0..50 {
                let mut query = Box::pin(lanes.query::<()>(&busy, is_trusted, pending()));
                assert!(poll!(&mut query).is_pending());
                stuck.push(query);
                tokio::task::yield_now().await;
            }
        }

        assert!(quick(&other, false).await.is_ok());
        assert!(matches!(quick(&busy, true).await, Err(DataError::Busy)));
    }
}
