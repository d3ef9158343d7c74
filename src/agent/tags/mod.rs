//! The tag protocol, as an incremental state machine.
//!
//! Every decision rests on text already passed and on a bounded look ahead, so any split of a reply
//! gives the same pieces, in linear time.

mod bodies;
mod lex;
#[cfg(test)]
mod tests;

use self::bodies::{Body, Opening};
use self::lex::{NoTag, Tag};
use super::action::Action;
use super::repair;

/// The texts of all pieces, joined in order, are the reply.
#[derive(Clone, Debug, PartialEq)]
pub enum Piece {
    Prose(String),
    Thinking(String),
    FileText(String),
    Markup(String),
    FileStart(String),
    Action(Action),
    /// All before was thinking after all: some chat templates put the opening tag in the prompt.
    Retraction,
}

#[derive(Default)]
pub struct Parser {
    /// Text from a `<` that may yet become a tag.
    undecided: String,
    state: State,
    /// Thinking interrupts any state, which then goes on.
    thinking: bool,
    has_thought: bool,
    pieces: Vec<Piece>,
    /// Whether the line so far holds more than white space.
    mid_line: bool,
    after_backtick: bool,
    /// Inside a bare HTML document, where `<search>` is an element.
    in_html: bool,
    prose_since_tag: bool,
}

#[derive(Default)]
enum State {
    #[default]
    Prose,
    File(File),
    Body {
        body: Body,
        name: &'static str,
        opener: String,
        text: String,
    },
}

struct File {
    path: String,
    name: &'static str,
    content: String,
    /// Whether the line end that follows the opening tag may still come.
    at_start: bool,
    /// An odd number of unescaped backticks so far: inside a template string or a fence.
    quoted: bool,
    nested: bool,
    /// Another file seemed to start in it, but inside backticks.
    doubted: bool,
    /// A closing tag that may be part of the file, and the text after it. It is the end unless another follows.
    held: Option<(String, String)>,
}

impl Parser {
    pub fn feed(&mut self, text: &str) -> Vec<Piece> {
        self.advance(text, false);
        std::mem::take(&mut self.pieces)
    }

    /// `cut` says that the output limit ended the reply.
    pub fn finish(mut self, cut: bool) -> Vec<Piece> {
        self.advance("", true);
        match std::mem::take(&mut self.state) {
            State::File(File {
                path, held: None, ..
            }) if cut => self
                .pieces
                .push(Piece::Action(Action::Cut { path: Some(path) })),
            State::File(File {
                path,
                held: None,
                content,
                ..
            }) => {
                self.pieces.push(Piece::Action(
                    match repair::evidently_whole(&path, &content) {
                        Some(content) => Action::Write { path, content },
                        None => Action::malformed(
                            Some(&path),
                            "The file has no closing tag and looks unfinished",
                        ),
                    },
                ));
            }
            State::Body {
                body: Body::Edit(path),
                opener,
                text,
                ..
            } if cut => {
                self.pieces.extend([
                    Piece::Markup(opener + &text),
                    Piece::Action(Action::Cut { path: Some(path) }),
                ]);
            }
            State::Body {
                body, opener, text, ..
            } if !cut
                && !matches!(body, Body::Ignored | Body::Edit(_))
                && !self.prose_since_tag =>
            {
                let why = format!("{opener} has no closing tag, so it was not carried out");
                self.pieces.extend([
                    Piece::Markup(opener + &text),
                    Piece::Action(Action::Unknown { why }),
                ]);
            }
            state => self.leave(state),
        }

        if self.thinking && !cut {
            self.pieces.push(Piece::Action(Action::malformed(
                None,
                "<think> was never closed, so nothing after it was carried out",
            )));
        }

        self.pieces
    }

