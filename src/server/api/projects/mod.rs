//! Routes for projects, their files and their history.

pub mod drafts;
pub mod edits;
pub mod exports;
pub mod files;
pub mod imports;
pub mod manage;
pub mod shares;
pub mod versions;
