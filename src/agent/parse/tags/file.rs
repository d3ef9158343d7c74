//! A file whose tag is open. Its text can hold what looks like tags, so where it ends is a
//! judgement.

use super::Segment;
use crate::agent::fixups::completeness;
use crate::agent::tools::Action;
use crate::agent::tools::write_file::WriteFile;

/// A file that is being read.
pub struct OpenFile {
    path: String,
    /// The name of the tag that opened it.
    pub tag_name: &'static str,
    content: String,
    /// Whether the line end that follows the opening tag may still come.
    is_at_start: bool,
    /// Whether it has an odd number of unescaped backticks so far, and so is inside a template
    /// string or a fence.
    pub in_backticks: bool,
    /// Whether it holds an opening tag of the same name, which a closing tag may belong to.
    pub has_nested_tag: bool,
    /// Whether another file seemed to start in it, but inside backticks.
    pub may_hide_file: bool,
    possible_end: Option<PossibleEnd>,
}

/// A closing tag that may be part of the file. It is the file's end unless another follows.
#[derive(Default)]
struct PossibleEnd {
    tag: String,
    text_after: String,
}

impl OpenFile {
    pub fn new(path: String, tag_name: &'static str) -> Self {
        Self {
            path,
            tag_name,
            content: String::new(),
            is_at_start: true,
            in_backticks: false,
            has_nested_tag: false,
            may_hide_file: false,
            possible_end: None,
        }
    }

    /// Returns whether a closing tag has come that may be the file's end.
    pub fn may_have_ended(&self) -> bool {
        self.possible_end.is_some()
    }

    /// Adds text. After a possible end it is held back, since it may turn out to be prose.
    pub fn push_text(&mut self, mut text: &str, segments: &mut Vec<Segment>) {
        if let Some(end) = &mut self.possible_end {
            end.text_after.push_str(text);
            return;
        }

        if self.is_at_start {
            let rest = text.trim_start_matches('\r');
            self.is_at_start = rest.is_empty();

            let rest = rest.strip_prefix('\n').unwrap_or(rest);
            let line_end = &text[..text.len() - rest.len()];
            segments.push(Segment::Markup(line_end.to_owned()));
            text = rest;
        }

        segments.push(self.append(text));
    }

    /// Notes a closing tag as the possible end. An earlier one was then part of the file after all.
    pub fn push_closing_tag(&mut self, tag: &str, segments: &mut Vec<Segment>) {
        let end = PossibleEnd {
            tag: tag.to_owned(),
            text_after: String::new(),
        };

        if let Some(earlier) = self.possible_end.replace(end) {
            segments.push(self.append(&(earlier.tag + &earlier.text_after)));
        }
    }

    /// Returns whether the end of the last line looks like part of a comment.
    pub fn ends_in_comment(&self) -> bool {
        let tail_start = self
            .content
            .ceil_char_boundary(self.content.len().saturating_sub(200));
        let line = self.content[tail_start..]
            .rsplit('\n')
            .next()
            .unwrap_or_default()
            .trim_start();

        let in_block_comment = line.contains("/* ") && !line.contains("*/");
        line.starts_with(['#', '*']) || line.contains("// ") || in_block_comment
    }

    /// Ends the file at its possible end or, if it has none, at the tag that has come next.
    pub fn close(self, segments: &mut Vec<Segment>) {
        let hides_file = self.may_hide_file && self.in_backticks;
        let is_broken =
            !self.may_have_ended() && completeness::looks_broken(&self.path, &self.content);
        let action = if hides_file || is_broken {
            let reason = "The file has no closing tag of its own, so it was not saved, nor was \
                          any file inside it";
            Action::malformed(Some(&self.path), reason)
        } else {
            WriteFile::action(self.path, self.content)
        };

        let end = self.possible_end.unwrap_or_default();
        segments.extend([
            Segment::Markup(end.tag),
            Segment::Action(action),
            Segment::Prose(end.text_after),
        ]);
    }

    /// Returns the action for a file that the reply ended in, with no closing tag.
    pub fn into_unclosed_action(self, was_cut: bool) -> Action {
        if was_cut {
            return Action::Cut {
                path: Some(self.path),
            };
        }

        match completeness::complete_file(&self.path, &self.content) {
            Some(content) => WriteFile::action(self.path, content),
            None => Action::malformed(
                Some(&self.path),
                "The file has no closing tag and looks unfinished",
            ),
        }
    }

    fn append(&mut self, text: &str) -> Segment {
        let start = self.content.len();
        self.content.push_str(text);

        for (offset, _) in text.match_indices('`') {
            let is_escaped = self.content[..start + offset].ends_with('\\');
            if !is_escaped {
                self.in_backticks = !self.in_backticks;
            }
        }

        Segment::FileText(text.to_owned())
    }
}
