//! A run's life: admission, streaming, crashes and other clients.

mod admission;
mod chat;
mod lifecycle;
mod limits;
mod mcp;
mod outages;
mod survival;
