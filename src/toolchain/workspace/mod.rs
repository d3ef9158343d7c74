//! Projects' sandboxes, and the work that is done in them.
//!
//! A sandbox is started on demand, used by one job at a time, and ended when it is idle or crowded
//! out. A project that is *warm* has a share of the worker's memory budget, and keeps a sandbox for
//! each [`Role`]. Any other project keeps just one.

pub mod command;
pub mod external_agent;
mod handle;
mod pool;
pub mod slots;
pub mod transfer;

pub use self::handle::{HOST_SOCKET_FOLDER, Role, Workspace};
pub use self::pool::{WarmLease, Workspaces};
