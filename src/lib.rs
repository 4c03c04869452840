//! Enforces robots.txt.
//!
//! The `robotgate` binary is a reverse proxy. This library is the same gate as a tower layer, for an
//! axum or hyper application that needs no proxy: [`RobotgateLayer`] serves `/robots.txt`, refuses the
//! crawlers that it disallows, and follows the file as it is edited. People are never refused.
//!
//! With `default-features = false` the crate is the layer alone. Add the `fleet` feature for `[fleet] valkey`.
//!
//! ```no_run
#![doc = include_str!("../examples/axum.rs")]
//! ```

// The layer uses only a part of what the gate offers to the server.
#![cfg_attr(not(feature = "server"), allow(dead_code, unused_imports))]

#[cfg(feature = "server")]
mod acme;
#[cfg(feature = "server")]
mod admin;
#[cfg(feature = "server")]
mod certificate;
mod config;
#[cfg(feature = "server")]
mod demo;
mod fleet;
mod gate;
mod layer;
mod metrics;
#[cfg(feature = "server")]
mod proxy;
mod queue;
#[cfg(feature = "server")]
mod render;
#[cfg(feature = "server")]
mod server;
mod site;
mod sync;
#[cfg(feature = "server")]
mod tcp;
mod toml_file;
mod watch;

pub use layer::*;

// Public for the binary, tests and benchmarks only: none of this is a stable API.
#[doc(hidden)]
pub mod agent;
#[doc(hidden)]
pub mod challenge;
#[cfg(feature = "server")]
#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod deny;
#[doc(hidden)]
pub mod fetch;
#[cfg(feature = "server")]
#[doc(hidden)]
pub mod history;
#[doc(hidden)]
pub mod lint;
#[doc(hidden)]
pub mod log;
#[doc(hidden)]
pub mod message;
#[doc(hidden)]
pub mod pace;
#[doc(hidden)]
pub mod policy;
#[cfg(feature = "server")]
#[doc(hidden)]
pub mod replay;
#[doc(hidden)]
pub mod request;
#[doc(hidden)]
pub mod robots;
#[doc(hidden)]
pub mod state;
#[doc(hidden)]
pub mod stats;
#[doc(hidden)]
pub mod verify;
