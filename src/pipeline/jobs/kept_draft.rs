//! Merges a person's changes into the draft that a failed run left, so that neither side's work is
//! lost.

use bytes::Bytes;

use crate::files::{FilesError, Merge, Tree, merge_lines};
use crate::pipeline::{Draft, PipelineError};
use crate::protocol::ids::Digest;
use crate::protocol::projects::{FileChange, ProjectPath};
use crate::protocol::runs::{Problem, Severity};
use crate::toolchain::data_client::TYPES_FILE;

const DELETED_BY_HAND: &str =
    "This change removes a file that the kept draft has changed. The draft keeps it.";
const DELETED_IN_DRAFT: &str = "The kept draft had removed this file. It now has yours.";
const SAME_LINES_CHANGED: &str = "The kept draft has changed the same lines. It now holds both \
                                  sides, yours first, and the agent must settle them before the \
                                  draft can be previewed.";
const NOT_MERGEABLE: &str =
    "The kept draft had changed this file too, and it cannot be merged. The draft now has yours.";

/// Applies the changes from `head` to `draft` to the project's kept draft, and logs each conflict.
///
/// Returns the digest of the merged files, or `None` if the project has no kept draft.
pub async fn merge_changes(
    draft: &Draft<'_>,
    head: &Tree,
    step: &str,
) -> Result<Option<Digest>, PipelineError> {
    let context = draft.context;
    let Some(kept) = &draft.project.draft else {
        return Ok(None);
    };
    let mut kept = context.load_tree(kept).await?;

    for change in draft.tree.changes_since(head) {
        if let Some(message) = merge_change(draft, &mut kept, &change).await? {
            let warning =
                Problem::new(Severity::Warning, "merge_conflict", message).with_path(&change.path);
            context.log_problem(step, warning);
        }
    }

    kept.check().map_err(edit_refused)?;
    Ok(Some(context.files.save_tree(&kept).await?))
}

/// Merges the change to one file. Returns what the user must be told, unless it merged cleanly.
async fn merge_change(
    draft: &Draft<'_>,
    kept: &mut Tree,
    change: &FileChange,
) -> Result<Option<&'static str>, PipelineError> {
    let files = draft.context.files;
    let FileChange {
        path,
        before,
        after,
    } = change;

    let in_kept = kept.get(path.as_str()).map(|entry| entry.hash.clone());
    if in_kept == *before || in_kept == *after {
        copy_file(&draft.tree, kept, path);
        return Ok(None);
    }

    // The lock file follows package.json, and the types follow data.json, so either side's will do.
    if draft.template.protects(path) || path.as_str() == TYPES_FILE {
        return Ok(None);
    }
    let Some(after) = after else {
        return Ok(Some(DELETED_BY_HAND));
    };
    let Some(in_kept) = in_kept else {
        copy_file(&draft.tree, kept, path);
        return Ok(Some(DELETED_IN_DRAFT));
    };

    let base = match before {
        Some(before) => files.get(before).await?,
        None => Bytes::new(),
    };
    let ours = files.get(after).await?;
    let theirs = files.get(&in_kept).await?;
    let merge = tokio::task::spawn_blocking(move || merge_lines(&base, &ours, &theirs));

    let (merged, message) = match merge.await.map_err(edit_refused)? {
        Some(Merge::Clean(merged)) => (merged, None),
        Some(Merge::Conflict(merged)) => (merged, Some(SAME_LINES_CHANGED)),
        None => {
            copy_file(&draft.tree, kept, path);
            return Ok(Some(NOT_MERGEABLE));
        }
    };

    match files.write(kept, path.clone(), merged.into()).await {
        Ok(()) => Ok(message),
        Err(FilesError::Storage(error)) => Err(error.into()),
        Err(FilesError::NoRoom(error)) => Err(edit_refused(error)),
    }
}

/// Makes `path` in `kept` as it is in `source`. A file and a folder cannot share a name, so
/// whatever is in the way is removed.
fn copy_file(source: &Tree, kept: &mut Tree, path: &ProjectPath) {
    if source.get(path.as_str()).is_some() {
        kept.retain(|other| !other.is_within(path) && !path.is_within(other));
    }

    kept.copy_from(source, path);
}

fn edit_refused(error: impl ToString) -> PipelineError {
    PipelineError::failed("edit_refused", error)
}
