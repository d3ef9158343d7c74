//! Keeps a draft's copy of the data client, and its generated types, up to date.

use super::Draft;
use crate::files::FilesError;
use crate::pipeline::PipelineError;
use crate::protocol::log::{EventBody, FileState};
use crate::protocol::projects::ProjectPath;
use crate::protocol::runs::{Problem, Severity};
use crate::toolchain::data_client::{self, ClientCopy, TYPES_FILE};

impl Draft<'_> {
    /// Returns which data client the run started with. One that is locked cannot be replaced.
    pub async fn client_copy(&self) -> Result<ClientCopy, PipelineError> {
        let files = self.context.files;
        let start = files.tree(&self.start).await?;
        let copy = self.template.client_copy(files, &start).await?;

        let mut client = self.template.data_client().iter();
        let is_locked = client.any(|(path, _)| self.is_locked(&ProjectPath::from_static(path)));
        if copy == ClientCopy::Replaceable && is_locked {
            return Ok(ClientCopy::Earlier);
        }
        Ok(copy)
    }

    /// Replaces an earlier client once an agent works on the app's data, and makes the client's
    /// types follow data.json.
    pub(in crate::pipeline) async fn update_data_client(
        &mut self,
        step: &str,
    ) -> Result<(), PipelineError> {
        if self.needs_new_client().await? {
            for (path, text) in self.template.data_client() {
                self.write_generated(path, (*text).to_owned(), step).await?;
            }

            let message = "The app's data client was that of an earlier release.";
            let notice = Problem::new(Severity::Info, "old_data_client", message);
            self.context
                .log_problem(step, notice.with_repair("It was updated."));
        }

        let types = data_client::outdated_types(self.context.files, &self.tree).await?;
        if let Some(text) = types
            && !self.is_locked(&ProjectPath::from_static(TYPES_FILE))
        {
            self.write_generated(TYPES_FILE, text, step).await?;
        }

        Ok(())
    }

    async fn needs_new_client(&self) -> Result<bool, PipelineError> {
        if self.is_edited_by_hand() || self.client_copy().await? != ClientCopy::Replaceable {
            return Ok(false);
        }

        let files = self.context.files;
        let start = files.tree(&self.start).await?;
        let copy = self.template.client_copy(files, &self.tree).await?;
        Ok(copy == ClientCopy::Replaceable
            && data_client::works_on_data(files, &self.tree, &start).await?)
    }

    /// Writes a file that the toolchain provides. Viewers are told of it, but not sent its text.
    async fn write_generated(
        &mut self,
        path: &'static str,
        text: String,
        step: &str,
    ) -> Result<(), PipelineError> {
        let context = self.context;
        let path = ProjectPath::from_static(path);
        let event = EventBody::file(&path, FileState::Written).in_step(step);

        match context.files.write(&mut self.tree, path, text.into()).await {
            Ok(()) => {
                context.log.push(event);
                Ok(())
            }
            Err(FilesError::Storage(error)) => Err(error.into()),
            Err(FilesError::NoRoom(error)) => Err(PipelineError::failed("edit_refused", error)),
        }
    }
}
