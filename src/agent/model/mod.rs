//! Gets replies, from a model through the meter or from a recording.

mod listener;
pub mod one_shot;
pub mod recording;
mod repetition;
pub mod retry;
mod session;

use super::RunError;
use crate::meter::{Model, ModelError, Models};
use crate::protocol::ids::UserId;

pub use self::session::ModelSession;

/// Opens the model `id` for `user`.
///
/// If it has been removed, the run fails. No other model stands in, since the user did not mean the
/// prompt for it.
pub async fn open(models: &Models, user: &UserId, id: &str) -> Result<Model, RunError> {
    match models.get(user, id).await {
        Ok(model) => Ok(model),
        Err(ModelError::Store(error)) => Err(error.into()),
        Err(ModelError::Key(error)) => {
            models.record_key_failure(user, id, &error).await;
            Err(RunError::failed("model_key", error))
        }
        Err(ModelError::None | ModelError::Unknown { .. }) => {
            let message = format!(
                "the model `{id}` has been removed. Choose another model, and send the message \
                 again"
            );
            Err(RunError::failed("model_error", message))
        }
        Err(error) => Err(RunError::failed("model_error", error)),
    }
}
