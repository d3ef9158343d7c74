//! The statuses and codes of errors about models and their keys.

use axum::http::StatusCode;
use serde_json::json;

use super::ApiError;
use crate::meter::ModelError;

impl From<ModelError> for ApiError {
    fn from(error: ModelError) -> Self {
        match error {
            ModelError::Store(error) => error.into(),
            ModelError::None => Self::conflict("no_model", error)
                .hint("Add one with `appkiln model add anthropic`."),
            ModelError::Unknown { .. } | ModelError::NoDefault => {
                Self::new(StatusCode::BAD_REQUEST, "unknown_model", error).field("model")
            }
            ModelError::Trial(cause) => {
                Self::new(StatusCode::UNPROCESSABLE_ENTITY, cause.code(), cause)
                    .hint("Nothing was saved.")
            }
            ModelError::PricesUnreachable(_) => Self::new(
                StatusCode::UNPROCESSABLE_ENTITY,
                "prices_unreachable",
                error,
            ),
            ModelError::NotFound => Self::not_found("model"),
            ModelError::InSettings(_) => Self::conflict("in_settings", error),
            ModelError::IsDefault(_) => Self::conflict("is_default", error),
            ModelError::HasMemberKeys(count) => Self::conflict("has_member_keys", error)
                .hint(
                    "To remove it all the same, pass --forget-keys, or `forgetKeys=true` in the \
                     API.",
                )
                .details(json!({"memberKeys": count})),
            ModelError::ChangedMeanwhile => Self::conflict("model_changed", error),
            ModelError::KeyNeeded => Self::invalid(error).field("apiKey"),
            ModelError::NotHosted => Self::forbidden(error).field("provider"),
            ModelError::Invalid(_) | ModelError::Key(_) => Self::invalid(error),
        }
    }
}
