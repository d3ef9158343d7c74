//! Finds the pulled work that a push would undo.
//!
//! A version grows from the one before it, and a restored version from the one that it restores. If
//! a pull is not among a version's ancestors, nobody decided against that pull's changes in it:
//! they are only missing.

use std::collections::{BTreeMap, HashSet};

use crate::blob::BlobError;
use crate::files::{Files, Tree};
use crate::protocol::projects::{
    FileChange, LastPush, UndoEffect, UndoneFile, VersionOrigin, VersionSource,
};

/// A project's versions, oldest first. Retention may have left gaps.
pub struct Lineage(pub Vec<VersionOrigin>);

impl Lineage {
    /// Returns the files in which pushing `version` would undo what a pull brought. `changes` are
    /// the changes that the push makes to the branch.
    pub async fn undone_by(
        &self,
        files: &Files,
        version: i64,
        last_push: Option<LastPush>,
        changes: &[FileChange],
    ) -> Result<Vec<UndoneFile>, BlobError> {
        let changes: BTreeMap<_, _> = changes
            .iter()
            .map(|change| (&change.path, change))
            .collect();
        let mut undone = BTreeMap::new();

        for index in self.missing_pulls(version, last_push) {
            let before = match index.checked_sub(1) {
                Some(previous) => files.tree(&self.0[previous].tree).await?,
                None => Tree::default().into(),
            };

            let after = files.tree(&self.0[index].tree).await?;
            for pulled in after.changes_since(&before) {
                let Some(pushed) = changes.get(&pulled.path) else {
                    continue;
                };

                let branch_lacks_it = pushed.before == pulled.before;
                let version_has_it = pushed.after == pulled.after;
                if !branch_lacks_it && !version_has_it {
                    undone.insert(pulled.path, undo_effect(pushed));
                }
            }
        }

        Ok(undone
            .into_iter()
            .map(|(path, effect)| UndoneFile { path, effect })
            .collect())
    }

    /// Returns the indexes of the pulls that the branch has, and that `version` did not grow from.
    fn missing_pulls(&self, version: i64, last_push: Option<LastPush>) -> Vec<usize> {
        let in_version = self.ancestors(version);
        let in_last_push = last_push
            .map(|push| self.ancestors(push.version))
            .unwrap_or_default();

        // A pull that the last push went without was given up then, and is not asked about again.
        let is_on_branch = |number: i64| match last_push {
            Some(push) if !in_last_push.is_empty() => {
                number > push.head || in_last_push.contains(&number)
            }
            _ => true,
        };

        let mut missing = Vec::new();
        let mut previous = 0;

        for (index, origin) in self.0.iter().enumerate() {
            // A version that retention deleted may have been a pull.
            let may_be_pull = origin.source == VersionSource::Pull || origin.number != previous + 1;
            if may_be_pull && is_on_branch(origin.number) && !in_version.contains(&origin.number) {
                missing.push(index);
            }
            previous = origin.number;
        }

        missing
    }

    /// Returns the numbers of `version` and of all that it grew from. The set is empty if retention
    /// has deleted `version`.
    fn ancestors(&self, version: i64) -> HashSet<i64> {
        let mut ancestors = HashSet::new();
        // After a restore, skip back to the version whose files it restored.
        let mut restored = None;

        for origin in self
            .0
            .iter()
            .rev()
            .skip_while(|origin| origin.number != version)
        {
            if restored.is_some_and(|tree| tree != &origin.tree) {
                continue;
            }
            ancestors.insert(origin.number);
            restored = (origin.source == VersionSource::Restore).then_some(&origin.tree);
        }

        ancestors
    }
}

fn undo_effect(pushed: &FileChange) -> UndoEffect {
    match (&pushed.before, &pushed.after) {
        (_, None) => UndoEffect::Deleted,
        (None, _) => UndoEffect::Restored,
        _ => UndoEffect::Reverted,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::ids::Digest;

    #[test]
    fn versions_that_retention_deleted_count_as_pulls() {
        let origin = |number: i64| VersionOrigin {
            number,
            tree: Digest::of(number.to_string()),
            source: VersionSource::Work,
        };
        let lineage = Lineage(vec![origin(1), origin(7), origin(8)]);

        let pushed = |version| Some(LastPush { version, head: 8 });

        assert_eq!(lineage.missing_pulls(1, pushed(8)), [1]);
        assert_eq!(lineage.missing_pulls(1, pushed(5)), [1]);
        assert!(lineage.missing_pulls(7, pushed(8)).is_empty());
    }
}
