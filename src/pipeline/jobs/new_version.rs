//! What saving, restoring and importing share: the files become a version first, and are built
//! afterwards, so a failed build never loses them.

use super::{build_or_fail, kept_draft};
use crate::files::Tree;
use crate::pipeline::checkpoint::Checkpoint;
use crate::pipeline::{CheckMode, Draft, Pipeline, PipelineError, RunContext, Target};
use crate::protocol::log::State;
use crate::store::Effect;

/// The id of the step that makes the version.
pub const SAVE_STEP: &str = "save";

/// A version that a job is making.
pub struct NewVersion<'a> {
    pub draft: Draft<'a>,
    /// Whether the version was stored before a crash, so that only its build is left to do.
    pub is_stored: bool,
    number: i64,
    /// The files before the job changed them.
    head: Tree,
}

impl<'a> NewVersion<'a> {
    /// Opens the run's draft and, unless the version is stored already, starts [`SAVE_STEP`].
    pub async fn begin(context: RunContext<'a>) -> Result<Self, PipelineError> {
        let project = context.load_project().await?;
        let (draft, checkpoints) = Draft::open(context, project).await?;

        // The version and its checkpoint are one commit, so neither exists without the other.
        let is_stored = checkpoints.iter().any(|row| {
            let checkpoint = serde_json::from_slice(&row.body);
            matches!(checkpoint, Ok(Checkpoint::VersionSaved { .. }))
        });

        let mut number = draft.project.version.unwrap_or(0);
        if !is_stored {
            number += 1;
            context.log.start_step(SAVE_STEP, "Save", None, None);
        }

        Ok(Self {
            head: draft.tree.clone(),
            draft,
            is_stored,
            number,
        })
    }

    /// Returns whether the draft differs from the project's head.
    pub fn has_changes(&self) -> bool {
        self.draft.tree != self.head
    }

    /// Stores the draft as the version, in one commit with `effects`. If `template` is given, it
    /// becomes the project's template.
    pub async fn store(
        &mut self,
        template: Option<&str>,
        mut effects: Vec<Effect>,
    ) -> Result<(), PipelineError> {
        let draft = &mut self.draft;
        let context = draft.context;
        draft.update_data_client(SAVE_STEP).await?;
        let tree = context.files.save_tree(&draft.tree).await?;

        if let Some(template) = template
            && template != draft.template.name
        {
            draft.set_template(template)?;
            effects.push(Effect::ChooseTemplate {
                template: template.to_owned(),
                tree: tree.clone(),
                name: draft.project.name.clone(),
            });
        }

        // An imported project has its files from the start, so in a first version all count as new.
        let no_files = Tree::default();
        let known_files = if draft.project.version.is_some() {
            &self.head
        } else {
            &no_files
        };
        for notice in draft.new_secret_notices(known_files).await? {
            context.log_problem(SAVE_STEP, notice);
        }

        let kept = kept_draft::merge_changes(draft, &self.head, SAVE_STEP).await?;
        effects.push(Effect::AddVersion {
            number: self.number,
            tree,
            kept,
        });

        context.log.end_step(SAVE_STEP, State::Succeeded);
        draft
            .checkpoint(&Checkpoint::version_saved(), effects)
            .await?;

        Ok(())
    }

    /// Checks the version, and moves the preview to it if it passes.
    ///
    /// `what_is_saved` starts the message of a failure, as in "The file is saved".
    pub async fn preview(mut self, what_is_saved: &str) -> Result<(), PipelineError> {
        let draft = &mut self.draft;
        let number = self.number;
        let failure = format!(
            "{what_is_saved} as version {number}, but the app fails its checks, so the preview \
             has not moved."
        );

        let mut pipeline = Pipeline::new(draft, Target::Preview);
        let build = build_or_fail(
            &mut pipeline,
            draft,
            CheckMode::AsIs,
            Some(SAVE_STEP),
            &failure,
        )
        .await?;

        pipeline
            .move_preview(draft, build, number, Vec::new())
            .await
    }
}
