//! Decides whether a printed call starts at some place, looking only a bounded way ahead.

use std::sync::LazyLock;

use super::Ending;
use crate::agent::tools;

/// The characters with which a printed call, or a wrapper of one, can start.
pub const FIRST_CHARACTERS: [char; 3] = ['<', '[', '{'];

/// The most white space that is skipped in one place of a pattern.
const MAX_SPACES: usize = 32;

/// How calls start. In a pattern, a space stands for any white space or none, and `*` for a letter.
const CALL_PATTERNS: [(&str, Ending); 11] = [
    // Qwen3-Coder, and Llama 3 with JSON in the tag.
    ("<function=", Ending::Tag("</function>")),
    // MiniMax.
    ("<invoke name=", Ending::Tag("</invoke>")),
    // Hermes and Qwen.
    ("<tool_call> {", Ending::Json),
    ("<tool_call> [ {", Ending::Json),
    // GLM.
    ("<tool_call>*", Ending::Tag("</tool_call>")),
    // Mistral.
    ("[TOOL_CALLS] [", Ending::Json),
    ("[TOOL_CALLS]*", Ending::Json),
    // Llama 3.
    ("<|python_tag|>", Ending::Json),
    // gpt-oss.
    ("<|channel|>commentary to=", Ending::Json),
    // Kimi.
    ("<|tool_call_begin|>", Ending::Json),
    // DeepSeek.
    ("<｜tool▁call▁begin｜>", Ending::Json),
];

/// What templates put around calls. It means nothing by itself.
const WRAPPERS: [&str; 15] = [
    "<tool_call>",
    "</tool_call>",
    "<function_calls>",
    "</function_calls>",
    "<minimax:tool_call>",
    "</minimax:tool_call>",
    "<|eom_id|>",
    "<|start|>assistant",
    "<|call|>",
    "<|tool_calls_section_begin|>",
    "<|tool_calls_section_end|>",
    "<|tool_call_end|>",
    "<｜tool▁calls▁begin｜>",
    "<｜tool▁calls▁end｜>",
    "<｜tool▁call▁end｜>",
];

/// How a call starts that is JSON and nothing else. Other JSON must not be taken for one, so each
/// pattern has the name of one of our tools.
static BARE_PATTERNS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let mut patterns = Vec::new();
    for name in tools::names() {
        for key in ["arguments", "parameters"] {
            let call = format!(r#"{{ "name" : "{name}" , "{key}" :"#);
            patterns.push(format!("[ {call}"));
            patterns.push(call);
        }
    }
    patterns
});

/// What a text starts with.
#[derive(Debug, PartialEq)]
pub enum Start {
    Call(Ending),
    /// A wrapper of this many bytes.
    Wrapper(usize),
    /// More text could still make it a call or a wrapper.
    Incomplete,
    Other,
}

#[derive(PartialEq)]
enum Match {
    Whole,
    /// The text ends before the pattern does.
    Partial,
    None,
}

/// Returns what `text` starts with. `is_last` says that no more text will come.
///
/// Any result but [`Start::Incomplete`] is the same for every longer text.
pub fn read_start(text: &str, starts_line: bool, is_last: bool) -> Start {
    let calls = CALL_PATTERNS
        .into_iter()
        .map(|(pattern, ending)| (pattern, Start::Call(ending)));
    let bare_calls = BARE_PATTERNS
        .iter()
        .filter(|_| starts_line)
        .map(|pattern| (pattern.as_str(), Start::Call(Ending::Json)));
    let wrappers = WRAPPERS
        .into_iter()
        .map(|wrapper| (wrapper, Start::Wrapper(wrapper.len())));

    for (pattern, start) in calls.chain(bare_calls).chain(wrappers) {
        match match_start(text, pattern) {
            Match::Whole => return start,
            Match::Partial if !is_last => return Start::Incomplete,
            Match::Partial | Match::None => {}
        }
    }

    Start::Other
}

fn match_start(text: &str, pattern: &str) -> Match {
    let mut rest = text.as_bytes();

    for expected in pattern.bytes() {
        if expected == b' ' {
            let nearby = rest.iter().take(MAX_SPACES);
            let spaces = nearby.take_while(|byte| byte.is_ascii_whitespace()).count();
            rest = &rest[spaces..];
            continue;
        }

        let Some((&byte, after)) = rest.split_first() else {
            return Match::Partial;
        };
        let is_expected = match expected {
            b'*' => byte.is_ascii_alphabetic(),
            _ => byte == expected,
        };
        if !is_expected {
            return Match::None;
        }
        rest = after;
    }

    Match::Whole
}
