//! Reads `path` and `content` out of a write call's JSON while it is still arriving, for viewers only.

#[derive(Default)]
pub struct PartialWrite {
    /// Set once all of it has come.
    pub path: Option<String>,
    key: String,
    string: String,
    content: String,
    in_string: bool,
    in_value: bool,
    depth: u32,
    /// An escape sequence that is not complete yet.
    escape: String,
}

impl PartialWrite {
    /// Gives the content that is new. Content that comes before the path waits for it.
    pub fn feed(&mut self, json: &str) -> String {
        json.chars().for_each(|c| self.step(c));
        if self.path.is_some() {
            std::mem::take(&mut self.content)
        } else {
            String::new()
        }
    }

    fn step(&mut self, c: char) {
        match c {
            _ if !self.escape.is_empty() => {
                self.escape.push(c);
                // The longest is a surrogate pair, of twelve characters.
                let decoded = serde_json::from_str::<String>(&format!("\"{}\"", self.escape)).ok();
                if decoded.is_some() || self.escape.len() >= 12 {
                    self.escape.clear();
                    self.target().push_str(&decoded.unwrap_or_default());
                }
            }
            '\\' if self.in_string => self.escape.push(c),
            '"' if self.in_string => {
                self.in_string = false;
                let string = std::mem::take(&mut self.string);
                match (self.depth, self.in_value) {
                    (1, false) => self.key = string,
                    (1, true) if self.key == "path" => self.path = Some(string),
                    _ => {}
                }
            }
            _ if self.in_string => self.target().push(c),
            '"' => self.in_string = true,
            '{' | '[' => self.depth += 1,
            '}' | ']' => self.depth = self.depth.saturating_sub(1),
            ':' | ',' if self.depth == 1 => self.in_value = c == ':',
            _ => {}
        }
    }

    fn target(&mut self) -> &mut String {
        if self.depth == 1 && self.in_value && self.key == "content" {
            &mut self.content
        } else {
            &mut self.string
        }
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
