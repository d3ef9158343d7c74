//! What has been heard of an agent, in the words that all the formats share.

use std::collections::{BTreeSet, HashMap};

use indexmap::IndexMap;

use super::Format;
use crate::protocol::ids::Micros;
use crate::protocol::log::{Body, State, Tokens, ToolUse, Usage, UsageSource};
use crate::protocol::runs::{Ending, Verdict};

/// An agent that never reports its results must not fill the memory with calls.
const OPEN_TOOLS: usize = 256;

pub struct Said {
    /// As the line says.
    pub at: Option<i64>,
    pub what: What,
}

pub enum What {
    Begin(Format),
    /// Of the agent itself, or of the subagent with that id.
    Event(Option<String>, Body),
    /// What came between the agent's lines.
    Other(Body),
    Subagent {
        id: String,
        name: Option<String>,
        parent: Option<String>,
        state: State,
    },
    /// With the agent's last verdict.
    End(Option<Verdict>),
}

#[derive(Default)]
pub struct Heard {
    pub said: Vec<Said>,
    /// Of the line at hand.
    pub at: Option<i64>,
    /// The latest time that a line of this agent has named.
    pub latest: Option<i64>,
    pub subagent: Option<String>,
    pub ending: Option<Ending>,
    pub over: bool,
    /// Its prompt was ours, and is not worth showing.
    pub briefed: bool,

    /// Those at work.
    pub subagents: BTreeSet<String>,
    pub aliases: HashMap<String, String>,
    tools: IndexMap<String, (Option<String>, ToolUse)>,
}

impl Heard {
    pub fn begin(&mut self, format: Format) {
        self.go_on();
        self.push(What::Begin(format));
    }

    /// Sets the time of the line at hand to the one that it names. With `fill_gaps`, a line that names none gets the time
    /// of the line before it, and the agent's first lines get the first time that is named.
    pub fn set_time(&mut self, named: Option<i64>, fill_gaps: bool) {
        if fill_gaps && named.is_some() && self.latest.is_none() {
            let start = self
                .said
                .iter()
                .rposition(|said| matches!(said.what, What::Begin(_)))
                .unwrap_or(0);
            for said in &mut self.said[start..] {
                said.at = said.at.or(named);
            }
        }

        self.at = named.or(self.at.filter(|_| fill_gaps));
        self.latest = self.latest.max(named);
    }

    pub fn end(&mut self) {
        for (subagent, tool) in std::mem::take(&mut self.tools).into_values() {
            self.push(What::Event(
                subagent,
                Body::Tool(ToolUse {
                    state: State::Cancelled,
                    ..tool
                }),
            ));
        }

        std::mem::take(&mut self.subagents)
            .into_iter()
            .for_each(|id| self.subagent(&id, None, State::Cancelled));
        self.push(What::End(
            self.ending.as_ref().and_then(|ending| ending.verdict),
        ));
    }

    pub fn event(&mut self, body: Body) {
        self.push(What::Event(self.subagent.clone(), body));
    }

    pub fn other(&mut self, body: Body) {
        match (self.said.last_mut(), body) {
            (
                Some(Said {
                    what: What::Other(Body::Log { text }),
                    ..
                }),
                Body::Log { text: more },
            ) => text.push_str(&more),
            (_, body) => self.said.push(Said {
                at: None,
                what: What::Other(body),
            }),
        }
    }

    pub fn progress(&mut self, text: &str) {
        if !text.trim().is_empty() {
            self.event(Body::Progress {
                text: text.to_owned(),
            });
        }
    }

    /// A warning, which is no verdict.
    pub fn remark(&mut self, text: &str) {
        self.event(Body::Log {
            text: format!("{text}\n"),
        });
        self.progress(text);
    }

    /// A whole message. `shown` says that it has come in deltas already.
    pub fn message(&mut self, text: &str, shown: bool) {
        if !text.trim().is_empty() {
            self.event(Body::Text {
                text: format!("{}\n\n", if shown { "" } else { text }),
            });
            self.progress(text);
        }
    }

    pub fn thought(&mut self, text: &str, shown: bool) {
        if !text.trim().is_empty() {
            self.event(Body::Thinking {
                text: format!("{}\n\n", if shown { "" } else { text }),
            });
        }
    }

    /// What the agent was asked, as a quotation.
    pub fn prompt(&mut self, text: &str) {
        let quoted: String = text
            .trim()
            .lines()
            .map(|line| format!("> {line}\n"))
            .collect();
        if !quoted.is_empty() && (!self.briefed || self.subagent.is_some()) {
            self.event(Body::Text {
                text: quoted + "\n",
            });
        }
    }

    pub fn tool(&mut self, tool: ToolUse) {
        self.tools.shift_remove(&tool.id);
        if tool.state == State::Running {
            self.tools
                .drain(..self.tools.len().saturating_sub(OPEN_TOOLS));
            self.tools
                .insert(tool.id.clone(), (self.subagent.clone(), tool.clone()));
        }

        self.event(Body::Tool(tool));
    }

    /// The call may be lost, as in the tail of a long file.
    pub fn result(&mut self, id: &str, succeeded: bool, output: &str, exit_code: Option<i32>) {
        let call = self.tools.get(id).map_or_else(
            || super::tools::call(id, "a tool", &Default::default(), ""),
            |known| known.1.clone(),
        );
        let output = Some(output.to_owned()).filter(|output| !output.is_empty());
        self.tool(ToolUse {
            state: State::ended(succeeded),
            output,
            exit_code,
            ..call
        });
    }

    pub fn subagent(&mut self, id: &str, name: Option<&str>, state: State) {
        if state.is_open() {
            self.subagents.insert(id.to_owned());
        } else {
            self.subagents.remove(id);
        }

        let parent = self.subagent.clone().filter(|parent| parent != id);
        self.push(What::Subagent {
            id: id.to_owned(),
            name: name.map(str::to_owned),
            parent,
            state,
        });
    }

    pub fn usage(
        &mut self,
        model: &str,
        tokens: Tokens,
        cost_micros: Option<Micros>,
        estimated: bool,
    ) {
        if tokens != Tokens::default() || cost_micros.is_some_and(|cost| cost.0 > 0) {
            let model = model.to_owned();
            let purpose = "work".to_owned();
            self.event(Body::Usage(Usage {
                model,
                purpose,
                tokens,
                cost_micros,
                source: UsageSource::Agent,
                estimated,
            }));
        }
    }

    /// With no `error`, a success.
    pub fn verdict(&mut self, reason: Option<&str>, error: Option<&str>) {
        self.progress(&error.map_or("Finished".to_owned(), |error| format!("Failed: {error}")));
        let verdict = Some(if error.is_some() {
            Verdict::Failed
        } else {
            Verdict::Succeeded
        });

        self.ending = Some(Ending {
            verdict,
            reason: reason.map(str::to_owned),
            error: error.map(str::to_owned),
            ..Ending::default()
        });

        self.over = true;
    }

    /// It is at work again, so an earlier verdict was not its last.
    pub fn go_on(&mut self) {
        (self.ending, self.over) = (None, false);
    }

    fn push(&mut self, what: What) {
        self.said.push(Said { at: self.at, what });
    }
}
