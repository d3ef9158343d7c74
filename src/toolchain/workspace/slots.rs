//! Build slots, shared fairly between members.
//!
//! A free slot goes to the waiting member who holds the fewest. That alone would not help against
//! builds that hang, since those free no slot for minutes. So there is one spare slot, for a member
//! who holds none while every other slot is taken by a slow job.

use parking_lot::Mutex;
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

/// Limits how many builds and checks a worker runs at once.
pub struct Slots {
    capacity: usize,
    jobs: Mutex<Jobs>,
    changed: Notify,
}

/// A job's place in the queue and, once it is given one, its slot. Dropping it gives up either.
pub struct Slot<'a> {
    slots: &'a Slots,
    number: u64,
}

#[derive(Default)]
struct Jobs {
    /// The waiting and the running jobs, in order of arrival.
    all: Vec<Job>,
    next_number: u64,
}

struct Job {
    number: u64,
    /// Whom it is for. Work that belongs to no run has `None`.
    member: Option<UserId>,
    /// When it was given its slot, or `None` while it waits.
    started: Option<Instant>,
    /// How many slots its member has been given while it waited. This makes members take
    /// turns, however many jobs one of them has queued.
    times_overtaken: usize,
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
        let member = MEMBER.try_with(UserId::clone).ok();
        let slot = Slot {
            slots: self,
            number: self.jobs.lock().add(member),
        };

        loop {
            let changed = self.changed.notified();
            if self.jobs.lock().try_start(slot.number, self.capacity) {
                // The next in the queue may fit too.
                self.changed.notify_waiters();
                return slot;
            }

            // Nothing announces that a job has become slow.
            let _ = tokio::time::timeout(limits::POLL_INTERVAL, changed).await;
        }
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        self.slots
            .jobs
            .lock()
            .all
            .retain(|job| job.number != self.number);
        self.slots.changed.notify_waiters();
    }
}

impl Jobs {
    /// Queues a job, and returns its number.
    fn add(&mut self, member: Option<UserId>) -> u64 {
        self.next_number += 1;
        self.all.push(Job {
            number: self.next_number,
            member,
            started: None,
            times_overtaken: 0,
        });

        self.next_number
    }

    /// Starts the job if it is next in the queue and there is room, and returns whether it did.
    fn try_start(&mut self, number: u64, capacity: usize) -> bool {
        let Some(next) = self.next_to_start() else {
            return false;
        };
        if next.number != number || !self.has_room_for(next, capacity) {
            return false;
        }

        let member = next.member.clone();
        for job in self.all.iter_mut().filter(|job| job.member == member) {
            if job.number == number {
                job.started = Some(Instant::now());
            } else {
                job.times_overtaken += 1;
            }
        }
        true
    }

    fn next_to_start(&self) -> Option<&Job> {
        let waiting = self.all.iter().filter(|job| job.started.is_none());
        waiting.min_by_key(|job| (self.slots_held_by_member_of(job), job.times_overtaken))
    }

    /// Returns whether a slot is free, or the job may have the spare one.
    fn has_room_for(&self, job: &Job, capacity: usize) -> bool {
        let start_times: Vec<_> = self.all.iter().filter_map(|job| job.started).collect();
        if start_times.len() != capacity {
            return start_times.len() < capacity;
        }

        let is_slow = |started: &Instant| started.elapsed() >= limits::SLOW_BUILD;
        start_times.iter().all(is_slow) && self.slots_held_by_member_of(job) == 0
    }

    fn slots_held_by_member_of(&self, job: &Job) -> usize {
        let is_held = |other: &&Job| other.started.is_some() && other.member == job.member;
        self.all.iter().filter(is_held).count()
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use futures_util::future::join_all;

    use super::*;

    const HANGING_SECONDS: u64 = 180;

    /// Runs jobs of these lengths one after another, and returns the second at which the last ends.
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
            let hanging = join_all((0..6).map(|_| run(&slots, &hog, &[HANGING_SECONDS])));

            let (hog_ends, other_end) =
                tokio::join!(biased; hanging, run(&slots, &other, &[1, 1, 1, 1]));
            assert_eq!(other_end, limits::SLOW_BUILD.as_secs() + 4);
            assert_eq!(
                hog_ends.into_iter().max(),
                Some(6 * HANGING_SECONDS / capacity as u64)
            );
        }
    }

    #[tokio::test(start_paused = true)]
    async fn members_take_turns_however_long_ones_queue_is() {
        let slots = Slots::new(1);
        let [hog, other] = [(); 2].map(|()| UserId::generate());
        let queue = join_all((0..20).map(|_| run(&slots, &hog, &[2])));

        let (hog_ends, other_end) = tokio::join!(biased; queue, run(&slots, &other, &[2]));
        assert!(other_end <= 6, "{other_end}");
        assert_eq!(hog_ends.into_iter().max(), Some(42));
    }

    #[tokio::test(start_paused = true)]
    async fn a_job_that_stops_waiting_leaves_the_queue() {
        let slots = Slots::new(1);
        let held = slots.take().await;
        assert!(
            tokio::time::timeout(limits::POLL_INTERVAL, slots.take())
                .await
                .is_err()
        );

        drop(held);
        assert_eq!(run(&slots, &UserId::generate(), &[1]).await, 1);
    }
}
