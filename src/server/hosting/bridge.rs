//! Puts the editor's bridge, `guest/bridge.ts`, into a preview's pages.

use axum::http::header;
use axum::response::{IntoResponse, Response};

use crate::config::Config;
use crate::protocol::text::to_json;

pub const PATH: &str = "__appkiln/bridge.js";
const SOURCE: &str = include_str!(concat!(env!("OUT_DIR"), "/guest/bridge.js"));

/// The bridge talks only to the origins that are written into it here.
pub fn script(config: &Config, base: &str) -> Response {
    let given = [to_json(&config.editor_origins()), to_json(&base)].join(", ");
    // It is compiled as a module, but must run before the page's own scripts, and so as a classic one.
    let script = format!(
        "((EDITOR_ORIGINS, BASE) => {{\n{}\n}})({given})\n",
        SOURCE.replace("export {};", "")
    );
    (
        [(header::CONTENT_TYPE, "text/javascript; charset=utf-8")],
        script,
    )
        .into_response()
}

/// Before the page's first script, but after its doctype, which has to come first.
pub fn inject(page: &[u8], base: &str) -> Vec<u8> {
    let lower = page.to_ascii_lowercase();
    let find = |from: usize, wanted: &[u8]| {
        Some(
            from + lower[from..]
                .windows(wanted.len())
                .position(|window| window == wanted)?,
        )
    };
    let first_script = find(0, b"<script").unwrap_or(page.len());
    let after = |tag: &[u8]| Some(find(find(0, tag).filter(|&at| at < first_script)?, b">")? + 1);
    let at = [&b"<head>"[..], b"<head ", b"<html", b"<!doctype"]
        .into_iter()
        .find_map(after)
        .unwrap_or(0);

    [
        &page[..at],
        format!("<script src=\"{base}/{PATH}\"></script>").as_bytes(),
        &page[at..],
    ]
    .concat()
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
