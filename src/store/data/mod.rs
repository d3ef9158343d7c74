//! Apps' data: documents, their index and their files, and the rules that a data set remembers.

pub mod documents;
pub mod files;
mod index;
mod lists;
mod purge;
pub mod rules;
pub mod selection;
mod summaries;
#[cfg(test)]
mod tests;
pub mod writes;
