//! The product's vocabulary: ids, events, wire types and the fold over events. No I/O.

mod event;
mod ids;
mod model;
mod path;
mod recording;
mod summary;
mod text;
mod wire;

pub use event::*;
pub use ids::*;
pub use model::*;
pub use path::*;
pub use recording::*;
pub use summary::*;
pub use text::*;
pub use wire::*;
