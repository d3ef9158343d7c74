//! The agent: ask the model or an outside agent, carry out its calls, check the draft, and end with a reason.

mod act;
mod action;
mod ahead;
mod approval;
mod arguments;
mod ask;
mod baseline;
mod binary;
mod checks;
mod edit;
mod framework;
mod images;
mod kept_draft;
mod listen;
mod manual;
mod outside;
mod patch;
mod plan;
mod production;
mod prompt;
mod recording;
mod recover;
mod repair;
mod retry;
mod runaway;
mod secrets;
mod side;
mod stub;
mod tags;
mod tools;
mod turn;
mod verify;
mod web;

use std::collections::{HashMap, HashSet};
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::error::Elapsed;

use self::ahead::Ahead;
use self::ask::{Line, Replies};
use self::plan::Next;
use self::turn::{Piece, Turn};
use crate::accounts::addresses::PreviewNames;
use crate::blob::BlobError;
use crate::config::{self, Config};
use crate::events::Writer;
use crate::fetch::Reader;
use crate::files::{Files, Tree, UpkeepError};
use crate::meter::{Gateway, Models};
use crate::protocol::billing::Quote;
use crate::protocol::ids::now_millis;
use crate::protocol::log::{State, Status, StatusChange};
use crate::protocol::projects::ProjectPath;
use crate::protocol::runs::{Report, RunKind, Source, Stage};
use crate::protocol::sites::BuildPurpose;
use crate::protocol::text::to_json;
use crate::store::{
    CommitError, Effect, ProjectRow, Refusal, RunRow, Shortfall, Store, StoreError,
};
use crate::token::Signer;
use crate::toolchain::{BuildError, Recipe, Target, Template, Toolchain, Warmth};

pub use self::recording::{RecordError, example, record};

const KEPT: &str = "Any changes are kept: send another message to go on.";

pub struct Agent {
    pub config: Arc<Config>,
    pub store: Store,
    pub files: Files,
    pub models: Models,
    pub toolchain: Toolchain,
    pub reader: Reader,
    pub gateway: Gateway,
    pub signer: Signer,
}

/// One worker's time with one run.
struct Work<'a> {
    agent: &'a Agent,
    run: &'a RunRow,
    log: &'a Writer,
    project: ProjectRow,
    template: &'static Template,
    recipe: Recipe,
    warmth: Option<Warmth>,
    ahead: Arc<Ahead>,
    turns: Vec<Turn>,
    draft: Tree,
    shown: listen::Shown,
    history: prompt::History,
    /// Attachments as the model is sent them.
    fitted: HashMap<crate::protocol::ids::Digest, crate::llm::Image>,
    /// Of the model that was asked last: whether it is sent images, and how much of one result it can take.
    sees: bool,
    result_chars: usize,
    /// The faults that the app had before the run, by the stage that finds them.
    baselines: HashMap<Stage, Vec<String>>,
    /// The latest draft that had only type errors.
    usable: Option<(checks::Built, Report)>,
    noted: HashSet<String>,
    /// The project's secret files, which the agent may neither read nor change.
    withheld: HashSet<ProjectPath>,
}

/// Why the loop cannot go on.
enum Halt {
    Fail(StatusChange),
    /// There is no money for the next call.
    Short(Shortfall),
    Wait(Box<Quote>),
    /// The run is no longer ours, or the store is away. Whoever claims it next resumes it.
    Lost(CommitError),
}

