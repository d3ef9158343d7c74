//! Reads dates as people write them, and writes them as ISO 8601.

use std::sync::LazyLock;

use chrono::NaiveDate;
use regex::{Captures, Regex};

use crate::protocol::data::{DateOrder, parse_moment};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
/// A year of two digits below this is in the 2000s, and any other in the 1900s.
pub const CENTURY_PIVOT: i32 = 50;

/// Matches a weekday, the three parts of a date, a time and a zone.
static DATE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?xi-u) ^
        (?: (?:mon|tue|wed|thu|fri|sat|sun) [a-z]* \.? ,? \s+ )?
        (?<first> \d{1,4} | [a-z]{3,9} ) (?:st|nd|rd|th)? (?<mark> [-/.\s] ) \s?
        (?<second> \d{1,2} | [a-z]{3,9} ) (?:st|nd|rd|th)? [-/.,\s] \s?
        (?<third> \d{1,4} )
        (?:
            (?: T | ,? \s+ (?:at\s)? )
            (?<hour> \d{1,2} ) : (?<minute> \d\d ) (?<seconds> :\d\d (?:\.\d+)? )?
            (?: \s? (?<half> [ap] ) \.? m \.? )?
            \s? (?<zone> Z | UTC | GMT | [+-] \d\d (?: :? \d\d )? )?
        )? $";
    Regex::new(pattern).expect("it is a regular expression")
});

/// A date that was read from a cell.
#[derive(Debug, PartialEq)]
pub struct Date {
    pub iso: String,
    pub has_short_year: bool,
}

/// Reads a date. `order` matters only if both day and month are numbers that come before the year.
pub fn parse(text: &str, order: DateOrder) -> Option<Date> {
    if !(6..=60).contains(&text.len()) {
        return None;
    }
    if parse_moment(text).is_some() {
        return Some(Date {
            iso: text.to_owned(),
            has_short_year: false,
        });
    }

    let text = text.replace(['\u{a0}', '\u{202f}'], " ");
    let parts = DATE.captures(&text)?;
    let [first, second, third] = ["first", "second", "third"].map(|name| &parts[name]);
    let is_name = |part: &str| part.starts_with(char::is_alphabetic);

    let (year, month, day) = if is_name(first) {
        (third, first, second)
    } else if first.len() == 4 {
        (first, second, third)
    } else if is_name(second) || order == DateOrder::Dmy {
        (third, second, first)
    } else {
        (third, first, second)
    };

    // These are more likely a version, such as 1.2.10, or a code, such as 10 11 12.
    let has_short_year = year.len() == 2;
    let is_padded = month.len() == 2 && day.len() == 2;
    let is_doubtful = match &parts["mark"] {
        "/" => false,
        " " => true,
        _ => has_short_year && !is_padded,
    };
    if day.len() > 2 || (is_doubtful && !is_name(month)) {
        return None;
    }

    let day = NaiveDate::from_ymd_opt(full_year(year)?, month_number(month)?, day.parse().ok()?)?;
    let iso = format!("{day}{}", time(&parts)?);
    parse_moment(&iso).map(|_| Date {
        iso,
        has_short_year,
    })
}

fn full_year(digits: &str) -> Option<i32> {
    let year = digits.parse().ok()?;
    match digits.len() {
        4 => Some(year),
        2 if year < CENTURY_PIVOT => Some(2000 + year),
        2 => Some(1900 + year),
        _ => None,
    }
}

fn month_number(month: &str) -> Option<u32> {
    let name = month.to_ascii_lowercase();
    let named = (1..).zip(MONTHS).find(|(_, full)| full.starts_with(&name));
    named.map(|(number, _)| number).or(month.parse().ok())
}

/// Writes the time and the zone, or nothing if there is no time.
fn time(parts: &Captures) -> Option<String> {
    let part = |name| parts.name(name).map(|part| part.as_str().to_uppercase());
    let Some(hour) = part("hour") else {
        return Some(String::new());
    };

    let hour: u32 = hour.parse().ok()?;
    let hour = match part("half").as_deref() {
        None => hour,
        Some(_) if hour > 12 => return None,
        Some("A") => hour % 12,
        Some(_) => hour % 12 + 12,
    };

    let zone = match part("zone") {
        None => String::new(),
        Some(offset) if offset.starts_with(['+', '-']) => {
            let digits = format!("{}00", offset.replace(':', ""));
            format!("{}:{}", &digits[..3], &digits[3..5])
        }
        Some(_) => "Z".to_owned(),
    };

    let seconds = part("seconds").unwrap_or_else(|| ":00".to_owned());
    Some(format!("T{hour:02}:{}{seconds}{zone}", part("minute")?))
}
