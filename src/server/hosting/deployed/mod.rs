//! Previews and published sites: finding them in the store, and deciding who may open them.

mod app;
mod finder;
mod host;
mod sign_in;
mod sign_out;
mod visit;

pub use self::finder::serve;
pub use self::host::AppHost;
pub use self::sign_in::ANY_BROWSER;