impl Agent {
    /// Takes a run from wherever its stored turns stand to its end. Dropping the future stops the model call and any process.
    pub async fn run(&self, run: &RunRow, log: &Writer) -> Result<(), CommitError> {
        let limit = self.config.limits.run_seconds.get();
        let spent = Duration::from_millis(run.summary.started_at.map_or(0, |start| {
            (now_millis() - start - run.summary.waited_millis).max(0) as u64
        }));
        let time = config::seconds(limit.unwrap_or(u32::MAX)).saturating_sub(spent);
        let deadline = tokio::time::Instant::now() + time;

        // The margin is for showing a usable draft once the conversation has run out of time.
        let ending = match tokio::time::timeout_at(
            deadline + crate::limits::LAST_WORDS,
            self.work(run, log, deadline),
        )
        .await
        .unwrap_or_else(|_| Err(self.out_of_time()))
        {
            Ok(()) => return Ok(()),
            Err(Halt::Lost(error)) => return Err(error),
            Err(Halt::Fail(failure)) => Effect::End(failure),
            Err(Halt::Short(shortfall)) => Effect::End(spent_up(shortfall)),
            Err(Halt::Wait(quote)) => {
                Effect::Wait(quote, config::seconds(self.config.credits.quote_seconds))
            }
        };

        log.commit(vec![ending]).await
    }

    fn preview_name(&self, project: &ProjectRow) -> String {
        PreviewNames::of(&self.config, &self.models.vault, project).current()
    }

    fn out_of_time(&self) -> Halt {
        let limit = self.config.limits.run_seconds.0;
        Halt::fail(
            "time_limit",
            format!(
                "The run took more than {limit} seconds (limits.run_seconds). Send another message to go on."
            ),
        )
    }

    async fn work(
        &self,
        run: &RunRow,
        log: &Writer,
        deadline: tokio::time::Instant,
    ) -> Result<(), Halt> {
        let replies = match &run.input.source {
            Source::Enhance(id) => {
                return self
                    .enhance(run, log, &self.model(&run.user, id).await?)
                    .await;
            }
            Source::Model(id) => Some(Replies::Model(Box::new(Line::to(
                self.model(&run.user, id).await?,
            )))),
            Source::Recording(digest) => Some(Replies::Recording(self.recording(digest).await?)),
            Source::Edit { .. }
            | Source::Restore(_)
            | Source::Rebuild { .. }
            | Source::ShowDraft
            | Source::Import(_)
            | Source::Publish { .. }
            | Source::Package { .. }
            | Source::Mirror(_)
            | Source::Builder { .. } => None,
        };

        let outsiders = match &run.input.source {
            Source::Builder {
                model: Some(id), ..
            } => Some(self.model(&run.user, id).await?),
            _ => None,
        };

        let project = match &run.project {
            Some(id) => self.store.project(id).await?,
            None => None,
        };
        let mut project = project
            .ok_or_else(|| Halt::fail("project_gone", "The run's project does not exist."))?;
        let own = if let Some(Replies::Model(line)) = &replies {
            Some(&line.model)
        } else {
            None
        };
        if project.open != Default::default() && (own.is_some() || run.kind == RunKind::Builder) {
            self.choose(run, log, &mut project, own.or(outsiders.as_ref()))
                .await?;
        }

        let mut work = self.resume(run, log, project).await?;
        let ended = match (replies, &run.input.source) {
            (Some(replies), _) => {
                within(deadline, work.getting_ahead(), work.converse(replies)).await
            }
            (None, Source::Builder { id, .. }) => {
                let model = match &outsiders {
                    Some(model) => self.models.name_for_agent(&run.user, model).await?,
                    None => String::new(),
                };
                work.ahead.expect(&work.draft);
                within(deadline, work.getting_ahead(), work.delegate(id, &model)).await
            }
            (None, source @ (Source::Edit { .. } | Source::Restore(_) | Source::Import(_))) => {
                return work.save_edit(source).await;
            }
            (None, Source::Rebuild { anyway }) => return work.rebuild(*anyway).await,
            (
                None,
                Source::Publish {
                    version,
                    name,
                    audience,
                    confirm_access,
                },
            ) => {
                return work
                    .publish_site(*version, name, *audience, *confirm_access)
                    .await;
            }
            (None, Source::Package { version }) => return work.package(*version).await,
            (None, _) => return work.show_draft().await,
        };

        let halt = match ended.unwrap_or_else(|_| Err(self.out_of_time())) {
            Ok(()) => return Ok(()),
            Err(Halt::Short(shortfall)) => work.ask_for_more(shortfall).await,
            Err(halt) => halt,
        };
        match halt {
            Halt::Fail(failure) => work.fall_back(failure).await,
            Halt::Short(shortfall) => work.fall_back(spent_up(shortfall)).await,
            halt => Err(halt),
        }
    }

