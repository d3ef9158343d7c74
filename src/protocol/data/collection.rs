//! Collections of documents, and the data sets that hold them.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::limits;
use crate::protocol::ids::{ChannelId, ProjectId};
use crate::protocol::sites::AppKind;
use crate::protocol::text::{single_line, wire_name};

/// All the collections of a project's preview, or of its site.
#[derive(Clone, Debug, PartialEq)]
pub struct DataSet {
    pub project: ProjectId,
    pub app: AppKind,
}

impl DataSet {
    /// Returns the channel that logs the set's changes. Its id has a slash, so no client can name
    /// it.
    pub fn channel(&self) -> ChannelId {
        format!("data/{}/{}", self.project, wire_name(self.app)).into()
    }

    /// Returns the data sets of a project's preview and site, in the order of their channel ids.
    pub fn both(project: &ProjectId) -> [Self; 2] {
        [AppKind::Preview, AppKind::Site].map(|app| Self {
            project: project.clone(),
            app,
        })
    }
}

/// A collection's name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String")]
pub struct Collection(String);

impl Collection {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Collection {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let max = limits::COLLECTION_NAME_CHARS;
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
        if (1..=max).contains(&name.len()) && name.bytes().all(is_allowed) {
            return Ok(Self(name));
        }

        Err(format!(
            "`{}` is no collection's name, which has 1 to {max} of A-Z, a-z, 0-9, _ and -",
            single_line(&name, 80)
        ))
    }
}

impl fmt::Display for Collection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The file format of a data export.
#[derive(Clone, Copy, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum DataFormat {
    #[default]
    Json,
    Csv,
    Xlsx,
}
