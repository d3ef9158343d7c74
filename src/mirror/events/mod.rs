//! Turns decoded output into events that the server accepts: timestamped, redacted and bounded.

mod clock;
mod sink;
mod size;
mod throttle;

pub use self::clock::Clock;
pub use self::sink::{EventSink, SerializedEvent, StepChange};
pub use self::throttle::TextKind;
