//! Money: holds, the ledger, and reports of spending.

pub mod holds;
pub mod ledger;
pub mod spending;
pub mod unpriced;
