//! Why a model cannot be found, changed or opened.

use crate::llm::LlmError;
use crate::store::StoreError;

/// Why a model cannot be found, added or changed.
#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error("no model is set up")]
    None,
    #[error("there is no model `{id}`; the models are: {known}")]
    Unknown { id: String, known: String },
    #[error(
        "several models are set up, and none is the default. \
         Name one, or choose one with `appkiln model default`"
    )]
    NoDefault,
    #[error("the server has no such model")]
    NotFound,
    /// The change can be made only in the settings file. The text says where.
    #[error("{0}")]
    InSettings(String),
    #[error("`{0}` is the default model. Make another one the default first")]
    IsDefault(String),
    #[error(
        "members have keys of their own for this model ({0}), which would be forgotten with it"
    )]
    HasMemberKeys(i64),
    #[error(
        "a stored key is never sent to a new address. \
         Give the key again with the new base URL, or take the key away"
    )]
    KeyNeeded,
    #[error(
        "the model was changed or removed meanwhile, so nothing was saved. \
         Look at it, and try again"
    )]
    ChangedMeanwhile,
    #[error(transparent)]
    Key(#[from] KeyError),
    #[error(
        "only an administrator may set a base URL. \
         Name one of the server's models, or a hosted provider such as anthropic or openai"
    )]
    NotHosted,
    #[error("{0}")]
    Invalid(String),
    #[error("the price list cannot be downloaded ({0}). Download it yourself, and give the file")]
    PricesUnreachable(String),
    /// The trial call failed, so nothing was saved.
    #[error(transparent)]
    Trial(#[from] LlmError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Why there is no key to call a model with.
#[derive(Debug, thiserror::Error)]
pub enum KeyError {
    #[error(
        "the model's key should be in the variable {0}, which the server does not have. \
         Set it and restart the server"
    )]
    Unset(String),
    #[error(
        "the model's stored key was sealed under another secret_key. \
         An administrator must give it again, under Models or with `appkiln model key {0}`"
    )]
    Unreadable(String),
    #[error(
        "the model {0} needs a key of your own. Add one under Account, or with `appkiln keys add`"
    )]
    OwnMissing(String),
    #[error(
        "your key for {0} cannot be read: the model's address or the server's secret_key has \
         changed. Add it again under Account, or with `appkiln keys add`"
    )]
    OwnUnreadable(String),
}
