//! JSON values whose numbers keep the text that they were written with.
//!
//! `serde_json::Value` would round a number that fits neither 64 bits nor a double, and write `1e3`
//! as `1000.0`.

use std::cmp::Ordering;
use std::sync::LazyLock;

use regex::Regex;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

/// Matches a string, a bracket, or a run of anything else but white space.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""(?:[^"\\]|\\.)*"|[\[\]{}]|[^\s"\[\]{}]+"#).expect("it is a regular expression")
});

/// One JSON value, as compact text. It must be serialized straight to JSON: `json!` and `to_value`
/// round its numbers.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct ExactJson(Box<RawValue>);

impl ExactJson {
    /// Wraps text that was checked and compacted before it was stored.
    pub fn from_stored(text: Box<RawValue>) -> Self {
        Self(text)
    }

    /// Returns the value's JSON text.
    pub fn as_str(&self) -> &str {
        self.0.get()
    }

    pub fn is_null(&self) -> bool {
        self.as_str() == "null"
    }

    /// Parses the value, which may round its numbers.
    pub fn value(&self) -> Value {
        serde_json::from_str(self.as_str()).unwrap_or_default()
    }

    /// Counts how deep its lists and objects are nested.
    pub fn depth(&self) -> usize {
        if !self.as_str().starts_with(['[', '{']) {
            return 0;
        }

        let mut depth = 0;
        let mut deepest = 0;

        for token in TOKEN.find_iter(self.as_str()) {
            match token.as_str() {
                "[" | "{" => depth += 1,
                "]" | "}" => depth -= 1,
                _ => {}
            }
            deepest = deepest.max(depth);
        }

        deepest
    }

    /// Returns whether this is a number that would change if it were read as a double and printed
    /// again.
    pub fn is_long_number(&self) -> bool {
        self.as_f64().is_some_and(|double| {
            Decimal::parse(self.as_str()) != Decimal::parse(&format!("{double:e}"))
        })
    }

    /// Compares a stored number with the number of a filter. Returns `None` unless both are
    /// numbers.
    ///
    /// A long number in a filter is compared digit by digit. Any other is compared as a double, so
    /// that a program which has read a long number as a double still finds its document.
    pub fn compare_to_filter(&self, wanted: &Self) -> Option<Ordering> {
        let as_doubles = self.as_f64()?.partial_cmp(&wanted.as_f64()?)?;

        if wanted.is_long_number() {
            return Some(Decimal::parse(self.as_str()).compare(&Decimal::parse(wanted.as_str())));
        }
        Some(as_doubles)
    }

    /// Returns the nearest double, if this is a number.
    pub fn as_f64(&self) -> Option<f64> {
        self.as_str().parse().ok()
    }
}

/// Two values are equal if they are written the same.
impl PartialEq for ExactJson {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl From<Value> for ExactJson {
    fn from(value: Value) -> Self {
        Self(to_raw_value(&value).expect("a JSON value always serializes"))
    }
}

impl<'de> Deserialize<'de> for ExactJson {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let written = Box::<RawValue>::deserialize(deserializer)?;
        compact(written.get()).map(Self).map_err(D::Error::custom)
    }
}

/// Drops white space and needless escapes, so that a value fits one line of a stream and its size
/// is the same from any client.
fn compact(written: &str) -> serde_json::Result<Box<RawValue>> {
    // Raw text is checked only for its syntax. This also refuses a number beyond the range of a
    // double.
    serde_json::from_str::<Value>(written)?;

    let mut text = String::with_capacity(written.len());
    for token in TOKEN.find_iter(written).map(|token| token.as_str()) {
        if token.contains('\\') {
            text += &serde_json::to_string(&serde_json::from_str::<String>(token)?)?;
        } else {
            text += token;
        }
    }

    RawValue::from_string(text)
}

/// A number of any length, as `sign × 0.digits × 10^exponent`. Its digits neither start nor end
/// with a zero.
#[derive(Default, PartialEq)]
struct Decimal {
    sign: i8,
    exponent: i64,
    digits: String,
}

impl Decimal {
    /// Reads a valid JSON number.
    fn parse(number: &str) -> Self {
        let sign = if number.starts_with('-') { -1 } else { 1 };
        let unsigned = number.trim_start_matches('-');
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));

        let all_digits = format!("{whole}{fraction}");
        let digits = all_digits.trim_start_matches('0');
        if digits.is_empty() {
            return Self::default();
        }

        // Only a negative exponent can overflow, since a number that is too large was refused.
        let exponent: i64 = exponent.parse().unwrap_or(i64::MIN);
        let exponent = exponent.saturating_add(digits.len() as i64 - fraction.len() as i64);
        Self {
            sign,
            exponent,
            digits: digits.trim_end_matches('0').to_owned(),
        }
    }

    fn compare(&self, other: &Self) -> Ordering {
        let by_size = self
            .exponent
            .cmp(&other.exponent)
            .then_with(|| self.digits.cmp(&other.digits));
        self.sign.cmp(&other.sign).then(if self.sign < 0 {
            by_size.reverse()
        } else {
            by_size
        })
    }
}
