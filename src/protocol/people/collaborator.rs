//! The members and groups that a project is shared with.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::protocol::team::Access;

/// A member or a group that a project is shared with.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Collaborator {
    /// An email address, or `group:NAME`.
    pub who: String,
    pub access: CollaboratorAccess,
    /// How many members it has, if it is a group.
    pub members: Option<i64>,
}

/// What a collaborator may do with a project.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum CollaboratorAccess {
    View,
    Edit,
}

impl From<CollaboratorAccess> for Access {
    fn from(access: CollaboratorAccess) -> Self {
        match access {
            CollaboratorAccess::View => Self::View,
            CollaboratorAccess::Edit => Self::Edit,
        }
    }
}

/// A request to share a project, or to change what a collaborator may do.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CollaboratorChange {
    pub access: CollaboratorAccess,
}
