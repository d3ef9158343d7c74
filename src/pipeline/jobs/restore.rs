//! Restores an earlier version.

use super::new_version::NewVersion;
use crate::pipeline::{PipelineError, RunContext};
use crate::protocol::ids::Digest;

/// Makes a new version from an earlier one's `tree`, and previews it if it passes the checks.
pub async fn run(context: RunContext<'_>, tree: &Digest) -> Result<(), PipelineError> {
    let mut version = NewVersion::begin(context).await?;

    if !version.is_stored {
        version.draft.reset_to(tree).await?;
        let template = context
            .store
            .template_of(&version.draft.project.id, tree)
            .await?;
        version.store(template.as_deref(), Vec::new()).await?;
    }

    version.preview("The files are saved").await
}
