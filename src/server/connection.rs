//! What is known of one client's connection, and how long it may wait.

use std::{
    future::poll_fn,
    net::IpAddr,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use http::HeaderValue;
use smallvec::SmallVec;

use super::{
    listen::Role,
    shared::Server,
    state::{ConnectionState, Phase},
};
use crate::{
    config::Timeouts,
    request::{Peer, subscriber_of},
    sync::Alarm,
};

/// Shared by the connection's socket and its requests, which all stay on one worker.
pub struct Connection {
    pub server: Arc<Server>,
    pub role: Role,
    pub peer: Peer,
    /// The peer's address as a header value, made once.
    pub peer_text: HeaderValue,
    pub local_port: u16,
    pub state: ConnectionState,
    /// How long the client may rest between requests.
    pub idle_timeout: Duration,
    /// How long a handshake or a head may take.
    header_timeout: Duration,
    /// The peer is a trusted proxy, which carries many visitors.
    is_proxy: bool,
}

impl Connection {
    pub fn new(server: Arc<Server>, peer: Peer, role: Role, local_port: u16) -> Self {
        let router = server.router.load();
        let Timeouts { header, idle, .. } = router.settings.timeouts;
        let is_proxy =
            role == Role::ForwardAuth || router.gate.settings.trusted_proxies.contains(peer.address);
        Self {
            role,
            peer,
            peer_text: header_value(peer.address),
            local_port,
            state: ConnectionState::default(),
            idle_timeout: if is_proxy { idle.max(PROXY_IDLE) } else { idle },
            header_timeout: header,
            is_proxy,
            server,
        }
    }

    /// Whose share of descriptors and memory this connection uses: an IPv4 address's, or an IPv6 /64's. A trusted proxy
    /// is held to no share.
    pub fn holder(&self) -> Option<IpAddr> {
        (!self.is_proxy).then(|| subscriber_of(self.peer.address))
    }

    /// How long a new connection may say nothing. A proxy opens connections before it needs them.
    pub fn first_byte_timeout(&self) -> Duration {
        if self.is_proxy { self.idle_timeout } else { self.header_timeout }
    }

    /// Awaits `poll`, or gives None if the client is too slow.
    pub async fn with_timeouts<T>(
        &self,
        alarm: &mut Alarm,
        mut poll: impl FnMut(&mut Context<'_>) -> Poll<T>,
    ) -> Option<T> {
        poll_fn(|cx| match poll(cx) {
            Poll::Pending if self.has_timed_out(alarm, Duration::MAX, cx) => Poll::Ready(None),
            progress => progress.map(Some),
        })
        .await
    }

    /// Whether the current phase has outlasted its timeout, or `at_most`. If not, `cx` is woken by then.
    ///
    /// hyper's own timeout would be one deadline for both idling and the head, and a new timer for each request.
    pub fn has_timed_out(&self, alarm: &mut Alarm, at_most: Duration, cx: &mut Context<'_>) -> bool {
        let phase = self.state.phase();
        let timeout = match phase {
            Phase::Busy => {
                self.state.restart_phase();
                return false;
            }
            Phase::Reading { .. } => self.header_timeout,
            Phase::Idle { .. } if self.server.shutdown.has_begun() => SHUTDOWN_GRACE,
            Phase::Idle { served: 0 } => self.first_byte_timeout(),
            Phase::Idle { .. } => self.idle_timeout,
        };
        alarm.has_passed(self.state.since(phase) + timeout.min(at_most), cx)
    }
}

fn header_value(address: IpAddr) -> HeaderValue {
    let IpAddr::V4(address) = address else {
        return address.to_string().try_into().expect("an address is a valid header value");
    };
    // The standard formatter would be dearer than all the rest of setting up a connection.
    let mut text = SmallVec::<[u8; 16]>::new();
    for octet in address.octets() {
        text.extend_from_slice(itoa::Buffer::new().format(octet).as_bytes());
        text.push(b'.');
    }
    HeaderValue::from_bytes(&text[..text.len() - 1]).expect("digits and dots are a valid header value")
}

pub const MAX_HEAD: usize = 64 << 10;
pub const MAX_FIELDS: usize = 300;
/// At shutdown, closing an idle connection at once would lose a request that is on its way.
pub const SHUTDOWN_GRACE: Duration = Duration::from_secs(1);
/// Cloud load balancers keep a connection for 600 s, and answer 502 if we close it first.
const PROXY_IDLE: Duration = Duration::from_secs(620);
