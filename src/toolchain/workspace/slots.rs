//! Build slots, shared fairly between members.
//!
//! A free slot goes to the waiting member who holds the fewest. That alone would not help against builds that hang, since those free no
//! slot for minutes. So there is one spare slot, for a member who holds none while every other slot is taken by a slow job.

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::limits;
use crate::protocol::ids::UserId;

tokio::task_local! {
    /// The member whose run this task is working on.
    static MEMBER: UserId;
}

/// Counts every slot that `work` takes as this member's.
pub async fn on_behalf_of<T>(member: UserId, work: impl Future<Output = T>) -> T {
    MEMBER.scope(member, work).await
}

pub struct Slots {
    capacity: usize,
    jobs: Mutex<Jobs>,
    changed: Notify,
}

/// A job's place in the line and, once it is given one, its slot. Dropping it gives up either.
pub struct Slot<'a> {
    slots: &'a Slots,
    number: u64,
}

#[derive(Default)]
struct Jobs {
    /// In order of arrival.
    all: Vec<Job>,
    next_number: u64,
}

struct Job {
    number: u64,
    /// It is `None` for work that is no run's, such as `doctor`'s.
    member: Option<UserId>,
    /// When it was given its slot.
    started: Option<Instant>,
    /// How many slots its member has been given while it waited. This makes members take turns, however long one's line is.
    passed_by_own: usize,
}

impl Slots {
    pub fn new(capacity: usize) -> Self {
        Self {
            capacity,
            jobs: Mutex::default(),
            changed: Notify::new(),
        }
    }

    /// Waits for a slot.
    pub async fn take(&self) -> Slot<'_> {
        let slot = Slot {
            slots: self,
            number: self.jobs().add(MEMBER.try_with(UserId::clone).ok()),
        };
        loop {
            let changed = self.changed.notified();
            if self.jobs().try_start(slot.number, self.capacity) {
                // The next in line may fit too.
                self.changed.notify_waiters();
                return slot;
            }

            // Nothing announces that a job has become slow.
            let _ = tokio::time::timeout(limits::POLL, changed).await;
        }
    }

    fn jobs(&self) -> MutexGuard<'_, Jobs> {
        self.jobs.lock()
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        self.slots
            .jobs()
            .all
            .retain(|job| job.number != self.number);
        self.slots.changed.notify_waiters();
    }
}

impl Jobs {
    fn add(&mut self, member: Option<UserId>) -> u64 {
        self.next_number += 1;
        self.all.push(Job {
            number: self.next_number,
            member,
            started: None,
            passed_by_own: 0,
        });

        self.next_number
    }

    /// Starts the job if it is next in line and there is room for it.
    fn try_start(&mut self, number: u64, capacity: usize) -> bool {
        let running: Vec<_> = self
            .all
            .iter()
            .filter(|job| job.started.is_some())
            .collect();
        let held_by =
            |member: &Option<UserId>| running.iter().filter(|job| job.member == *member).count();

        let waiting = self.all.iter().filter(|job| job.started.is_none());
        let next = waiting.min_by_key(|job| (held_by(&job.member), job.passed_by_own));
        let Some(member) = next
            .filter(|job| job.number == number)
            .map(|job| job.member.clone())
        else {
            return false;
        };

        let all_slow = running
            .iter()
            .filter_map(|job| job.started)
            .all(|started| started.elapsed() >= limits::SLOW_BUILD);
        let gets_spare = running.len() == capacity && all_slow && held_by(&member) == 0;
        if running.len() >= capacity && !gets_spare {
            return false;
        }

        for job in self.all.iter_mut().filter(|job| job.member == member) {
            if job.number == number {
                job.started = Some(Instant::now());
            } else {
                job.passed_by_own += 1;
            }
        }

        true
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use futures_util::future::join_all;

    use super::*;

    const HANGING: u64 = 180;

    /// Runs jobs one after another, each for so many seconds, and gives the second at which the last one ended.
    async fn run(slots: &Slots, member: &UserId, seconds: &[u64]) -> u64 {
        let start = Instant::now();
        for &length in seconds {
            let _slot = on_behalf_of(member.clone(), slots.take()).await;
            tokio::time::sleep(Duration::from_secs(length)).await;
        }
        start.elapsed().as_secs()
    }

    #[tokio::test(start_paused = true)]
    async fn one_members_hanging_builds_hold_another_up_for_seconds_and_get_no_extra_slot() {
        for capacity in [1, 2] {
            let slots = Slots::new(capacity);
            let [hog, other] = [(); 2].map(|()| UserId::generate());
            let hanging = join_all((0..6).map(|_| run(&slots, &hog, &[HANGING])));

            let (hog_ends, other_end) =
                tokio::join!(biased; hanging, run(&slots, &other, &[1, 1, 1, 1]));
            assert_eq!(other_end, limits::SLOW_BUILD.as_secs() + 4);
            assert_eq!(
                hog_ends.into_iter().max(),
                Some(6 * HANGING / capacity as u64)
            );
        }
    }

    #[tokio::test(start_paused = true)]
    async fn members_take_turns_however_long_ones_line_is() {
        let slots = Slots::new(1);
        let [hog, other] = [(); 2].map(|()| UserId::generate());
        let line = join_all((0..20).map(|_| run(&slots, &hog, &[2])));

        let (hog_ends, other_end) = tokio::join!(biased; line, run(&slots, &other, &[2]));
        assert!(other_end <= 6, "{other_end}");
        assert_eq!(hog_ends.into_iter().max(), Some(42));
    }

    #[tokio::test(start_paused = true)]
    async fn a_job_that_stops_waiting_leaves_the_line() {
        let slots = Slots::new(1);
        let held = slots.take().await;
        assert!(
            tokio::time::timeout(limits::POLL, slots.take())
                .await
                .is_err()
        );

        drop(held);
        assert_eq!(run(&slots, &UserId::generate(), &[1]).await, 1);
    }
}
