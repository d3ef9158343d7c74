//! Repairs a file's text where the fault is certain: wrappers around it, and outdated directives.

use super::entities;
use crate::protocol::projects::ProjectPath;
use crate::protocol::runs::{Problem, Severity};

/// One repair, and what the user and the model are told when it is made.
struct Rule {
    /// Returns the repaired text, or `None` if the file does not have this fault.
    apply: fn(&ProjectPath, &str) -> Option<String>,
    code: &'static str,
    fault: &'static str,
    remedy: &'static str,
}

/// The rules for any project, from the outermost wrapper inwards.
const WRAPPER_RULES: &[Rule] = &[
    Rule {
        apply: strip_stray_tags,
        code: "stray_wrapper",
        fault: "The file came with a stray wrapper tag.",
        remedy: "It was removed.",
    },
    Rule {
        apply: strip_cdata,
        code: "cdata_wrapper",
        fault: "The file came wrapped in CDATA.",
        remedy: "The wrapper was removed.",
    },
    Rule {
        apply: strip_fence,
        code: "code_fence",
        fault: "The file came wrapped in a Markdown fence.",
        remedy: "The fence was removed.",
    },
    Rule {
        apply: entities::decode_if_encoded,
        code: "encoded_entities",
        fault: "The file's code came with HTML entities in place of < and >.",
        remedy: "They were decoded.",
    },
];

/// The rules that hold only for the toolchain of our own templates.
const TEMPLATE_RULES: &[Rule] = &[Rule {
    apply: update_tailwind,
    code: "tailwind_directives",
    fault: "The file loads Tailwind 3, which gives no styles here.",
    remedy: "It now imports Tailwind 4.",
}];

const TAILWIND_3_DIRECTIVES: [&str; 3] = [
    "@tailwind base;",
    "@tailwind components;",
    "@tailwind utilities;",
];

/// Returns the repaired text, and a notice for each repair.
pub fn repair(path: &ProjectPath, content: &str) -> (String, Vec<Problem>) {
    apply_rules(WRAPPER_RULES.iter().chain(TEMPLATE_RULES), path, content)
}

/// Like [`repair`], for an imported project, which may have any version of Tailwind.
pub fn repair_imported(path: &ProjectPath, content: &str) -> (String, Vec<Problem>) {
    apply_rules(WRAPPER_RULES.iter(), path, content)
}

fn apply_rules(
    rules: impl Iterator<Item = &'static Rule>,
    path: &ProjectPath,
    content: &str,
) -> (String, Vec<Problem>) {
    let mut content = content.to_owned();
    let mut notices = Vec::new();

    for rule in rules {
        if let Some(repaired) = (rule.apply)(path, &content) {
            content = repaired;
            let notice = Problem::new(Severity::Info, rule.code, rule.fault);
            notices.push(notice.with_path(path).with_repair(rule.remedy));
        }
    }

    (content, notices)
}

/// Removes a `<content>` wrapper, or a closing tag that has no opening one.
fn strip_stray_tags(_: &ProjectPath, content: &str) -> Option<String> {
    let text = content.trim();
    if let Some(wrapped) = text.strip_prefix("<content>") {
        return wrapped.strip_suffix("</content>").map(tidy);
    }

    for name in ["content", "file"] {
        if let Some(before) = text.strip_suffix(&format!("</{name}>"))
            && !before.contains(&format!("<{name}"))
        {
            return Some(tidy(before));
        }
    }

    None
}

fn strip_cdata(_: &ProjectPath, content: &str) -> Option<String> {
    let wrapped = content.trim().strip_prefix("<![CDATA[")?;
    wrapped.strip_suffix("]]>").map(tidy)
}

fn strip_fence(path: &ProjectPath, content: &str) -> Option<String> {
    let (first_line, rest) = content.trim().split_once('\n')?;
    let language = first_line
        .strip_prefix("```")?
        .trim_start_matches('`')
        .trim();

    // A document may rightly begin and end with code blocks of its own.
    if matches!(path.extension(), "md" | "mdx" | "txt") {
        if !matches!(language, "md" | "mdx" | "markdown") {
            return None;
        }
        return Some(tidy(rest.strip_suffix("```")?.trim_end_matches('`')));
    }

    // No code starts with a fence. It may be closed before some chatter, or not at all.
    for (start, _) in rest.rmatch_indices("\n```") {
        let line = rest[start + 1..].lines().next().unwrap_or_default();
        if line.trim().bytes().all(|byte| byte == b'`') {
            return Some(tidy(&rest[..start]));
        }
    }

    Some(tidy(rest.strip_suffix("```").unwrap_or(rest)))
}

