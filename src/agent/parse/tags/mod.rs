//! Parses the tags in a reply as it streams.
//!
//! Every decision rests on text that has passed and on a bounded look ahead. So however a reply is
//! split, it gives the same segments, in linear time.

mod file;
mod lexer;
mod opening;
#[cfg(test)]
mod tests;

use self::file::OpenFile;
use self::lexer::{LexError, Tag};
use self::opening::{BodyKind, Opening};
use super::printed::{self, OpenCall, Start};
use crate::agent::tools::Action;

/// The names of our tags that are HTML elements too.
const HTML_ELEMENTS: [&str; 2] = ["search", "command"];

/// A part of a reply. Joined in order, the texts of the first four kinds are the whole reply.
#[derive(Clone, Debug, PartialEq)]
pub enum Segment {
    Prose(String),
    Thinking(String),
    FileText(String),
    /// Tags, and the bodies of those that are not files.
    Markup(String),
    /// A file with this path starts.
    FileStart(String),
    Action(Action),
    /// The actions that follow are from a tool call that was printed as text.
    PrintedCall,
    /// All that came before was thinking after all. Some chat templates put the opening tag in the
    /// prompt, so only the closing one is seen.
    Retraction,
}

/// An incremental parser for one reply.
#[derive(Default)]
pub struct Parser {
    /// Text that may yet become a tag, or the start of a printed call.
    undecided: String,
    /// The segments that have not been returned yet.
    segments: Vec<Segment>,
    state: State,
    /// Thinking can interrupt any state, which then goes on.
    is_thinking: bool,
    has_thought: bool,
    /// Whether the line so far holds more than white space.
    is_mid_line: bool,
    is_after_backtick: bool,
    /// Whether the prose is inside a bare HTML document.
    in_html: bool,
    /// Whether prose has come since the last tag or, in a body, before its tag on the same line.
    has_prose_by_tag: bool,
}

#[derive(Default)]
enum State {
    #[default]
    Prose,
    File(OpenFile),
    Body(OpenBody),
    Call(OpenCall),
}

/// The body of a tag that is not a file.
struct OpenBody {
    kind: BodyKind,
    tag_name: &'static str,
    opening_tag: String,
    text: String,
}

impl Parser {
    /// Reads more of the reply, and returns the segments that are now certain.
    pub fn feed(&mut self, text: &str) -> Vec<Segment> {
        self.advance(text, false);
        std::mem::take(&mut self.segments)
    }

    /// Returns the last segments. `was_cut` says that the output limit ended the reply.
    pub fn finish(mut self, was_cut: bool) -> Vec<Segment> {
        self.advance("", true);

        match std::mem::take(&mut self.state) {
            State::Prose => {}
            State::File(file) if file.may_have_ended() => file.close(&mut self.segments),
            State::File(file) => self.push_action(file.into_unclosed_action(was_cut)),
            State::Body(body) => self.finish_in_body(body, was_cut),
            State::Call(call) => self.close_call(call, was_cut),
        }

        if self.is_thinking && !was_cut {
            let reason = "<think> was never closed, so nothing after it was carried out";
            self.push_action(Action::malformed(None, reason));
        }

        self.segments
    }

    /// Deals with a body that is still open when the reply ends.
    fn finish_in_body(&mut self, body: OpenBody, was_cut: bool) {
        let action = match &body.kind {
            BodyKind::Edit { path, .. } if was_cut => Action::Cut {
                path: Some(path.clone()),
            },
            BodyKind::Edit { .. } | BodyKind::Ignored => return self.abandon_body(body),
            _ if was_cut || self.has_prose_by_tag => return self.abandon_body(body),
            _ => Action::Unknown {
                why: format!(
                    "{} has no closing tag, so it was not carried out",
                    body.opening_tag
                ),
            },
        };

        self.segments.push(Segment::Markup(body.into_source()));
        self.push_action(action);
    }

    fn advance(&mut self, new_text: &str, is_last: bool) {
        let text = std::mem::take(&mut self.undecided) + new_text;
        let mut rest = text.as_str();

        while !rest.is_empty() {
            let after = if matches!(self.state, State::Call(_)) {
                Some(self.read_in_call(rest))
            } else {
                self.read_next(rest, is_last)
            };

            let Some(after) = after else {
                self.undecided = rest.to_owned();
                return;
            };
            rest = after;
        }
    }

