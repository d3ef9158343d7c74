//! The files that a run is changing, and how they are checkpointed and resumed.

mod data;
mod data_client;
mod edit;
mod packages;
mod protection;
mod secrets;

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use super::checkpoint::{Checkpoint, StoredCheckpoint};
use super::{PipelineError, RunContext};
use crate::files::Tree;
use crate::protocol::ids::Digest;
use crate::protocol::projects::ProjectPath;
use crate::protocol::runs::RunKind;
use crate::protocol::text::to_json;
use crate::store::{Effect, ProjectRow};
use crate::toolchain::Template;

pub use self::edit::{EditResult, EditStatus};

/// The text that viewers have been sent for each file that is neither saved nor discarded yet.
pub type StreamedFiles = HashMap<ProjectPath, String>;

/// The files that a run is changing. Nobody is served from a draft.
pub struct Draft<'a> {
    pub(super) context: RunContext<'a>,
    /// The project as it was when this worker took the run. Only its locks are kept up to date.
    pub project: ProjectRow,
    pub template: &'static Template,
    /// The files as they stand now.
    pub tree: Tree,
    /// The digest of the files that the run started with.
    pub start: Digest,
    pub streamed: StreamedFiles,
    /// The project's secret files, which an agent may neither read nor change.
    withheld: HashSet<ProjectPath>,
}

impl<'a> Draft<'a> {
    /// Opens a run's draft at its last checkpoint, and stores the first checkpoint of a new run.
    ///
    /// Also returns the run's checkpoints, oldest first.
    pub async fn open(
        context: RunContext<'a>,
        project: ProjectRow,
    ) -> Result<(Self, Vec<StoredCheckpoint>), PipelineError> {
        let template = stored_template(&project.template)?;
        let mut checkpoints = StoredCheckpoint::load_all(context.store, &context.run.id).await?;

        let mut draft = Self {
            context,
            template,
            tree: context.load_tree(&project.tree).await?,
            start: project.tree.clone(),
            project,
            streamed: StreamedFiles::new(),
            withheld: HashSet::new(),
        };
        if !draft.is_edited_by_hand() {
            draft.withheld = draft.find_withheld_files().await?;
        }

        if let Some(last) = checkpoints.last() {
            draft.reset_to(&last.draft).await?;
        } else {
            draft.continue_kept_draft().await?;
            let content = context.run.input.content.clone();
            checkpoints.push(
                draft
                    .checkpoint(&Checkpoint::Started { content }, Vec::new())
                    .await?,
            );
        }
        draft.start = checkpoints[0].draft.clone();

        Ok((draft, checkpoints))
    }

    /// Stores `record` and the files as they stand, in one commit with `effects` and with the
    /// events logged so far.
    pub async fn checkpoint(
        &self,
        record: &impl Serialize,
        mut effects: Vec<Effect>,
    ) -> Result<StoredCheckpoint, PipelineError> {
        let row = StoredCheckpoint {
            body: to_json(record).into_bytes(),
            draft: self.context.files.save_tree(&self.tree).await?,
        };

        effects.push(Effect::StoreTurn {
            body: row.body.clone(),
            draft: row.draft.clone(),
        });
        self.context.log.commit(effects).await?;

        Ok(row)
    }

    /// Replaces all of the files with those of a stored tree.
    pub async fn reset_to(&mut self, tree: &Digest) -> Result<(), PipelineError> {
        self.tree = self.context.load_tree(tree).await?;
        Ok(())
    }

    /// Switches to the template that is stored under `name`.
    pub(super) fn set_template(&mut self, name: &str) -> Result<(), PipelineError> {
        self.template = stored_template(name)?;
        Ok(())
    }

    /// Starts an agent from the draft that a failed run left, if there is one. A person edits what
    /// they see, which is the head.
    async fn continue_kept_draft(&mut self) -> Result<(), PipelineError> {
        if !self.is_edited_by_hand()
            && let Some(kept) = &self.project.draft
        {
            self.tree = self.context.load_tree(kept).await?;
            // A file may have been locked since the kept draft changed it.
            self.revert_locked_files().await?;
        }

        Ok(())
    }

    /// Returns whether the changes are a person's, and not an agent's.
    fn is_edited_by_hand(&self) -> bool {
        self.context.run.kind == RunKind::Edit
    }
}

/// Finds the template that a project or a version names.
fn stored_template(name: &str) -> Result<&'static Template, PipelineError> {
    Template::find(name).ok_or_else(|| {
        let message = format!("This release has no template `{name}`. Upgrade appkiln.");
        PipelineError::failed("unknown_template", message)
    })
}
