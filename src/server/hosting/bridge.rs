//! Puts the editor's bridge, `guest/bridge.ts`, into a preview's pages.

use axum::http::header;
use axum::response::{IntoResponse, Response};

use crate::config::Config;
use crate::protocol::text::to_json;

/// The bridge's path within a preview.
pub const PATH: &str = "__appkiln/bridge.js";
const SOURCE: &str = include_str!(concat!(env!("OUT_DIR"), "/guest/bridge.js"));
/// The tags that the bridge can follow, the best first.
const OPENING_TAGS: [&[u8]; 4] = [b"<head>", b"<head ", b"<html", b"<!doctype"];

/// Answers with the bridge's script. It talks only to the origins that are written into it here.
pub fn script(config: &Config, base: &str) -> Response {
    let origins = to_json(&config.editor_origins());
    let base = to_json(&base);

    // It is compiled as a module, but only a classic script runs before the page's own.
    let source = SOURCE.replace("export {};", "");
    let script = format!("((EDITOR_ORIGINS, BASE) => {{\n{source}\n}})({origins}, {base})\n");

    let content_type = [(header::CONTENT_TYPE, "text/javascript; charset=utf-8")];
    (content_type, script).into_response()
}

/// Adds the bridge to a page: before its first script, but after the doctype, which must be first.
pub fn inject(page: &[u8], base: &str) -> Vec<u8> {
    let position = insertion_point(&page.to_ascii_lowercase());
    let tag = format!("<script src=\"{base}/{PATH}\"></script>");
    [&page[..position], tag.as_bytes(), &page[position..]].concat()
}

fn insertion_point(lowercase_page: &[u8]) -> usize {
    let first_script = find(lowercase_page, b"<script").unwrap_or(lowercase_page.len());

    for tag in OPENING_TAGS {
        if let Some(start) = find(&lowercase_page[..first_script], tag)
            && let Some(length) = find(&lowercase_page[start..], b">")
        {
            return start + length + 1;
        }
    }
    0
}

fn find(haystack: &[u8], needle: &[u8]) -> Option<usize> {
    haystack
        .windows(needle.len())
        .position(|window| window == needle)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bridge_comes_after_the_doctype_and_before_any_script() {
        for page in [
            "<!doctype html><HTML><HEAD>|<script>",
            "<!DOCTYPE html>|<header>é</header>",
            "|<script>'<head>'</script>",
            "<html lang=en>|<p>",
        ] {
            let injected = String::from_utf8(inject(page.replace('|', "").as_bytes(), "")).unwrap();
            assert_eq!(
                injected,
                page.replace('|', "<script src=\"/__appkiln/bridge.js\"></script>")
            );
        }
    }
}
