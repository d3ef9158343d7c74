//! Converts and prints amounts of money.

use std::fmt;

use crate::protocol::ids::Micros;

impl Micros {
    /// Converts US dollars, to the nearest millionth.
    pub fn from_usd(usd: f64) -> Self {
        Self((usd * 1e6).round() as i64)
    }

    /// Converts an amount that a person typed. Returns `None` beyond a billion dollars, positive or
    /// negative.
    pub fn checked_from_usd(usd: f64) -> Option<Self> {
        (usd.abs() <= 1e9).then(|| Self::from_usd(usd))
    }

    /// Formats the amount in dollars with six decimals and no currency sign.
    pub fn to_decimal(self) -> String {
        let sign = if self.0 < 0 { "-" } else { "" };
        let size = self.0.unsigned_abs();
        format!("{sign}{}.{:06}", size / 1_000_000, size % 1_000_000)
    }
}

impl fmt::Display for Micros {
    /// Writes dollars and cents, and further decimals where they are not zero.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.0 < 0 { "-" } else { "" };
        let digits = Self(self.0.saturating_abs()).to_decimal();
        let end = digits.trim_end_matches('0').len().max(digits.len() - 4);
        write!(f, "{sign}${}", &digits[..end])
    }
}
