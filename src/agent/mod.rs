//! The conversation with a model or an outside agent, which changes a draft and hands it to the
//! pipeline.
//!
//! - `run` starts each kind of run, and holds the loop.
//! - `turn` defines what is stored, and `plan` picks the next step from that alone.
//! - `conversation` is a run's state, and calls the pipeline.
//! - `prompt` composes a request, `model` gets its reply, and `parse` finds the actions in that.
//! - `tools` carries the actions out, with `fixups` for the mistakes that models often make.
//! - `attached` reads the spreadsheets, PDFs and text files that come with a message.
//! - `external` runs an outside agent in place of a model.

mod attached;
mod conversation;
mod error;
mod external;
mod fixups;
mod model;
mod parse;
mod plan;
mod prompt;
mod run;
mod text;
mod tools;
mod turn;

use std::sync::Arc;

use crate::config::Config;
use crate::fetch::PageReader;
use crate::files::Files;
use crate::meter::{Gateway, Models};
use crate::store::Store;
use crate::token::Signer;
use crate::toolchain::Toolchain;

pub use self::error::RunError;
pub use self::model::recording::{RecordError, example, record};

/// The services that a worker shares among its runs.
pub struct Agent {
    pub config: Arc<Config>,
    pub store: Store,
    pub files: Files,
    pub models: Models,
    pub toolchain: Toolchain,
    /// Fetches web pages for the model.
    pub reader: PageReader,
    /// Meters an outside agent's model calls.
    pub gateway: Gateway,
    /// Signs the token that an outside agent is given in place of a provider's key.
    pub signer: Signer,
}
