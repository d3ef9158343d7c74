//! Projects: their files, versions and git remotes.

mod file;
mod git_credential;
mod path;
mod project;
mod pull;
mod push;
mod remote;
mod version;

pub use self::file::{FileChange, FileEntry, Match, Matches};
pub use self::git_credential::{
    Authorization, GitCredential, GitCredentials, NewAuthorization, NewGitCredential,
};
pub use self::path::{PathError, ProjectPath, TreeError};
pub use self::project::{NewProject, Project, ProjectChange, TEMPLATE_NAMES, Variables};
pub use self::pull::{Conflict, ConflictKind, Conflicts, Hunk, NewPull, Pulled, Resolution, Side};
pub use self::push::{NewPush, Pushed, UndoEffect, Undone, UndoneFile};
pub use self::remote::{
    BranchSync, Branches, Connected, LastPush, NewImport, NewRemote, NewRepository, Remote,
    Repository, SyncPoint, VersionOrigin, VersionSource,
};
pub use self::version::{NewFork, Started, Version, VersionDetail};