fn update_tailwind(path: &ProjectPath, content: &str) -> Option<String> {
    let is_stylesheet = path.extension() == "css" && path.as_str().starts_with("src/");
    if !is_stylesheet || !content.contains("@tailwind base;") {
        return None;
    }

    // The import expands to rules, so it must stay after the file's other imports.
    let first_directive = TAILWIND_3_DIRECTIVES
        .into_iter()
        .filter_map(|directive| content.find(directive))
        .min()?;
    let (before, rest) = content.split_at(first_directive);

    let mut rest = rest.to_owned();
    for directive in TAILWIND_3_DIRECTIVES {
        rest = rest.replace(directive, "");
    }

    Some(format!(
        "{before}@import 'tailwindcss';\n{}",
        rest.trim_start()
    ))
}

/// Removes the blank lines that a wrapper leaves, and ends the text with one line end.
fn tidy(text: &str) -> String {
    format!("{}\n", text.trim_start_matches(['\r', '\n']).trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn repaired(path: &'static str, content: &str) -> String {
        let (text, problems) = repair(&ProjectPath::from_static(path), content);
        assert_eq!(
            problems.is_empty(),
            text == content,
            "every repair is reported"
        );
        text
    }

    #[test]
    fn outer_wrappers_are_removed() {
        for content in [
            "```ts\nlet a\n```",
            "```ts\nlet a\n",
            "```ts\nlet a\n```\nThat is all.\n",
            "\n````\nlet a\n````\n",
            "<![CDATA[\nlet a\n]]>",
            "let a\n</content>\n",
            "<content>\n```\nlet a\n```\n</content>",
        ] {
            assert_eq!(repaired("a.ts", content), "let a\n", "{content}");
        }
        assert_eq!(
            repaired("README.md", "```markdown\n# A\n```sh\nls\n```\n```"),
            "# A\n```sh\nls\n```\n"
        );
    }

    #[test]
    fn encoded_code_is_decoded_once() {
        assert_eq!(
            repaired("a.jsx", "const A = () =&gt; &lt;p/&gt;"),
            "const A = () => <p/>"
        );
        assert_eq!(
            repaired("a.jsx", "f(a < b, &lt;p&gt;&amp;lt;&lt;/p&gt;)"),
            "f(a < b, <p>&lt;</p>)"
        );
        assert_eq!(
            repaired("index.html", "&lt;!DOCTYPE html&gt;"),
            "<!DOCTYPE html>"
        );
        assert_eq!(repaired("a.css", "a &gt; b {}"), "a > b {}");
    }

    #[test]
    fn tailwind_3_directives_become_the_import() {
        let old = "@import 'font';\n@tailwind base;\n@tailwind components;\n@tailwind \
                   utilities;\n\na {}\n";
        assert_eq!(
            repaired("src/index.css", old),
            "@import 'font';\n@import 'tailwindcss';\na {}\n"
        );

        let old = "/* Needs @tailwindcss/forms. */\n@tailwind base;\na {}\n";
        assert_eq!(
            repaired("src/index.css", old),
            "/* Needs @tailwindcss/forms. */\n@import 'tailwindcss';\na {}\n"
        );
    }

    #[test]
    fn what_is_right_stays_byte_for_byte() {
        for (path, content) in [
            ("a.jsx", "const A = () => <p>a &lt; b &copy;</p>"),
            ("index.html", "<p>a &lt; b &copy;</p>"),
            (
                "a.ts",
                "export const sample = '&lt;p&gt;hi&lt;/p&gt;' // =&gt;",
            ),
            (
                "a.ts",
                "text.replace(/&lt;/g, '\\u003c').replace(/(&lt;|&gt;)/g, '')",
            ),
            ("a.ts", "const é = `\n\\`\\`\\`js\n&lt;b\n\\`\\`\\`\n`"),
            ("README.md", "```sh\nls\n```\nThen:\n```sh\npwd\n```\n"),
            (
                "a.js",
                "const M = {'<': '&lt;'}; esc(s).replace(/&lt;br&gt;/g, '<br>')",
            ),
            ("a.js", "s.replace(/\"/g, '') + \"a &lt; b\""),
            ("a.xml", "<content id='a'>x</content>"),
        ] {
            assert_eq!(repaired(path, content), content);
        }
    }
}
