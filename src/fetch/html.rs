//! Extracts the readable text of a page. The parser streams, so no depth of nesting can overflow a
//! stack.

use lol_html::html_content::ContentType;
use lol_html::{RewriteStrSettings, doc_comments, doctype, element, rewrite_str, text};
use url::Url;

const SKIPPED_TAGS: [&str; 7] = [
    "nav", "script", "style", "svg", "template", "noscript", "iframe",
];
const BLOCK_TAGS: &str =
    "title p div br tr pre section article header footer main table dt dd blockquote h4 h5 h6";

/// Converts the page at `page_url` to plain text. Each link's text is followed by its absolute URL,
/// because only such a URL can be fetched next.
pub fn to_text(html: &str, page_url: &Url) -> String {
    let flatten = element!("*", |element| {
        let name = element.tag_name();
        let prefix = match name.as_str() {
            name if SKIPPED_TAGS.contains(&name) => {
                element.remove();
                return Ok(());
            }
            "h1" | "h2" | "h3" => "\n# ",
            "li" => "\n- ",
            "td" | "th" => " | ",
            name if BLOCK_TAGS.split(' ').any(|block| block == name) => "\n",
            _ => "",
        };
        element.before(prefix, ContentType::Text);

        if name == "a"
            && let Some(link) = element.get_attribute("href")
            && !link.starts_with('#')
        {
            let absolute = page_url.join(&html_escape::decode_html_entities(&link));
            element.after(
                &format!(" ({})", absolute.map_or(link, String::from)),
                ContentType::Text,
            );
        }
        element.remove_and_keep_content();
        Ok(())
    });

    let settings = RewriteStrSettings::new()
        .with_strict(false)
        .append_element_content_handler(flatten)
        // Code keeps its indentation, as spaces that are not collapsed below.
        .append_element_content_handler(text!("pre", |chunk| {
            chunk.set_str(chunk.as_str().replace(' ', "\u{a0}"));
            Ok(())
        }))
        .append_document_content_handler(doc_comments!(|comment| {
            comment.remove();
            Ok(())
        }))
        .append_document_content_handler(doctype!(|doctype| {
            doctype.remove();
            Ok(())
        }));

    let flat = rewrite_str(html, settings).unwrap_or_default();
    collapse_whitespace(&html_escape::decode_html_entities(&flat))
}

/// Collapses runs of white space and drops empty lines. Non-breaking spaces survive as plain ones.
fn collapse_whitespace(text: &str) -> String {
    let lines = text.lines().map(|line| {
        line.split_ascii_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
            .replace('\u{a0}', " ")
    });

    lines
        .filter(|line| !line.is_empty())
        .collect::<Vec<_>>()
        .join("\n")
}
