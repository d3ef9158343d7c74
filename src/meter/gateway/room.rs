//! Bounds the memory that one run's requests take here. They are read whole before any hold, and some are free.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::limits;
use crate::llm::Refusal;
use crate::protocol::ids::ChannelId;

const ROOM: usize = 2 * limits::METERED_BYTES;

#[derive(Default)]
pub struct Rooms(Mutex<HashMap<ChannelId, Weak<Semaphore>>>);

impl Rooms {
    /// Waits until the run has room for a body of so many bytes.
    pub async fn enter(
        &self,
        channel: &ChannelId,
        bytes: usize,
    ) -> Result<OwnedSemaphorePermit, Refusal> {
        let room = {
            let mut rooms = self.0.lock();
            rooms
                .get(channel)
                .and_then(Weak::upgrade)
                .unwrap_or_else(|| {
                    let room = Arc::new(Semaphore::new(ROOM));
                    rooms.retain(|_, room| room.strong_count() > 0);
                    rooms.insert(channel.clone(), Arc::downgrade(&room));
                    room
                })
        };

        let entered = tokio::time::timeout(
            limits::HOLD_WAIT,
            room.acquire_many_owned(share(bytes) as u32),
        )
        .await;
        entered
            .ok()
            .and_then(Result::ok)
            .ok_or_else(|| Refusal::Unavailable("the run has too many calls under way".into()))
    }
}

/// For a body whose length was not known before.
pub fn shrink(room: &mut OwnedSemaphorePermit, bytes: usize) {
    room.split(room.num_permits().saturating_sub(share(bytes)));
}

fn share(bytes: usize) -> usize {
    bytes.clamp(ROOM / limits::METERED_CALLS, limits::METERED_BYTES)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_run_has_room_for_two_large_requests_or_many_small_ones_and_takes_none_of_anothers() {
        let rooms = Rooms::default();
        let [run, other] = ["a", "b"].map(|id| id.parse().unwrap());
        let mut inside = vec![
            rooms.enter(&run, usize::MAX).await.unwrap(),
            rooms.enter(&run, usize::MAX).await.unwrap(),
        ];
        assert!(rooms.enter(&run, 1).await.is_err() && rooms.enter(&other, 1).await.is_ok());

        inside.iter_mut().for_each(|room| shrink(room, 1));
        while let Ok(room) = rooms.enter(&run, 1).await {
            inside.push(room);
        }
        assert_eq!(inside.len(), limits::METERED_CALLS);
    }
}
