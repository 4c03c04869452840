//! TCP sockets whose small writes are sent together, once the worker has run every task that was ready, and whose long
//! bodies stay in the kernel.
//!
//! A write over loopback runs the kernel's whole network stack and wakes the process at the other end. Between two
//! requests, that evicts our code from the processor's caches, and lets the other process fall asleep again.

mod outbox;
mod pipe;
mod shared;
mod socket;
mod splice;
mod stream;
mod writer;

pub use outbox::send_batches;
pub use shared::SharedSocket;
pub use splice::Splice;
pub use stream::BatchedTcp;
