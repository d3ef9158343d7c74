//! Runs that happen on other machines.

mod api;
mod budget;
mod command;
mod delivery;
mod durations;
mod formats;
mod journal;
mod large_inputs;
mod real_agents;
mod recordings;
mod redaction;
