//! The file that `appkiln eval` reads: one prompt a line.

use anyhow::{Result, anyhow, bail, ensure};
use serde::Deserialize;

use crate::limits;
use crate::protocol::projects::TEMPLATE_NAMES;

/// Other fields are left alone, so that a published set of prompts can be used as it is.
#[derive(Debug, PartialEq, Deserialize)]
pub struct Case {
    pub prompt: String,
    pub name: Option<String>,
    pub template: Option<String>,
}

/// All of it is checked before any of it is paid for.
pub fn parse(bytes: &[u8]) -> Result<Vec<Case>> {
    ensure!(
        bytes.len() <= limits::EVAL_BYTES,
        "the file is larger than {} MiB",
        limits::EVAL_BYTES >> 20
    );
    let (text, _, false) = encoding_rs::UTF_8.decode(bytes) else {
        bail!("the file is not UTF-8 text; save it as UTF-8")
    };

    let lines = (1..)
        .zip(text.lines())
        .filter(|(_, line)| !line.trim().is_empty());
    let cases = lines.map(|(number, line)| {
        case(line).map_err(|error| anyhow!("line {number} of the file is not valid: {error}"))
    });
    let cases = cases.collect::<Result<Vec<_>>>()?;
    ensure!(!cases.is_empty(), "the file holds no prompt");

    Ok(cases)
}

fn case(line: &str) -> Result<Case> {
    ensure!(
        line.trim_start().starts_with('{'),
        "each line must be one JSON object, such as {{\"prompt\": \"a pomodoro timer\"}}"
    );
    let mut case: Case = serde_json::from_str(line.trim())
        .map_err(|error| anyhow!(error.to_string().replace(" line 1 ", " ")))?;
    ensure!(!case.prompt.trim().is_empty(), "its prompt is empty");
    ensure!(
        case.prompt.len() <= limits::MESSAGE_BYTES,
        "its prompt is longer than {} KiB",
        limits::MESSAGE_BYTES >> 10
    );
    case.name = case.name.filter(|name| !name.trim().is_empty());
    case.template = case.template.map(|name| name.trim().to_lowercase());
    let known = case
        .template
        .as_deref()
        .is_none_or(|name| TEMPLATE_NAMES.contains(&name));
    ensure!(
        known,
        "its template is none of {}",
        TEMPLATE_NAMES.join(", ")
    );

    Ok(case)
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = "{\"prompt\": \"un café\", \"id\": 4}\n{\"prompt\": \"a clock\", \"template\": \"vanilla\"}\n";

    #[test]
    fn a_file_saved_on_windows_gives_the_same_cases() {
        let saved = format!(
            "\u{feff}\r\n{}  \r\n",
            CLEAN
                .replace('\n', " \r\n\r\n")
                .replace("vanilla", "Vanilla ")
        );
        let wide: Vec<u8> = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [saved.as_bytes(), &wide] {
            assert_eq!(parse(bytes).unwrap(), parse(CLEAN.as_bytes()).unwrap());
        }
    }

    #[test]
    fn a_fault_is_named_with_its_line() {
        for (line, words) in [
            ("{\"promt\": \"x\"}", "missing field `prompt`"),
            ("a clock", "one JSON object"),
            (
                "{\"prompt\": \"x\", \"template\": \"vue\"}",
                "none of vite-react",
            ),
        ] {
            let error = parse(format!("{CLEAN}\n{line}").as_bytes())
                .unwrap_err()
                .to_string();
            assert!(
                error.starts_with("line 4 ") && error.contains(words),
                "{error}"
            );
        }
    }
}
