//! Prices, credits, receipts and quotes.

mod money;
mod price;

pub use self::money::{
    BUILT_IN, Credits, Decision, EntryKind, LedgerEntry, MonthlyBudget, NewGrant, OutsideBuilder,
    Quote, QuoteItem, QuoteKind, QuoteState, Receipt, ReceiptLine, Spend, UsageRow,
};
pub use self::price::{Billed, Price};
