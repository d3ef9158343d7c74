//! An app's data: collections of JSON documents, their files, and their live changes.

mod changes;
mod collection;
mod copy;
mod error;
mod files;
mod imports;
mod lanes;
mod misfits;
mod seeds;
mod storage;
mod throwaway;
mod writes;

pub use self::collection::OpenCollection;
pub use self::copy::{copy_documents, withdraw_copy};
pub use self::error::DataError;
pub use self::files::StoredFile;
pub use self::misfits::FieldProfile;
pub use self::seeds::SeedFault;
pub use self::storage::DataStorage;
pub use self::throwaway::{ThrowawayData, ThrowawayDataSets, ThrowawayError};
