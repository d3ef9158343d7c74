//! Apps' data.

mod documents;
mod live;
mod owner;
mod runs;
mod site_rules;
