//! Reads `path` and `content` from a write call's JSON while it is still arriving. The result is
//! only shown to viewers: the call itself is decoded once it is complete.

/// The length of the longest escape sequence, a surrogate pair.
const MAX_ESCAPE_LEN: usize = 12;

/// An incremental reader of one JSON object.
#[derive(Default)]
pub struct PartialWrite {
    /// The path, once all of it has arrived.
    pub path: Option<String>,
    /// The content that has not been returned yet.
    content: String,
    /// The top-level key that was read last.
    key: String,
    /// The string that is being read, unless that is the content.
    string: String,
    /// An escape sequence that is not complete yet.
    escape: String,
    in_string: bool,
    /// Whether the reader is after a top-level colon, and before the next comma.
    in_value: bool,
    depth: u32,
}

impl PartialWrite {
    /// Reads more JSON, and returns the new content. Content that comes before the path is held
    /// back until the path is known.
    pub fn feed(&mut self, json: &str) -> String {
        for c in json.chars() {
            if !self.escape.is_empty() {
                self.read_in_escape(c);
            } else if self.in_string {
                self.read_in_string(c);
            } else {
                self.read_structure(c);
            }
        }

        if self.path.is_some() {
            std::mem::take(&mut self.content)
        } else {
            String::new()
        }
    }

    fn read_structure(&mut self, c: char) {
        match c {
            '"' => self.in_string = true,
            '{' | '[' => self.depth += 1,
            '}' | ']' => self.depth = self.depth.saturating_sub(1),
            ':' | ',' if self.depth == 1 => self.in_value = c == ':',
            _ => {}
        }
    }

    fn read_in_string(&mut self, c: char) {
        match c {
            '\\' => self.escape.push(c),
            '"' => self.end_string(),
            _ => self.buffer().push(c),
        }
    }

    fn read_in_escape(&mut self, c: char) {
        self.escape.push(c);

        if let Ok(decoded) = serde_json::from_str::<String>(&format!("\"{}\"", self.escape)) {
            self.buffer().push_str(&decoded);
            self.escape.clear();
        } else if self.escape.len() >= MAX_ESCAPE_LEN {
            self.escape.clear();
        }
    }

    fn end_string(&mut self) {
        self.in_string = false;
        let string = std::mem::take(&mut self.string);

        if self.depth == 1 && !self.in_value {
            self.key = string;
        } else if self.is_in_value_of("path") {
            self.path = Some(string);
        }
    }

    /// Returns where the characters of the current string go.
    fn buffer(&mut self) -> &mut String {
        if self.is_in_value_of("content") {
            &mut self.content
        } else {
            &mut self.string
        }
    }

    fn is_in_value_of(&self, key: &str) -> bool {
        self.depth == 1 && self.in_value && self.key == key
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn content_streams_through_escapes_split_anywhere_in_any_key_order() {
        let content = r#""content": "a\"b\\\n\u00e9\ud83d\ude00 {\"path\": \"x\"}""#;
        for json in [
            format!(r#"{{"path": "a.ts", {content}}}"#),
            format!(r#"{{"x": {{"path": "no"}}, {content}, "path": "a.ts"}}"#),
        ] {
            let mut partial = PartialWrite::default();
            let streamed: String = json.chars().map(|c| partial.feed(&c.to_string())).collect();
            assert_eq!(
                (partial.path.as_deref(), streamed.as_str()),
                (Some("a.ts"), "a\"b\\\né😀 {\"path\": \"x\"}")
            );
        }
    }
}