    /// Reads the tag or the plain text that `text` starts with, and returns what follows. Returns
    /// `None` if that cannot be decided before more has come.
    fn read_next<'t>(&mut self, text: &'t str, is_last: bool) -> Option<&'t str> {
        let allows_call = self.allows_printed_call();
        let plain_length = if allows_call {
            text.find(printed::FIRST_CHARACTERS)
        } else {
            text.find('<')
        };
        if plain_length != Some(0) {
            let (plain, rest) = text.split_at(plain_length.unwrap_or(text.len()));
            self.on_text(plain);
            return Some(rest);
        }

        if allows_call && !self.is_after_backtick {
            match printed::read_start(text, !self.is_mid_line, is_last) {
                Start::Call(ending) => {
                    self.leave_state();
                    self.state = State::Call(OpenCall::new(ending));
                    return Some(text);
                }
                Start::Wrapper(length) => {
                    self.leave_state();
                    self.segments
                        .push(Segment::Markup(text[..length].to_owned()));
                    return Some(&text[length..]);
                }
                Start::Incomplete => return None,
                Start::Other => {}
            }
        }

        if !text.starts_with('<') {
            self.on_text(&text[..1]);
            return Some(&text[1..]);
        }
        self.read_tag(text, is_last)
    }

    /// Works like [`Self::read_next`], for a text that starts with `<`.
    fn read_tag<'t>(&mut self, text: &'t str, is_last: bool) -> Option<&'t str> {
        // A tag is judged together with the character after it, so that must have come too.
        let lexed = lexer::read_tag(text);
        let needs_more = match &lexed {
            Ok(tag) => tag.text.len() == text.len(),
            Err(error) => *error == LexError::Incomplete,
        };
        if needs_more && !is_last {
            return None;
        }

        if let Ok(tag) = lexed
            && self.on_tag(&tag, &text[tag.text.len()..])
        {
            // Prose on its line is what tells a mention of a tag from a call that is never closed.
            self.has_prose_by_tag = self.is_mid_line && matches!(self.state, State::Body(_));
            self.is_mid_line = false;
            self.is_after_backtick = false;
            return Some(&text[tag.text.len()..]);
        }

        self.on_text("<");
        Some(&text[1..])
    }

    /// Returns whether a printed call can start here. In a file or an edit, it is only text.
    fn allows_printed_call(&self) -> bool {
        let is_between_tags = match &self.state {
            State::Prose => !self.in_html,
            State::File(file) => file.may_have_ended() && !file.in_backticks,
            State::Body(_) | State::Call(_) => false,
        };

        is_between_tags && !self.is_thinking
    }

    /// Reads more of the open printed call, and returns what follows its end.
    fn read_in_call<'t>(&mut self, text: &'t str) -> &'t str {
        if let State::Call(call) = &mut self.state
            && let Some(rest) = call.read(text)
        {
            self.leave_state();
            return rest;
        }

        ""
    }

    fn close_call(&mut self, call: OpenCall, was_cut: bool) {
        let (source, actions) = call.finish(was_cut);
        self.segments
            .extend([Segment::Markup(source), Segment::PrintedCall]);
        self.segments
            .extend(actions.into_iter().map(Segment::Action));

        self.has_prose_by_tag = false;
        self.is_mid_line = false;
    }

    fn on_text(&mut self, text: &str) {
        self.is_mid_line = match text.rsplit_once('\n') {
            Some((_, last_line)) => !last_line.trim().is_empty(),
            None => self.is_mid_line || !text.trim().is_empty(),
        };
        self.is_after_backtick = text.ends_with('`');

        match &mut self.state {
            _ if self.is_thinking => self.segments.push(Segment::Thinking(text.to_owned())),
            State::Prose | State::Call(_) => {
                self.has_prose_by_tag |= !text.trim().is_empty();
                self.segments.push(Segment::Prose(text.to_owned()));
            }
            State::Body(body) => body.text.push_str(text),
            State::File(file) => file.push_text(text, &mut self.segments),
        }
    }

    /// Acts on a tag that `after` follows. Like the methods that it calls, it returns false if the
    /// tag is only text where it stands.
    fn on_tag(&mut self, tag: &Tag<'_>, after: &str) -> bool {
        if self.is_thinking {
            return self.on_tag_in_thinking(tag);
        }

        // After a backtick, a tag is being quoted.
        let opening = if self.is_after_backtick {
            None
        } else {
            Opening::of(tag)
        };

        match &self.state {
            State::File(file) if tag.is_closing && tag.name == file.tag_name => {
                self.on_file_closing_tag(tag, after)
            }
            State::File(file) if !file.may_have_ended() => self.on_tag_in_file(tag, opening),
            State::Body(body) if tag.is_closing && tag.name == body.tag_name => {
                self.on_body_closing_tag(tag)
            }
            State::Body(OpenBody {
                kind: BodyKind::Edit { .. },
                ..
            }) => self.on_tag_in_edit(tag, opening),
            State::Prose if tag.name == "html" => {
                self.in_html = !tag.is_closing && !self.is_mid_line;
                false
            }
            State::Prose if tag.is_closing && !self.is_after_backtick && !self.in_html => {
                self.on_stray_closing_tag(tag)
            }
            _ if self.in_html && HTML_ELEMENTS.contains(&tag.name) => false,
            _ => opening.is_some_and(|opening| self.open(tag, opening)),
        }
    }

    fn on_tag_in_thinking(&mut self, tag: &Tag<'_>) -> bool {
        self.has_thought = true;
        if !tag.is_closing || !tag.name.starts_with("think") {
            return false;
        }

        self.is_thinking = false;
        self.push_markup(tag);
        true
    }

    fn on_file_closing_tag(&mut self, tag: &Tag<'_>, after: &str) -> bool {
        let State::File(file) = &mut self.state else {
            return false;
        };

        let ends_template = after.starts_with('`') && (file.in_backticks || self.is_after_backtick);
        if ends_template || after.starts_with(['"', '\'']) {
            return false;
        }
        file.push_closing_tag(tag.text, &mut self.segments);

        let ends_line_of_code = after.starts_with(['\r', '\n']) && !file.ends_in_comment();
        let is_certain_end =
            !file.in_backticks && !file.has_nested_tag && (!self.is_mid_line || ends_line_of_code);
        if is_certain_end {
            self.leave_state();
        }

        true
    }

    /// A tag at the start of a line and outside backticks means that the model forgot to close the
    /// file.
    fn on_tag_in_file(&mut self, tag: &Tag<'_>, opening: Option<Opening>) -> bool {
        let State::File(file) = &mut self.state else {
            return false;
        };

        file.has_nested_tag |= tag.name == file.tag_name;
        if self.is_mid_line || HTML_ELEMENTS.contains(&tag.name) {
            return false;
        }
        if file.in_backticks {
            file.may_hide_file |= matches!(opening, Some(Opening::File(_)));
            return false;
        }

        match opening {
            None => false,
            Some(Opening::Thinking) => {
                self.is_thinking = true;
                self.push_markup(tag);
                true
            }
            Some(opening) => self.open(tag, opening),
        }
    }

    fn on_body_closing_tag(&mut self, tag: &Tag<'_>) -> bool {
        if let State::Body(body) = std::mem::take(&mut self.state) {
            let actions = body.kind.decode(&body.text);
            self.segments
                .push(Segment::Markup(body.into_source() + tag.text));
            self.segments
                .extend(actions.into_iter().map(Segment::Action));
        }

        true
    }

    /// An edit can hold any text, so only another edit or a file, at the start of a line, ends it
    /// early.
    fn on_tag_in_edit(&mut self, tag: &Tag<'_>, opening: Option<Opening>) -> bool {
        match opening {
            Some(opening @ (Opening::File(_) | Opening::Body(BodyKind::Edit { .. })))
                if !self.is_mid_line =>
            {
                self.open(tag, opening)
            }
            _ => false,
        }
    }

    fn on_stray_closing_tag(&mut self, tag: &Tag<'_>) -> bool {
        if tag.name.starts_with("think") && !self.has_thought {
            self.has_thought = true;
            self.segments.push(Segment::Retraction);
        }
        if self.has_prose_by_tag && matches!(tag.name, "file" | "edit" | "boltAction") {
            let reason = format!(
                "{} has no opening tag with a path, so nothing was saved from the text before it",
                tag.text
            );
            self.push_action(Action::malformed(None, reason));
        }

        self.push_markup(tag);
        true
    }

    /// Ends whatever is open, and starts what `tag` opens.
    fn open(&mut self, tag: &Tag<'_>, opening: Opening) -> bool {
        self.leave_state();
        self.in_html = false;

        // A body's tag is held back, since it is prose if it is never closed.
        if !matches!(opening, Opening::Body(_)) {
            self.push_markup(tag);
        }

        match opening {
            Opening::File(path) => {
                self.segments.push(Segment::FileStart(path.clone()));
                self.state = State::File(OpenFile::new(path, tag.name));
            }
            Opening::Body(kind) => {
                self.state = State::Body(OpenBody {
                    kind,
                    tag_name: tag.name,
                    opening_tag: tag.text.to_owned(),
                    text: String::new(),
                });
            }
            Opening::Action(action) => self.push_action(action),
            Opening::Thinking => self.is_thinking = true,
            Opening::Wrapper => {}
        }

        true
    }

    fn leave_state(&mut self) {
        match std::mem::take(&mut self.state) {
            State::Prose => {}
            State::File(file) => file.close(&mut self.segments),
            State::Body(body) => self.abandon_body(body),
            State::Call(call) => self.close_call(call, false),
        }
    }

    /// Ends a body that was never closed. That makes an edit a broken one, and any other tag a mere
    /// mention.
    fn abandon_body(&mut self, body: OpenBody) {
        if let BodyKind::Edit { path, .. } = &body.kind {
            let action = Action::malformed(Some(path), "The edit has no closing tag");
            self.segments.push(Segment::Markup(body.into_source()));
            self.push_action(action);
        } else {
            self.segments.push(Segment::Prose(body.into_source()));
        }
    }

    fn push_markup(&mut self, tag: &Tag<'_>) {
        self.segments.push(Segment::Markup(tag.text.to_owned()));
    }

    fn push_action(&mut self, action: Action) {
        self.segments.push(Segment::Action(action));
    }
}

impl OpenBody {
    /// Returns the opening tag and the body, as the model wrote them.
    fn into_source(self) -> String {
        self.opening_tag + &self.text
    }
}
