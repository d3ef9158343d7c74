//! Parses the file that `appkiln eval` reads, which has one prompt on each line.

use anyhow::{Result, anyhow, ensure};
use serde::Deserialize;

use crate::limits;
use crate::protocol::projects::TEMPLATE_NAMES;
use crate::protocol::text::single_line;

/// One prompt to build. Unknown fields are ignored, so a published set can be used as it is.
#[derive(Debug, PartialEq, Deserialize)]
pub struct Case {
    pub prompt: String,
    pub name: Option<String>,
    pub template: Option<String>,
}

impl Case {
    /// Returns a short name for progress lines and the table.
    pub fn label(&self) -> String {
        single_line(self.name.as_ref().unwrap_or(&self.prompt), 40)
    }
}

/// Parses and checks the whole file, so that a mistake is found before any run is paid for.
pub fn parse(bytes: &[u8]) -> Result<Vec<Case>> {
    ensure!(
        bytes.len() <= limits::EVAL_BYTES,
        "the file is larger than {} MiB",
        limits::EVAL_BYTES >> 20
    );

    let (text, _, had_errors) = encoding_rs::UTF_8.decode(bytes);
    ensure!(!had_errors, "the file is not UTF-8 text; save it as UTF-8");

    let mut cases = Vec::new();
    for (number, line) in (1..).zip(text.lines()) {
        if line.trim().is_empty() {
            continue;
        }

        let case = parse_case(line.trim())
            .map_err(|error| anyhow!("line {number} of the file is not valid: {error}"))?;
        cases.push(case);
    }

    ensure!(!cases.is_empty(), "the file holds no prompt");
    Ok(cases)
}

fn parse_case(line: &str) -> Result<Case> {
    ensure!(
        line.starts_with('{'),
        "each line must be one JSON object, such as {{\"prompt\": \"a pomodoro timer\"}}"
    );

    // serde sees one line at a time, so the line number in its message would mislead.
    let mut case: Case = serde_json::from_str(line)
        .map_err(|error| anyhow!(error.to_string().replace(" line 1 ", " ")))?;

    ensure!(!case.prompt.trim().is_empty(), "its prompt is empty");
    ensure!(
        case.prompt.len() <= limits::MESSAGE_BYTES,
        "its prompt is longer than {} KiB",
        limits::MESSAGE_BYTES >> 10
    );

    case.name = case.name.filter(|name| !name.trim().is_empty());
    if let Some(template) = &mut case.template {
        *template = template.trim().to_lowercase();
        ensure!(
            TEMPLATE_NAMES.contains(&template.as_str()),
            "its template is none of {}",
            TEMPLATE_NAMES.join(", ")
        );
    }

    Ok(case)
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = r#"{"prompt": "un café", "id": 4}
{"prompt": "a clock", "template": "vanilla"}
"#;

    #[test]
    fn a_file_saved_on_windows_gives_the_same_cases() {
        let untidy = CLEAN
            .replace('\n', " \r\n\r\n")
            .replace("vanilla", "Vanilla ");
        let utf8 = format!("\u{feff}\r\n{untidy}  \r\n");
        let utf16: Vec<u8> = utf8.encode_utf16().flat_map(u16::to_le_bytes).collect();

        for bytes in [utf8.as_bytes(), &utf16] {
            assert_eq!(parse(bytes).unwrap(), parse(CLEAN.as_bytes()).unwrap());
        }
    }

    #[test]
    fn an_error_names_its_line() {
        for (line, expected) in [
            (r#"{"promt": "x"}"#, "missing field `prompt`"),
            ("a clock", "one JSON object"),
            (
                r#"{"prompt": "x", "template": "vue"}"#,
                "none of vite-react",
            ),
        ] {
            let file = format!("{CLEAN}\n{line}");
            let error = parse(file.as_bytes()).unwrap_err().to_string();

            assert!(error.starts_with("line 4 "), "{error}");
            assert!(error.contains(expected), "{error}");
        }
    }
}
