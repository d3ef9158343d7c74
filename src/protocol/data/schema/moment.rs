//! Reads the values of `date` fields.

use std::sync::LazyLock;

use chrono::DateTime;
use regex::Regex;

/// Matches a day, then perhaps hours and minutes, seconds, and a zone.
static DATE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r"(?-u)^(\d{4}-\d\d-\d\d)(?:T(\d\d:\d\d)(:[0-5]\d(?:\.\d+)?)?(Z|[+-]\d\d:\d\d)?)?$";
    Regex::new(pattern).expect("it is a regular expression")
});

/// Returns the moment that an ISO 8601 date names, in Unix milliseconds. A day alone is its
/// midnight, and a time with no zone counts as UTC.
///
/// The index of documents stores the result, so it must never change for any text.
pub fn parse_moment(text: &str) -> Option<i64> {
    let parts = DATE.captures(text)?;
    let part = |index, default| parts.get(index).map_or(default, |part| part.as_str());

    let complete = [
        &parts[1],
        "T",
        part(2, "00:00"),
        part(3, ":00"),
        part(4, "Z"),
    ]
    .concat();
    let moment = DateTime::parse_from_rfc3339(&complete).ok()?;
    Some(moment.timestamp_millis())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_moment_gives_the_same_one() {
        for text in [
            "2027-01-31",
            "2027-01-31T00:00",
            "2027-01-31T00:00Z",
            "2027-01-31T00:00:00.000Z",
            "2027-01-31T01:30:00+01:30",
            "2027-01-30T19:00-05:00",
        ] {
            assert_eq!(parse_moment(text), Some(1_801_353_600_000), "{text}");
        }

        for text in [
            "",
            "2027",
            "2027-02-30",
            "2027-1-31",
            "31/01/2027",
            "2027-01-31T25:00",
        ] {
            assert_eq!(parse_moment(text), None, "{text}");
        }
    }
}
