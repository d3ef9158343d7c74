//! The programs in `guest/` that a supervisor loads and calls.

use std::marker::PhantomData;

/// A JavaScript module whose default export takes a `Job` and returns an `Answer`, both as JSON.
pub struct Program<Job, Answer> {
    pub(super) name: &'static str,
    pub(super) source: &'static str,
    signature: PhantomData<fn(Job) -> Answer>,
}

impl<Job, Answer> Program<Job, Answer> {
    /// Describes a program. A sandbox loads each `name` only once, so it must be unique.
    pub const fn new(name: &'static str, source: &'static str) -> Self {
        Self {
            name,
            source,
            signature: PhantomData,
        }
    }
}
