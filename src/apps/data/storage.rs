//! The place where data sets are kept.

use tokio::sync::Semaphore;

use crate::config;
use crate::events::Events;
use crate::store::Store;

/// How many queries by strangers may run at once. A search can take long, and theirs must not hold
/// all of a store's few connections.
pub const STRANGER_QUERIES: usize = 2;

/// A database that keeps data sets: the server's own, or a browser check's throwaway one.
pub trait DataStorage: Send + Sync {
    /// Returns the store that documents are read from.
    fn store(&self) -> &Store;

    /// Returns the event log of that store, through which documents are written and followed.
    fn events(&self) -> &Events;

    /// Returns the limits on a data set's size.
    fn limits(&self) -> &config::Data;

    /// Returns this storage's [`STRANGER_QUERIES`] permits.
    fn stranger_queries(&self) -> &Semaphore;
}
