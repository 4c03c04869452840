//! Keeps an overloaded origin working: tells when it is, learns what it can take, and shares that fairly. No I/O.
//!
//! `scheduler` decides, with `trend`, `bystanders`, `ramp`, `limit`, `overloaded` and `fair`. They read no clock, so
//! `simulation` can run them against many origins. `machine` shares a scheduler among the workers, and `site` is a
//! request's way in.

mod bystanders;
mod fair;
mod limit;
mod machine;
mod member;
mod overloaded;
mod ramp;
mod report;
mod scheduler;
#[cfg(test)]
mod simulation;
mod site;
mod status;
mod trend;

pub use fair::ClientNetwork;
pub use machine::MachineQueue;
pub use site::{Claim, Ending, Permit, SiteQueue};
pub use status::{Cause, Overload, QueueStatus};
pub use trend::Turn;
