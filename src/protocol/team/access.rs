//! Who may see or change a project or a run: visibility, access levels and share links.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::protocol::ids::{ProjectId, RunId, ShareId};

/// What the members who do not own a project or a run may do with it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Visibility {
    #[default]
    Private,
    View,
    Edit,
}

/// What the caller may do with a project or a run. Each level includes those before it.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Access {
    View,
    Edit,
    #[default]
    Owner,
}

impl Visibility {
    /// Returns the access that this gives to members other than the owner.
    pub fn granted_access(self) -> Option<Access> {
        match self {
            Self::Private => None,
            Self::View => Some(Access::View),
            Self::Edit => Some(Access::Edit),
        }
    }
}

/// The project or run that a share link opens.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", content = "id", rename_all = "lowercase")]
pub enum Subject {
    Project(ProjectId),
    Run(RunId),
}

impl Subject {
    pub fn id(&self) -> &str {
        match self {
            Self::Project(id) => id.as_str(),
            Self::Run(id) => id.as_str(),
        }
    }
}

/// A read-only link to a project or a run.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Share {
    pub id: ShareId,
    pub created_at: i64,
    /// The link. It is returned only when it is created. What follows its `#` works as a bearer
    /// token, or as `?share=`.
    pub url: Option<String>,
}

/// A change to who may see a run.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct RunChange {
    pub visibility: Visibility,
}
