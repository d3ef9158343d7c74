//! A project's npm packages: choosing, installing and caching them.

pub mod dependencies;
pub mod eviction;
pub mod install;
pub mod lockfile;
pub mod pnpm;
pub mod registry;
pub mod registry_proxy;
#[cfg(test)]
pub mod tests;

pub use self::dependencies::{Author, PACKAGE_JSON};
pub use self::eviction::evict_packages;
pub use self::registry::Registry;
