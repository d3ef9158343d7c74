//! An app's data: collections of JSON documents, and their live changes.

mod collection;
mod error;
mod storage;
mod throwaway;

pub use self::collection::{OpenCollection, Requester, UpdateMode};
pub use self::error::DataError;
pub use self::storage::{DataStorage, STRANGER_QUERIES};
pub use self::throwaway::{ThrowawayData, ThrowawayDataSets, ThrowawayError};
