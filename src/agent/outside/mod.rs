//! A run that an outside agent builds. Each time that it is started is one turn, and what it leaves passes the same checks.

mod door;
mod launch;

use std::fmt::Write;

use tokio::sync::mpsc;

use super::turn::{self, Exchange, Piece, Reply};
use super::{Halt, KEPT, Work, turn_step};
use crate::config::OutsideAgent;
use crate::limits;
use crate::meter::{Pass, Purpose};
use crate::mirror::Listener;
use crate::protocol::log::{Body, Event, RunScope, State, Status, StatusChange};
use crate::protocol::models::Finish;
use crate::protocol::runs::Ending;
use crate::protocol::text::{clip, tail};
use crate::toolchain::{BuildError, Session};

/// Of what it says, for the next turn and the next run.
const PROSE_BYTES: usize = 4000;

impl Work<'_> {
    pub(super) async fn delegate(&mut self, id: &str, model: &str) -> Result<(), Halt> {
        let config = &self.agent.config;
        let unknown = || {
            Halt::fail(
                "builder_failed",
                format!("this worker's settings have no builder `{id}`"),
            )
        };
        let agent = config.builders.get(id).ok_or_else(unknown)?;
        self.history = self.load_history().await?;

        loop {
            let all = turn::exchanges(&self.turns);
            let turn = all.len();
            let reports = all
                .iter()
                .filter(|exchange| exchange.report.is_some())
                .count();
            let unmended = |reason, report| {
                Halt::fail(
                    reason,
                    format!("the app fails its checks, and {id} did not mend it. {KEPT}\n{report}"),
                )
            };

            match all.last() {
                Some(Exchange {
                    report: Some(report),
                    ..
                }) if reports > config.checks.repairs as usize => {
                    return Err(unmended("checks_failed", report));
                }
                Some(last) if last.report.is_none() && !last.was_cut() => {
                    if let Some(report) = all
                        .iter()
                        .filter(|earlier| [earlier.written, earlier.after].contains(&last.after))
                        .find_map(|earlier| earlier.report)
                    {
                        return Err(unmended("no_progress", &report));
                    }

                    if *last.after == self.project.tree {
                        return Ok(self
                            .log
                            .commit(vec![crate::store::Effect::End(StatusChange::because(
                                Status::Succeeded,
                                "no_changes",
                            ))])
                            .await?);
                    }

                    if self.verify(turn).await? {
                        return Ok(());
                    }
                }
                _ => {
                    let purpose = if reports > 0 {
                        Purpose::Repair
                    } else {
                        Purpose::Work
                    };
                    self.session(id, agent, model, turn + 1, purpose).await?;
                }
            }
        }
    }

    async fn session(
        &mut self,
        id: &str,
        agent: &OutsideAgent,
        model: &str,
        turn: usize,
        purpose: Purpose,
    ) -> Result<(), Halt> {
        self.heed_declined_budget()?;
        let log = self.log;
        let step = turn_step(turn);
        let channel = (&self.run.id).into();
        log.start_step(
            &step,
            id,
            None,
            (turn > 1).then(|| turn_step(turn - 1)).as_deref(),
        );

        log.push(Body::progress("Preparing the sandbox").in_step(&step));
        // The install writes a lock file, which is no change of the agent's.
        let before = self.draft.clone();

        match self
            .install_missing(&format!("install-{turn}.0"), &step)
            .await
        {
            Ok(()) | Err(BuildError::Project(_)) => {}
            Err(error) => return Err(error.into()),
        }

        let _slot = self
            .agent
            .toolchain
            .agent_slot(|| log.push(Body::progress("Waiting for a free sandbox").in_step(&step)))
            .await;
        log.push(
            Body::progress(&format!(
                "{id} is {}",
                if purpose == Purpose::Repair {
                    "mending the app"
                } else {
                    "at work"
                }
            ))
            .in_step(&step),
        );

        let holder = Pass::holder(log.epoch());
        let token = self
            .agent
            .signer
            .mint(&channel, RunScope::Llm, limits::RELAY_LIFE, Some(&holder))
            .token;
        let (job, files) = launch::plan(
            agent,
            &self.run.id,
            &token,
            model,
            self.brief(&self.data_skill().await?),
        );

        let pass = Pass::new(channel, Some(log.epoch())).in_step(&step, purpose);
        let (writer, mut published) = mpsc::channel(4);
        let session = Session {
            agent,
            job,
            files,
            door: door::router(self.agent.gateway.clone(), pass.clone(), writer),
        };

        let mut listener = Listener::new(&step);
        let mut prose = String::new();
        let mut printed = String::new();
        let mut show = |events: Vec<Event>| {
            for event in events {
                if let (Body::Text { text } | Body::Log { text }, true) =
                    (&event.body, event.step.as_ref() == Some(&step))
                {
                    let kept = if matches!(event.body, Body::Text { .. }) {
                        &mut prose
                    } else {
                        &mut printed
                    };
                    *kept = tail(&format!("{kept}{text}"), PROSE_BYTES).to_owned();
                }
                log.push(event);
            }
        };

        let store = async {
            while let Some((events, stored)) = published.recv().await {
                log.send(events, Vec::new()).await?;
                let _ = stored.send(());
            }
            std::future::pending().await
        };

        let mut hear = |pipe, text: &str| show(listener.hear(pipe, text));
        let ran = tokio::select! {
            ran = self.agent.toolchain.run_agent(self.target(), &self.draft, session, &mut hear) => ran,
            lost = store => return lost,
        };

        let (events, ending) = listener.finish();
        show(events);
        let (exit, changes) = ran.map_err(|error| match error {
            BuildError::Project(why) => Halt::fail(
                "builder_failed",
                format!("the builder {id} did not finish: {why}"),
            ),
            error => error.into(),
        })?;
        if exit.omitted > 0 {
            log.push(
                Body::Log {
                    text: format!("\n[{} bytes of output left out]\n", exit.omitted),
                }
                .in_step(&step),
            );
        }

        if changes.written.is_empty() && changes.deleted.is_empty() {
            self.draft = before;
        }

        self.honour_locks(&step).await?;
        for problem in self.take_changes(changes, &step).await? {
            log.push(Body::Problem(problem).in_step(&step));
        }

        let judged = Ending {
            exit_code: Some(exit.code.unwrap_or(137)),
            ..ending
        }
        .judge();
        let done = judged.status == Status::Succeeded;
        log.end_step(&step, State::ended(done));
        let finish = if done { Finish::Stop } else { Finish::Length };
        let reply = Reply {
            blocks: Vec::new(),
            finish,
            prose: prose.trim().to_owned(),
            calls: Vec::new(),
            model: None,
            looped: false,
        };
        self.store(Piece::Reply(reply), None).await?;

        match pass.shortfall() {
            _ if done => Ok(()),
            Some(shortfall) => Err(Halt::Short(shortfall)),
            None => {
                let why = format!(
                    "{}\n{}",
                    judged.error.unwrap_or_default(),
                    tail(&printed, 800)
                );
                Err(Halt::fail(
                    "builder_failed",
                    format!("the builder {id} failed. {KEPT}\n{}", why.trim()),
                ))
            }
        }
    }

    /// Each start is a new conversation for the agent, so it is told everything.
    fn brief(&self, skills: &str) -> String {
        let mut text = format!(
            "{}\n{}\n{skills}",
            include_str!("../../../prompts/outside.md"),
            self.stack().0
        );
        if !self.project.locked.is_empty() {
            let paths: Vec<_> = self
                .project
                .locked
                .iter()
                .map(|path| path.as_str())
                .collect();
            let _ = writeln!(
                text,
                "These are locked, and a change to them is not kept: {}\n",
                paths.join(", ")
            );
        }

        let _ = writeln!(
            text,
            "{}# The request\n\n{}",
            self.history.describe(12_000, 12_000),
            self.run.input.content
        );
        for image in &self.run.input.images {
            let _ = writeln!(
                text,
                "\nThe user attached an image, which you cannot see. To show it in the app, use {} as its URL.",
                image.path
            );
        }

        let all = turn::exchanges(&self.turns);
        if let Some(last) = all.last() {
            let _ = writeln!(
                text,
                "\n# Your work so far\n\nThe files are as you left them. You said last:\n\n{}\n",
                clip(&last.reply.prose, 1500)
            );
            let report = all.iter().rev().find_map(|exchange| exchange.report);
            text.push_str(&report.map_or(
                "You were interrupted. Go on from there.".to_owned(),
                |report| format!("The app fails its checks. Mend this:\n\n{report}"),
            ));
        }

        text
    }
}
