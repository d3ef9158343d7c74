//! Rules that mend a file's text where the fault is certain. They cost no tokens.

use crate::protocol::projects::ProjectPath;
use crate::protocol::runs::{Problem, Severity};

const SCRIPTS: [&str; 8] = ["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"];
const MARKUP: [&str; 4] = ["html", "htm", "svg", "xml"];
const ENTITIES: [(&str, &str); 7] = [
    ("&lt;", "<"),
    ("&gt;", ">"),
    ("&quot;", "\""),
    ("&#39;", "'"),
    ("&#x27;", "'"),
    ("&apos;", "'"),
    ("&amp;", "&"),
];

type Rule = fn(&ProjectPath, &str) -> Option<String>;

/// Code, fault and cure, from the outermost wrapper inwards. Only the last is about the toolchain.
const RULES: [(Rule, &str, &str, &str); 5] = [
    (
        strip_stray_tags,
        "stray_wrapper",
        "The file came with a stray wrapper tag.",
        "It was removed.",
    ),
    (
        strip_cdata,
        "cdata_wrapper",
        "The file came wrapped in CDATA.",
        "The wrapper was removed.",
    ),
    (
        strip_fence,
        "code_fence",
        "The file came wrapped in a Markdown fence.",
        "The fence was removed.",
    ),
    (
        decode_entities,
        "encoded_entities",
        "The file's code came with HTML entities in place of < and >.",
        "They were decoded.",
    ),
    (
        update_tailwind,
        "tailwind_directives",
        "The file loads Tailwind 3, which gives no styles here.",
        "It now imports Tailwind 4.",
    ),
];

/// The mended text, and a problem for each rule that acted.
pub fn mend(path: &ProjectPath, content: &str) -> (String, Vec<Problem>) {
    apply(&RULES, path, content)
}

/// The same for a project whose Tailwind may be any.
pub fn unwrap(path: &ProjectPath, content: &str) -> (String, Vec<Problem>) {
    apply(&RULES[..RULES.len() - 1], path, content)
}

fn apply(
    rules: &[(Rule, &str, &str, &str)],
    path: &ProjectPath,
    content: &str,
) -> (String, Vec<Problem>) {
    let mut content = content.to_owned();
    let mut problems = Vec::new();

    for &(rule, code, fault, cure) in rules {
        if let Some(mended) = rule(path, &content) {
            content = mended;
            problems.push(
                Problem::new(Severity::Info, code, fault)
                    .at(path)
                    .repaired(cure),
            );
        }
    }

    (content, problems)
}

/// The file, if its own syntax shows that nothing is missing although its closing tag never came.
pub fn evidently_whole(path: &str, content: &str) -> Option<String> {
    let path = ProjectPath::new(path).ok()?;
    let mended = mend(&path, content).0;
    let text = mended.trim_end();
    let last_line = text.lines().last()?;
    let whole = match path.extension() {
        // What follows the document is the model's chatter, or the end of a fence.
        "html" | "htm" => {
            let end = text.rfind("</html>")? + "</html>".len();
            let document = text[..end]
                .strip_prefix("```")
                .and_then(|fenced| fenced.split_once('\n'))
                .map_or(&text[..end], |(_, rest)| rest);
            return Some(format!("{document}\n"));
        }
        "svg" => text.ends_with("</svg>"),
        "json" => serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok(),
        extension if extension == "css" || SCRIPTS.contains(&extension) => {
            let balanced = [('{', '}'), ('[', ']')]
                .iter()
                .all(|&(open, close)| text.matches(open).count() == text.matches(close).count());
            let exports_name = last_line
                .strip_prefix("export default ")
                .is_some_and(|name| name.chars().all(char::is_alphanumeric));
            balanced
                && (exports_name
                    || !last_line.starts_with("import ") && text.ends_with(['}', ';', ')']))
        }
        _ => false,
    };

    whole.then(|| content.to_owned())
}

/// Whether a file that the next tag cut short shows that it is not just the file, or not all of it.
pub fn evidently_broken(path: &str, content: &str) -> bool {
    let code = path
        .rsplit('.')
        .next()
        .is_some_and(|extension| extension == "css" || SCRIPTS.contains(&extension));
    content.trim_end().ends_with(':')
        || code && content.matches('{').count() > content.matches('}').count()
}