    async fn resume<'a>(
        &'a self,
        run: &'a RunRow,
        log: &'a Writer,
        project: ProjectRow,
    ) -> Result<Work<'a>, Halt> {
        let template = template(&project.template)?;
        let preview_name = self.preview_name(&project);
        let recipe = Recipe {
            purpose: BuildPurpose::Preview,
            origin: self.config.app_origin(&preview_name),
            base: self.config.app_base(&preview_name),
            variables: project.variables.clone(),
        };

        let turns = turn::load(&self.store, &run.id).await?;
        let head = self.files.tree(&project.tree).await?;

        // A person edits what they see, which is the head.
        let kept = project.draft.as_ref().filter(|_| run.kind != RunKind::Edit);
        let mut draft = Tree::clone(
            &*self
                .files
                .tree(
                    turns
                        .last()
                        .map(|turn| &turn.draft)
                        .or(kept)
                        .unwrap_or(&project.tree),
                )
                .await?,
        );

        if turns.is_empty() {
            // A file may have been locked since the kept draft changed it.
            draft.restore(&head, |path| {
                project.locked.iter().any(|locked| path.is_within(locked))
            });
        }

        let for_preview = !matches!(
            run.input.source,
            Source::Publish { .. } | Source::Package { .. }
        );
        let mut work = Work {
            warmth: for_preview
                .then(|| self.toolchain.warm(&project.id, template))
                .flatten(),
            ahead: Arc::default(),
            agent: self,
            run,
            log,
            project,
            template,
            recipe,
            turns,
            draft,
            shown: Default::default(),
            history: Default::default(),
            fitted: HashMap::new(),
            sees: true,
            result_chars: crate::limits::RESULT_CHARS,
            baselines: HashMap::new(),
            usable: None,
            noted: HashSet::new(),
            withheld: HashSet::new(),
        };

        if run.kind != RunKind::Edit {
            work.withheld = work.withheld_files().await?;
        }

        if work.turns.is_empty() {
            work.store(
                Piece::Message {
                    content: run.input.content.clone(),
                },
                None,
            )
            .await?;
        }

        Ok(work)
    }
}

/// `beside` is dropped with the work.
async fn within<T>(
    deadline: tokio::time::Instant,
    beside: impl Future<Output = Infallible>,
    work: impl Future<Output = T>,
) -> Result<T, Elapsed> {
    tokio::select! {
        ended = tokio::time::timeout_at(deadline, Box::pin(work)) => ended,
        never = Box::pin(beside) => match never {},
    }
}

impl<'a> Work<'a> {
    fn getting_ahead(&self) -> impl Future<Output = Infallible> + use<'a> {
        let toolchain = &self.agent.toolchain;
        let ahead = self.ahead.clone();
        let project = self.project.id.clone();
        let template = self.template;
        let recipe = self.recipe.clone();
        let warm = self.warmth.is_some();
        let ready = self
            .warmth
            .as_ref()
            .filter(|warmth| !warmth.is_new)
            .map(|_| self.draft.clone());

