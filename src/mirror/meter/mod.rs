//! Sends an outside agent's model calls through the server's meter, which enforces a budget.

mod overrides;
mod tunnel;

pub use self::overrides::{MeterOverrides, bypasses_meter, known_agent};
pub use self::tunnel::Tunnel;