    fn advance(&mut self, more: &str, ended: bool) {
        let text = std::mem::take(&mut self.undecided) + more;
        let mut rest = text.as_str();
        while let Some(at) = rest.find('<') {
            self.text(&rest[..at]);
            rest = &rest[at..];

            // A tag is judged together with the character after it.
            let lexed = lex::tag(rest).and_then(|tag| {
                if tag.text.len() == rest.len() && !ended {
                    Err(NoTag::Yet)
                } else {
                    Ok(tag)
                }
            });
            match lexed {
                Err(NoTag::Yet) if !ended => return self.undecided = rest.to_owned(),
                Ok(tag) if self.tag(&tag, &rest[tag.text.len()..]) => {
                    rest = &rest[tag.text.len()..];
                    // Prose on its line is what tells a mention of a tag from a request that was never closed.
                    self.prose_since_tag =
                        self.mid_line && matches!(self.state, State::Body { .. });
                    (self.mid_line, self.after_backtick) = (false, false);
                }
                _ => {
                    self.text("<");
                    rest = &rest[1..];
                }
            }
        }

        self.text(rest);
    }

    fn text(&mut self, mut text: &str) {
        if text.is_empty() {
            return;
        }

        let line = text.rsplit_once('\n').map(|(_, line)| line);
        self.mid_line = !line.unwrap_or(text).trim().is_empty() || line.is_none() && self.mid_line;
        self.after_backtick = text.ends_with('`');

        match &mut self.state {
            _ if self.thinking => self.pieces.push(Piece::Thinking(text.to_owned())),
            State::Prose => {
                self.prose_since_tag |= !text.trim().is_empty();
                self.pieces.push(Piece::Prose(text.to_owned()));
            }
            State::Body { text: body, .. }
            | State::File(File {
                held: Some((_, body)),
                ..
            }) => body.push_str(text),
            State::File(file) => {
                if file.at_start {
                    let rest = text.trim_start_matches('\r');
                    file.at_start = rest.is_empty();
                    let rest = rest.strip_prefix('\n').unwrap_or(rest);
                    self.pieces
                        .push(Piece::Markup(text[..text.len() - rest.len()].to_owned()));
                    text = rest;
                }
                self.pieces.push(file.append(text));
            }
        }
    }

    /// False if, where it stands, the tag is only text.
    fn tag(&mut self, tag: &Tag<'_>, after: &str) -> bool {
        if self.thinking {
            self.has_thought = true;
            self.thinking = !(tag.closing && tag.name.starts_with("think"));
            return !self.thinking && self.markup(tag);
        }

        let opening = bodies::opening(tag).filter(|_| !self.after_backtick);
        match &mut self.state {
            State::File(file) if tag.closing && tag.name == file.name => {
                if after.starts_with(['"', '\''])
                    || after.starts_with('`') && (file.quoted || self.after_backtick)
                {
                    return false;
                }

                if let Some((closer, text)) =
                    file.held.replace((tag.text.to_owned(), String::new()))
                {
                    self.pieces.push(file.append(&(closer + &text)));
                }

                if !file.quoted
                    && !file.nested
                    && (!self.mid_line || after.starts_with(['\r', '\n']) && !file.in_comment())
                {
                    self.leave_state();
                }

                true
            }
            State::File(file) if file.held.is_none() => {
                file.nested |= tag.name == file.name;
                file.doubted |=
                    !self.mid_line && file.quoted && matches!(opening, Some(Opening::File(_)));

                match opening.filter(|_| !self.mid_line && !file.quoted) {
                    // These two are HTML elements as well.
                    None | Some(Opening::Body(Body::Search | Body::Command)) => false,
                    Some(Opening::Think) => {
                        self.thinking = true;
                        self.markup(tag)
                    }
                    Some(opening) => self.open(tag, opening),
                }
            }
            State::Body {
                body,
                name,
                opener,
                text,
            } if tag.closing && tag.name == *name => {
                self.pieces
                    .push(Piece::Markup(format!("{opener}{text}{}", tag.text)));
                self.pieces
                    .extend(body.clone().actions(text).into_iter().map(Piece::Action));
                self.state = State::Prose;
                true
            }
            State::Body {
                body: Body::Edit(_),
                ..
            } => match opening.filter(|_| !self.mid_line) {
                Some(opening @ (Opening::File(_) | Opening::Body(Body::Edit(_)))) => {
                    self.open(tag, opening)
                }
                _ => false,
            },
            State::Prose if tag.name == "html" => {
                self.in_html = !tag.closing && !self.mid_line;
                false
            }
            State::Prose if tag.closing && !self.after_backtick && !self.in_html => {
                if tag.name.starts_with("think") && !std::mem::replace(&mut self.has_thought, true)
                {
                    self.pieces.push(Piece::Retraction);
                }

                if self.prose_since_tag && matches!(tag.name, "file" | "edit" | "boltAction") {
                    let why = format!(
                        "{} has no opening tag with a path, so nothing was saved from the text before it",
                        tag.text
                    );
                    self.pieces
                        .push(Piece::Action(Action::malformed(None, why)));
                }

                self.markup(tag)
            }
            _ => match opening {
                Some(Opening::Body(Body::Search | Body::Command)) if self.in_html => false,
                Some(opening) => self.open(tag, opening),
                None => false,
            },
        }
    }

