//! The statuses and codes of errors about models and their keys.

use axum::http::StatusCode;

use super::ApiError;
use crate::meter::ModelError;

impl From<ModelError> for ApiError {
    fn from(error: ModelError) -> Self {
        match error {
            ModelError::Store(error) => error.into(),
            ModelError::None => {
                Self::new(StatusCode::CONFLICT, "no_model", error).hint("Add one with `appkiln model add anthropic`.")
            }
            ModelError::Unknown { .. } | ModelError::NoDefault => {
                Self::new(StatusCode::BAD_REQUEST, "unknown_model", error).field("model")
            }
            ModelError::Trial(cause) => {
                Self::new(StatusCode::UNPROCESSABLE_ENTITY, cause.code(), cause).hint("Nothing was saved.")
            }
            ModelError::NotHosted => Self::forbidden(error).field("provider"),
            ModelError::Invalid(_) | ModelError::Key(_) => Self::invalid(error),
        }
    }
}
