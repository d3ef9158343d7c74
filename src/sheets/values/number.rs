//! Reads numbers as people write them, digit by digit, so that none is rounded.

use crate::protocol::data::DecimalMark;

const CURRENCIES: [&str; 14] = [
    "US$", "R$", "$", "€", "£", "¥", "₹", "₩", "EUR", "USD", "GBP", "CHF", "zł", "kr",
];
const MINUS: [char; 3] = ['-', '−', '–'];
/// What may stand between thousands, beside the point or the comma.
const GROUP_MARKS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];
/// The most digits of a whole number that an app's JavaScript is sure to keep.
const SAFE_DIGITS: usize = 15;

/// A number that was read from a cell.
#[derive(Debug, PartialEq)]
pub struct Number {
    pub json: String,
    /// The currency or the percent sign that it was written with.
    pub unit: Option<&'static str>,
    /// Whether it is more likely a code than an amount, as `007`, `+4420` and `12E3` are.
    pub is_code: bool,
}

/// Reads a number whose fraction follows `mark`. A percentage is read as a fraction of one.
pub fn parse(text: &str, mark: DecimalMark) -> Option<Number> {
    if text.contains(is_full_width) {
        let narrow = |c| match is_full_width(c) {
            true => char::from((c as u32 - 0xfee0) as u8),
            false => c,
        };
        return parse(&text.chars().map(narrow).collect::<String>(), mark);
    }

    let (is_negative, text) = split_sign(text);
    let (unit, text) = split_unit(text);
    let (is_negative, text) = match is_negative {
        true => (true, text),
        false => split_sign(text),
    };
    let has_plus = text.starts_with('+');
    let text = text.strip_prefix('+').unwrap_or(text);

    let (point, group) = match mark {
        DecimalMark::Point => ('.', ','),
        DecimalMark::Comma => (',', '.'),
    };
    let (mantissa, exponent) = match text.split_once(['e', 'E']) {
        Some((mantissa, exponent)) => (mantissa, Some(exponent)),
        None => (text, None),
    };
    let (whole, fraction) = match mantissa.split_once(point) {
        Some((whole, fraction)) if is_digits(fraction) => (whole, fraction),
        None if !mantissa.is_empty() => (mantissa, ""),
        _ => return None,
    };
    let whole = ungroup(whole, group)?;

    let is_bare_exponent = exponent.is_some_and(is_digits);
    let is_code = (whole.len() > 1 && whole.starts_with('0'))
        || (fraction.is_empty() && (has_plus || is_bare_exponent || whole.len() > SAFE_DIGITS));

    let mut json = plain(&whole, fraction, unit == Some("%"));
    if is_negative && json != "0" {
        json.insert(0, '-');
    }
    if let Some(exponent) = exponent {
        json = format!("{json}e{}", exponent.parse::<i16>().ok()?);
    }

    let is_finite = json.parse().is_ok_and(f64::is_finite);
    is_finite.then_some(Number {
        json,
        unit,
        is_code,
    })
}

/// Splits off a minus before or after the number, or an accountant's parentheses.
fn split_sign(text: &str) -> (bool, &str) {
    let unsigned = text
        .strip_prefix(MINUS)
        .or_else(|| text.strip_suffix('-'))
        .or_else(|| text.strip_prefix('(')?.strip_suffix(')'));
    (unsigned.is_some(), unsigned.unwrap_or(text))
}

fn split_unit(text: &str) -> (Option<&'static str>, &str) {
    let is_digit = |c: char| c.is_ascii_digit();
    if text.starts_with(is_digit) && text.ends_with(is_digit) {
        return (None, text);
    }

    if let Some(rest) = text.strip_suffix('%') {
        return (Some("%"), rest.trim());
    }
    for currency in CURRENCIES {
        if let Some(rest) = text.strip_prefix(currency).or(text.strip_suffix(currency)) {
            return (Some(currency), rest.trim());
        }
    }
    (None, text)
}

/// Returns the digits before the fraction. Groups have three digits, or two as in India.
fn ungroup(whole: &str, group: char) -> Option<String> {
    let Some(mark) = whole.chars().find(|c| !c.is_ascii_digit()) else {
        return Some(whole.to_owned());
    };
    let groups: Vec<_> = whole.split(mark).collect();
    let [first, middle @ .., last] = &groups[..] else {
        return None;
    };

    let all_have = |digits: usize| middle.iter().all(|group| group.len() == digits);
    let is_grouped = (mark == group || GROUP_MARKS.contains(&mark))
        && groups.iter().all(|group| is_digits(group))
        && first.len() <= 3
        && !first.starts_with('0')
        && last.len() == 3
        && (all_have(3) || (mark == ',' && all_have(2)));
    is_grouped.then(|| groups.concat())
}

/// Writes digits as JSON, with no needless zeros.
fn plain(whole: &str, fraction: &str, is_percent: bool) -> String {
    let digits = format!("00{whole}{fraction}");
    let (whole, fraction) = digits.split_at(whole.len() + if is_percent { 0 } else { 2 });

    match (
        whole.trim_start_matches('0'),
        fraction.trim_end_matches('0'),
    ) {
        ("", "") => "0".to_owned(),
        ("", fraction) => format!("0.{fraction}"),
        (whole, "") => whole.to_owned(),
        (whole, fraction) => format!("{whole}.{fraction}"),
    }
}

/// Returns whether a character is the East Asian form of an ASCII one.
fn is_full_width(c: char) -> bool {
    ('！'..='～').contains(&c)
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
