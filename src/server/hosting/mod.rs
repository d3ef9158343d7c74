//! Serves apps: from a request's host and path to a file, a document or a step of signing in.
//!
//! [`router`] answers for every app. It reaches the app through a trait that has two
//! implementations: [`deployed`] for previews and published sites, and [`under_test`] for the site
//! that a browser check is loading.

mod app;
mod bridge;
mod changes;
mod data;
mod deployed;
pub mod documents;
mod dynamic_pages;
pub mod files;
mod headers;
pub mod names;
mod pages;
mod path;
mod router;
mod under_test;

pub use self::deployed::{ANY_BROWSER, AppHost, serve};
pub use self::headers::framing;
pub use self::path::{ENTER_PATH, LINK_PATH, SIGN_IN_PATH};
pub use self::under_test::CheckServer;