fn strip_stray_tags(_: &ProjectPath, content: &str) -> Option<String> {
    let text = content.trim();
    let inner = match text.strip_prefix("<content>") {
        Some(wrapped) => wrapped.strip_suffix("</content>")?,
        None => ["content", "file"].iter().find_map(|name| {
            let before = text.strip_suffix(&format!("</{name}>"))?;
            (!before.contains(&format!("<{name}"))).then_some(before)
        })?,
    };

    Some(tidy(inner))
}

fn strip_cdata(_: &ProjectPath, content: &str) -> Option<String> {
    Some(tidy(
        content
            .trim()
            .strip_prefix("<![CDATA[")?
            .strip_suffix("]]>")?,
    ))
}

fn strip_fence(path: &ProjectPath, content: &str) -> Option<String> {
    let (first, rest) = content.trim().split_once('\n')?;
    let language = first.strip_prefix("```")?.trim_start_matches('`').trim();

    if matches!(path.extension(), "md" | "mdx" | "txt") {
        // Such a file may rightly begin and end with code blocks of its own.
        return Some(tidy(rest.strip_suffix("```")?.trim_end_matches('`')))
            .filter(|_| matches!(language, "md" | "mdx" | "markdown"));
    }

    // No code starts with a fence. This one may close before some chatter, or only after the file's end.
    let end = rest.rmatch_indices("\n```").map(|(at, _)| at).find(|&at| {
        rest[at..]
            .lines()
            .nth(1)
            .is_some_and(|line| line.trim().bytes().all(|byte| byte == b'`'))
    });

    Some(tidy(
        end.map_or(rest.strip_suffix("```").unwrap_or(rest), |end| &rest[..end]),
    ))
}

fn update_tailwind(path: &ProjectPath, content: &str) -> Option<String> {
    let directives = [
        "@tailwind base;",
        "@tailwind components;",
        "@tailwind utilities;",
    ];
    if path.extension() != "css"
        || !path.as_str().starts_with("src/")
        || !content.contains(directives[0])
    {
        return None;
    }

    // It imports rules, so it comes after the file's other imports, which have to be first.
    let (before, rest) = content.split_at(
        directives
            .into_iter()
            .filter_map(|line| content.find(line))
            .min()?,
    );
    let rest = directives
        .into_iter()
        .fold(rest.to_owned(), |text, line| text.replace(line, ""));
    Some(format!(
        "{before}@import 'tailwindcss';\n{}",
        rest.trim_start()
    ))
}

fn decode_entities(path: &ProjectPath, content: &str) -> Option<String> {
    let extension = path.extension();
    let encoded = if MARKUP.contains(&extension) {
        content.trim_start().starts_with("&lt;")
    } else {
        // After a real tag, an entity may be JSX text.
        let real_tags = content.match_indices("</").any(|(at, _)| {
            content[at + 2..].starts_with(|c: char| c.is_ascii_alphabetic() || c == '>')
        });
        (extension == "css" || SCRIPTS.contains(&extension))
            && !real_tags
            && has_entity_in_code(content)
    };

    encoded.then(|| decoded(content))
}

/// `&amp;` goes last, so that `&amp;lt;` is decoded once.
pub fn decoded(text: &str) -> String {
    ENTITIES
        .iter()
        .fold(text.to_owned(), |text, (entity, plain)| {
            text.replace(entity, plain)
        })
}

