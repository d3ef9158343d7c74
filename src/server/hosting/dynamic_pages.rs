//! Serves the routes of a Next.js app that have parameters, such as `/orders/[id]`.
//!
//! The build saves one page for such a route, with a placeholder for each parameter, in its path
//! and in its text. `guest/next/routes.ts` writes them.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::files::Tree;

const PREFIX: &str = "appkiln";
/// A longer segment is no id, and would be repeated all over the page.
const MAX_VALUE_BYTES: usize = 256;

/// A value is percent-encoded, as Next.js does it. That also keeps it from being read as HTML or as
/// script.
const ENCODED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');

/// The page that stands for a path, and the values to put into it.
pub struct DynamicPage {
    /// The page's file in the site.
    pub file: String,
    /// Each placeholder, with its value.
    pub values: Vec<(String, String)>,
}

impl DynamicPage {
    /// Finds the page for a decoded path. As in Next.js, an earlier fixed segment wins.
    pub fn find(site: &Tree, path: &str) -> Option<Self> {
        let segments: Vec<_> = path.split('/').collect();

        site.iter()
            .filter(|(file, _)| file.as_str().contains(PREFIX))
            .filter_map(|(file, _)| Self::from_file(file.as_str(), &segments))
            .min_by_key(|page| Vec::from_iter(page.file.split('/').map(is_placeholder)))
    }

    fn from_file(file: &str, segments: &[&str]) -> Option<Self> {
        let route = file.strip_suffix(".html")?;
        let names: Vec<_> = route.trim_end_matches("/index").split('/').collect();
        if names.len() != segments.len() {
            return None;
        }

        let mut values = Vec::new();
        for (name, segment) in names.into_iter().zip(segments) {
            if is_placeholder(name) && segment.len() <= MAX_VALUE_BYTES {
                let value = utf8_percent_encode(segment, ENCODED).to_string();
                values.push((name.to_owned(), value));
            } else if name != *segment {
                return None;
            }
        }

        let file = file.to_owned();
        (!values.is_empty()).then_some(Self { file, values })
    }
}

/// Puts the values into a page. It takes one pass, since a value may look like a placeholder, and
/// a request could otherwise make a page grow many times over.
pub fn fill_placeholders(text: &str, values: &[(String, String)]) -> String {
    let mut filled = String::new();
    let mut rest = text;

    while let Some(start) = rest.find(PREFIX) {
        filled.push_str(&rest[..start]);
        rest = &rest[start..];

        let (found, replacement) = values
            .iter()
            .find(|(placeholder, _)| rest.starts_with(placeholder))
            .map_or((PREFIX, PREFIX), |(placeholder, value)| {
                (placeholder, value)
            });
        filled.push_str(replacement);
        rest = &rest[found.len()..];
    }

    filled + rest
}

/// Returns whether a segment of a file's path has the form `appkiln<index>param`.
fn is_placeholder(segment: &str) -> bool {
    segment
        .trim_end_matches(".html")
        .strip_prefix(PREFIX)
        .and_then(|rest| rest.strip_suffix("param"))
        .is_some_and(|index| index.parse::<u8>().is_ok())
}
