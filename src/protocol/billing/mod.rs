//! Prices, credits, receipts and quotes.

mod builder;
mod credits;
mod money;
mod price;
mod quote;
mod receipt;

pub use self::builder::{BUILT_IN_BUILDER, OutsideBuilder};
pub use self::credits::{Credits, EntryKind, LedgerEntry, MonthlyBudget, NewGrant};
pub use self::price::{BilledUsage, LongContext, Price};
pub use self::quote::{Decision, Quote, QuoteItem, QuoteKind, QuoteState};
pub use self::receipt::{Receipt, ReceiptLine, Spend, UsageRow};