    fn open(&mut self, tag: &Tag<'_>, opening: Opening) -> bool {
        self.leave_state();
        self.in_html = false;

        if !matches!(opening, Opening::Body(_)) {
            self.markup(tag);
        }

        match opening {
            Opening::File(path) => {
                self.pieces.push(Piece::FileStart(path.clone()));
                let file = File {
                    path,
                    name: tag.name,
                    content: String::new(),
                    at_start: true,
                    quoted: false,
                    nested: false,
                    doubted: false,
                    held: None,
                };

                self.state = State::File(file);
            }
            Opening::Body(body) => {
                self.state = State::Body {
                    body,
                    name: tag.name,
                    opener: tag.text.to_owned(),
                    text: String::new(),
                }
            }
            Opening::Action(action) => self.pieces.push(Piece::Action(action)),
            Opening::Think => self.thinking = true,
            Opening::Frame => {}
        }

        true
    }

    fn markup(&mut self, tag: &Tag<'_>) -> bool {
        self.pieces.push(Piece::Markup(tag.text.to_owned()));
        true
    }

    fn leave_state(&mut self) {
        let state = std::mem::take(&mut self.state);
        self.leave(state);
    }

    fn leave(&mut self, state: State) {
        match state {
            State::Prose => {}
            State::File(File {
                path,
                content,
                held,
                doubted,
                quoted,
                ..
            }) => {
                let action = if doubted && quoted
                    || held.is_none() && repair::evidently_broken(&path, &content)
                {
                    Action::malformed(
                        Some(&path),
                        "The file has no closing tag of its own, so it was not saved, nor was any file inside it",
                    )
                } else {
                    Action::Write { path, content }
                };

                let (closer, prose) = held.unwrap_or_default();
                self.pieces.extend([
                    Piece::Markup(closer),
                    Piece::Action(action),
                    Piece::Prose(prose),
                ]);
            }
            State::Body {
                body: Body::Edit(path),
                opener,
                text,
                ..
            } => {
                self.pieces.extend([
                    Piece::Markup(opener + &text),
                    Piece::Action(Action::malformed(
                        Some(&path),
                        "The edit has no closing tag",
                    )),
                ]);
            }
            // Never closed, so it was a mention and no request.
            State::Body { opener, text, .. } => self.pieces.push(Piece::Prose(opener + &text)),
        }
    }
}

impl File {
    /// Whether the end of the last line looks like part of a comment.
    fn in_comment(&self) -> bool {
        let end = &self.content[self
            .content
            .ceil_char_boundary(self.content.len().saturating_sub(200))..];
        let line = end.rsplit('\n').next().unwrap_or_default().trim_start();
        line.starts_with(['#', '*'])
            || line.contains("// ")
            || line.contains("/* ") && !line.contains("*/")
    }

    fn append(&mut self, text: &str) -> Piece {
        let start = self.content.len();
        self.content.push_str(text);
        let is_escaped = |at: usize| self.content[..start + at].ends_with('\\');
        self.quoted ^= text
            .match_indices('`')
            .filter(|(at, _)| !is_escaped(*at))
            .count()
            % 2
            == 1;

        Piece::FileText(text.to_owned())
    }
}
