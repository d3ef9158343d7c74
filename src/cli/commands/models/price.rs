//! Parses the value of `--price`.

use crate::protocol::billing::Price;

/// Parses `IN,OUT[,CACHE_READ[,CACHE_WRITE]]`, each in dollars per million tokens.
pub fn parse_price(text: &str) -> Result<Box<Price>, &'static str> {
    let rates: Result<Vec<f64>, _> = text.split(',').map(|rate| rate.trim().parse()).collect();

    match rates.as_deref() {
        Ok([input, output, cache @ ..]) if cache.len() <= 2 => Ok(Box::new(Price {
            input: *input,
            output: *output,
            cache_read: cache.first().copied(),
            cache_write: cache.get(1).copied(),
            ..Price::default()
        })),
        _ => Err("must be two to four numbers with commas between, such as 3,15"),
    }
}
