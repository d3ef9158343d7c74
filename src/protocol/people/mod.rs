//! Whom projects and apps are shared with: groups, collaborators, an app's people and its guests.

mod collaborator;
mod directory;
mod group;
mod guest;
mod person;

pub use self::collaborator::{Collaborator, CollaboratorAccess, CollaboratorChange};
pub use self::directory::DirectoryApp;
pub use self::group::{Grantee, Group, GroupMember, GroupName, GroupSource, NewGroup};
pub use self::guest::{AppSignIn, GuestApp, Registered, Registration};
pub use self::person::{Person, PersonChange, PersonKind, PersonStatus, Role};
