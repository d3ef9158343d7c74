//! Projects: their files, versions and git remotes.

mod git;
mod path;
mod project;
mod version;

pub use self::git::{
    Authorization, BranchSync, Branches, Conflict, ConflictKind, Conflicts, Connected,
    GitCredential, GitCredentials, Hunk, LastPush, NewAuthorization, NewGitCredential, NewImport,
    NewPull, NewPush, NewRemote, NewRepository, Pulled, Pushed, Remote, Repository, Resolution,
    Side, Synced, UndoEffect, Undone, UndoneFile, VersionOrigin, VersionSource,
};
pub use self::path::{NoRoom, PathError, ProjectPath};
pub use self::project::{
    FileChange, FileEntry, Match, Matches, NewProject, Project, ProjectChange, TEMPLATE_NAMES,
    Variables,
};
pub use self::version::{NewFork, Started, Version, VersionDetail};
