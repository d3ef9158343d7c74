//! The agents that can build a project.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The builder id that stands for the built-in agent.
pub const BUILT_IN_BUILDER: &str = "built-in";

/// An outside agent that can build projects.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct OutsideBuilder {
    pub id: String,
}
