//! The product's vocabulary: ids, events, wire types and the fold over events. No I/O.

mod batch;
mod event;
mod ids;
mod image;
mod live;
mod mirror;
mod model;
mod path;
mod problem;
mod recording;
mod summary;
mod team;
mod text;
mod transcript;
mod wire;

pub use batch::*;
pub use event::*;
pub use ids::*;
pub use image::*;
pub use live::*;
pub use mirror::*;
pub use model::*;
pub use path::*;
pub use problem::*;
pub use recording::*;
pub use summary::*;
pub use team::*;
pub use text::*;
pub use transcript::*;
pub use wire::*;
