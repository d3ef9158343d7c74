//! What the pipeline and the agent do for an app that keeps data.

mod client;
mod misfits;
mod prompt;
mod seeds;
mod types;
mod unnamed;
