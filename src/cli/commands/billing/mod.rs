//! The commands about money: balances and spending.

pub mod credits;
pub mod usage;
