//! The product's vocabulary: ids, events, wire types and the fold over events. No I/O.

mod batch;
mod event;
mod ids;
mod image;
mod live;
mod mirror;
mod model;
mod money;
mod path;
mod price;
mod problem;
mod recording;
mod summary;
mod team;
mod text;
mod transcript;
mod version;
mod wire;

pub use batch::*;
pub use event::*;
pub use ids::*;
pub use image::*;
pub use live::*;
pub use mirror::*;
pub use model::*;
pub use money::*;
pub use path::*;
pub use price::*;
pub use problem::*;
pub use recording::*;
pub use summary::*;
pub use team::*;
pub use text::*;
pub use transcript::*;
pub use version::*;
pub use wire::*;
