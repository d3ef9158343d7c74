//! Previews, published sites and who may open them.

mod addresses;
mod assets;
mod audience;
mod domains;
mod handoff;
mod names;
mod previews;
mod private_previews;
mod publishing;
mod view_as;
mod who_sees_what;
