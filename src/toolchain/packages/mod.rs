//! A project's npm packages: choosing, installing and caching them.

pub mod dependencies;
pub mod eviction;
pub mod install;
pub mod lockfile;
pub mod pnpm;
pub mod registry;
pub mod registry_proxy;
pub mod scratch;
#[cfg(test)]
pub mod tests;
