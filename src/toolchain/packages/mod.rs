//! A project's npm packages: choosing, installing and caching them.

mod dependencies;
mod eviction;
pub mod install;
mod install_input;
mod layout;
pub mod lockfile;
pub mod manifest;
pub mod monorepo;
pub mod overrides;
mod pnpm;
mod registry;
pub mod registry_proxy;
#[cfg(test)]
mod tests;
mod upstream;

pub use self::dependencies::Author;
pub use self::eviction::evict_packages;
pub use self::manifest::PACKAGE_JSON;
pub use self::registry::Registry;
