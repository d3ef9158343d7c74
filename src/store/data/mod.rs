//! Apps' data: documents, their index, and the rules that a site remembers.

pub mod documents;
pub mod index;
pub mod site_rules;
