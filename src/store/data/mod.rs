//! Apps' data: documents, their index, and the rules that a site remembers.

mod documents;
mod index;
mod search;
pub mod site_rules;
pub mod writes;
