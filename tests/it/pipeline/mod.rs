//! From a draft to a preview: builds, checks and the sandbox.

mod browser;
mod builds;
mod checks;
mod containers;
mod exports;
mod fair_builds;
mod false_passes;
mod own_toolchain;
mod repair_rules;
mod sandbox;
mod type_errors;
mod warm;
