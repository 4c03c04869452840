//! Locks, clocks, timers and rate limits that tasks and threads share.

mod alarm;
pub mod clock;
mod lock;
mod throttle;
mod wake_flag;

pub use alarm::Alarm;
pub use lock::lock;
pub use throttle::Throttle;
pub use wake_flag::WakeFlag;
