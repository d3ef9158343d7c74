//! The readable text of a page. The parser streams, so no depth of nesting can overflow a stack.

use lol_html::html_content::ContentType;
use lol_html::{RewriteStrSettings, doc_comments, doctype, element, rewrite_str, text};
use url::Url;

const UNSEEN: [&str; 7] = [
    "nav", "script", "style", "svg", "template", "noscript", "iframe",
];
const BLOCKS: &str =
    "title p div br tr pre section article header footer main table dt dd blockquote h4 h5 h6";

/// Each link follows its text as a whole URL, since only such a URL can be read next. `address` is the page's own.
pub fn text(html: &str, address: &Url) -> String {
    let flatten = element!("*", |element| {
        let name = element.tag_name();
        let lead = match name.as_str() {
            name if UNSEEN.contains(&name) => {
                element.remove();
                return Ok(());
            }
            "h1" | "h2" | "h3" => "\n# ",
            "li" => "\n- ",
            "td" | "th" => " | ",
            name if BLOCKS.split(' ').any(|block| block == name) => "\n",
            _ => "",
        };
        element.before(lead, ContentType::Text);
        if let Some(link) = element
            .get_attribute("href")
            .filter(|link| name == "a" && !link.starts_with('#'))
        {
            let whole = address.join(&html_escape::decode_html_entities(&link));
            element.after(
                &format!(" ({})", whole.map_or(link, String::from)),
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
    let text = html_escape::decode_html_entities(&flat);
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
