//! Routes that start, read and steer runs.

pub mod approvals;
pub mod changes;
pub mod chat_stream;
pub mod chats;
pub mod enhance;
pub mod live;
pub mod manage;
pub mod messages;
pub mod mirrors;
pub mod start;
mod stream;
pub mod transcripts;
