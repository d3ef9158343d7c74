//! Money: holds before calls, the ledger, and reports of spending.

pub mod holds;
pub mod ledger;
mod spending;
pub mod unpriced;
