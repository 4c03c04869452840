//! Talks to a site's origins. Knows nothing of robots.

mod backlog;
mod balancer;
mod buffer;
mod connection;
mod dial;
mod download;
mod error;
mod error_page;
mod eviction;
mod fetch;
mod forward;
pub mod headers;
mod idle;
mod lease;
mod machines;
mod pool;
mod reader;
mod send;
mod site;
mod spool;
mod stream;
mod transfers;
mod tunnel;
mod upload;
mod upstream;

pub use connection::{MAX_BUFFER, MAX_RESPONSE_HEADERS};
pub use download::Download;
pub use error::ProxyError;
pub use machines::Machines;
pub use pool::Pool;
pub use transfers::Transfer;
pub use tunnel::Tunnel;
pub use upload::Upload;
pub use upstream::Upstream;
