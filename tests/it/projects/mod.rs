//! Projects, their files and their history.

mod drafts;
mod edits;
mod exports;
mod imports;
mod kept_work;
mod manage;
mod secret_files;
mod sharing;
mod versions;
