//! Event logs and the live channel.

mod channel;
mod channel_of_a_run;
mod edge;
mod live;
mod streams;