        async move {
            ahead
                .work(
                    toolchain,
                    Target {
                        project: &project,
                        template,
                        recipe: &recipe,
                        warm,
                    },
                    ready.as_ref(),
                )
                .await
        }
    }

    async fn converse(&mut self, mut replies: Replies) -> Result<(), Halt> {
        if matches!(replies, Replies::Model(_)) {
            self.history = self.load_history().await?;
            self.read_named_pages().await?;
        }
        loop {
            let next = plan::next(
                &self.turns,
                &self.project.tree,
                self.project.version.is_some(),
                &self.agent.config,
            );

            self.end_finished_turn();
            match next {
                Next::Ask { turn, purpose } => {
                    self.ahead.expect(&self.draft);
                    self.ask(&mut replies, turn, purpose).await?;
                }
                Next::Act {
                    turn,
                    index,
                    action,
                } => self.act(turn, index, &action).await?,
                Next::Check { turn } => {
                    if self.verify(turn).await? {
                        return Ok(());
                    }
                }
                Next::Remind(text) => self.store(Piece::Reminder { text }, None).await?,
                Next::End(change) if change.status == Status::Failed => {
                    return Err(Halt::Fail(change));
                }
                Next::End(change) => return Ok(self.log.commit(vec![Effect::End(change)]).await?),
            }
        }
    }

    /// The checkpoint: the piece, the draft and the events that led to them are one commit.
    async fn store(
        &mut self,
        piece: Piece,
        also: impl IntoIterator<Item = Effect>,
    ) -> Result<(), Halt> {
        let draft = self.agent.files.save(&self.draft).await?;
        let effect = Effect::StoreTurn {
            body: to_json(&piece).into_bytes(),
            draft: draft.clone(),
        };

        self.log
            .commit(also.into_iter().chain([effect]).collect())
            .await?;
        self.turns.push(Turn { piece, draft });
        Ok(())
    }

    /// A turn's step spans the reply and its calls.
    fn end_finished_turn(&self) {
        let exchanges = turn::exchanges(&self.turns);
        if let Some(last) = exchanges
            .last()
            .filter(|last| last.outcomes.len() == last.reply.calls.len())
        {
            self.log
                .end_step(&turn_step(exchanges.len()), State::ended(!last.was_cut()));
        }
    }

    fn target(&self) -> Target<'_> {
        Target {
            project: &self.project.id,
            template: self.template,
            recipe: &self.recipe,
            warm: self.warmth.is_some(),
        }
    }
}

fn template(name: &str) -> Result<&'static Template, Halt> {
    let unknown = || {
        Halt::fail(
            "unknown_template",
            format!("This release has no template `{name}`. Upgrade appkiln."),
        )
    };
    Template::stored(name).ok_or_else(unknown)
}

fn spent_up(shortfall: Shortfall) -> StatusChange {
    StatusChange::failed(
        shortfall.purse.code(),
        crate::protocol::text::sentence(&shortfall.to_string()),
    )
}

fn turn_step(turn: usize) -> String {
    format!("turn-{turn}")
}

impl Halt {
    fn fail(reason: &str, error: impl ToString) -> Self {
        Self::Fail(StatusChange::failed(
            reason,
            crate::protocol::text::sentence(&error.to_string()),
        ))
    }
}

impl From<CommitError> for Halt {
    fn from(error: CommitError) -> Self {
        match error {
            CommitError::Refused(Refusal::Short(shortfall)) => Self::Short(shortfall),
            CommitError::Refused(Refusal::Unpriced(_)) => Self::fail("unpriced_model", error),
            CommitError::Refused(Refusal::TokensSpent { .. }) => {
                Self::fail("token_limit", format!("{error}. {KEPT}"))
            }
            error => Self::Lost(error),
        }
    }
}

impl From<StoreError> for Halt {
    fn from(error: StoreError) -> Self {
        Self::Lost(error.into())
    }
}

impl From<BlobError> for Halt {
    fn from(error: BlobError) -> Self {
        Self::fail("storage_failed", error)
    }
}

impl From<UpkeepError> for Halt {
    fn from(error: UpkeepError) -> Self {
        match error {
            UpkeepError::Store(error) => error.into(),
            UpkeepError::Storage(_) | UpkeepError::Foreign => Self::fail("storage_failed", error),
        }
    }
}

impl From<BuildError> for Halt {
    fn from(error: BuildError) -> Self {
        let reason = match error {
            BuildError::Project(_) => "checks_failed",
            BuildError::Install(_) => "install_failed",
            BuildError::Sandbox(_) => "sandbox_unavailable",
            BuildError::Storage(_) => "storage_failed",
        };
        Self::fail(reason, error)
    }
}