/// Whether an entity stands where only an operator or a tag could: outside strings, patterns and comments.
fn has_entity_in_code(content: &str) -> bool {
    let bytes = content.as_bytes();
    let skip_past = |from: usize, end: &str| {
        content[from..]
            .find(end)
            .map_or(bytes.len(), |at| from + at + end.len())
    };

    let mut at = 0;
    while let Some(&byte) = bytes.get(at) {
        let rest = &bytes[at..];
        let tag = rest
            .strip_prefix(b"&lt;")
            .and_then(<[u8]>::first)
            .is_some_and(|next| next.is_ascii_alphabetic() || b" =".contains(next));
        let operator = [
            &b"=&gt;"[..],
            b" &gt; ",
            b" &gt;= ",
            b" &amp;&amp; ",
            b"&lt;&gt;",
        ]
        .iter()
        .any(|form| rest.starts_with(form));
        if tag || operator {
            return true;
        }

        at = match byte {
            b'/' if rest.starts_with(b"//") => skip_past(at, "\n"),
            b'/' if rest.starts_with(b"/*") => skip_past(at, "*/"),
            b'/' if !bytes[..at]
                .trim_ascii_end()
                .last()
                .is_some_and(|before| b"(,=:[!|?".contains(before)) =>
            {
                at + 1
            }
            b'"' | b'\'' | b'`' | b'/' => {
                at += 1;
                while bytes
                    .get(at)
                    .is_some_and(|&inner| inner != byte && (inner != b'\n' || byte == b'`'))
                {
                    at += if bytes[at] == b'\\' { 2 } else { 1 };
                }

                at + 1
            }
            _ => at + 1,
        };
    }

    false
}

fn tidy(inner: &str) -> String {
    format!("{}\n", inner.trim_start_matches(['\r', '\n']).trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mended(path: &'static str, content: &str) -> String {
        let (text, problems) = mend(&ProjectPath::known(path), content);
        assert_eq!(
            problems.is_empty(),
            text == content,
            "every repair is reported"
        );
        text
    }

    #[test]
    fn outer_wrappers_go() {
        for content in [
            "```ts\nlet a\n```",
            "```ts\nlet a\n",
            "```ts\nlet a\n```\nThat is all.\n",
            "\n````\nlet a\n````\n",
            "<![CDATA[\nlet a\n]]>",
            "let a\n</content>\n",
            "<content>\n```\nlet a\n```\n</content>",
        ] {
            assert_eq!(mended("a.ts", content), "let a\n", "{content}");
        }
        assert_eq!(
            mended("README.md", "```markdown\n# A\n```sh\nls\n```\n```"),
            "# A\n```sh\nls\n```\n"
        );
    }

    #[test]
    fn encoded_code_is_decoded_once() {
        assert_eq!(
            mended("a.jsx", "const A = () =&gt; &lt;p/&gt;"),
            "const A = () => <p/>"
        );
        assert_eq!(
            mended("a.jsx", "f(a < b, &lt;p&gt;&amp;lt;&lt;/p&gt;)"),
            "f(a < b, <p>&lt;</p>)"
        );
        assert_eq!(
            mended("index.html", "&lt;!DOCTYPE html&gt;"),
            "<!DOCTYPE html>"
        );
        assert_eq!(mended("a.css", "a &gt; b {}"), "a > b {}");
    }

    #[test]
    fn tailwind_3_directives_become_the_import() {
        let old = "@import 'font';\n@tailwind base;\n@tailwind components;\n@tailwind utilities;\n\na {}\n";
        assert_eq!(
            mended("src/index.css", old),
            "@import 'font';\n@import 'tailwindcss';\na {}\n"
        );

        let old = "/* Needs @tailwindcss/forms. */\n@tailwind base;\na {}\n";
        assert_eq!(
            mended("src/index.css", old),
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
            assert_eq!(mended(path, content), content);
        }
    }

    #[test]
    fn a_file_without_its_closing_tag_must_look_whole() {
        assert_eq!(
            evidently_whole("a.html", "```html\n<html></html>\n```\nEnjoy!").unwrap(),
            "<html></html>\n"
        );
        for (path, content, whole) in [
            ("a.tsx", "function A() {}\nexport default A\n", true),
            ("a.css", "a { color: red }", true),
            ("a.json", "{}", true),
            ("a.tsx", "function A() {\n  f();", false),
            ("a.tsx", "import a from 'a';", false),
            ("a.html", "<html><body>", false),
            ("a.json", "{\"a\":", false),
            ("a.md", "Some words", false),
        ] {
            assert_eq!(evidently_whole(path, content).is_some(), whole, "{content}");
        }
    }
}
