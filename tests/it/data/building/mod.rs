//! What the pipeline and the agent do for an app that keeps data.

mod client;
mod unnamed;
