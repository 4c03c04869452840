//! Connections that wait for their next request, and how long each may be trusted.
//!
//! An origin may close an idle connection just as a request is written to it. A GET is then sent again, but a POST
//! cannot be, so it takes only a connection that the origin is far from closing.

use std::{collections::VecDeque, time::Duration};

use http::{HeaderMap, HeaderName};
use tokio::time::Instant;

use super::connection::{Destination, OriginConnection};
use crate::{request::entries, sync::clock};

#[derive(Default)]
pub struct IdleConnections {
    /// Oldest first.
    connections: VecDeque<Idle>,
    /// The shortest rest after which the origin was seen to close, and until when that is remembered.
    closes_after: Option<(Duration, Instant)>,
    /// Whether a task is there to close those that expire.
    pub is_swept: bool,
    /// A bit for each server.
    listed: u64,
}

struct Idle {
    connection: Box<OriginConnection>,
    since: Instant,
}

impl IdleConnections {
    pub fn push(&mut self, connection: Box<OriginConnection>) {
        self.connections.push_back(Idle { connection, since: clock::now() });
    }

    /// The most recently used connection, so that those beyond the load expire, and how long it has rested. One that is
    /// not fit for the request is closed, since it may hold the worker that a new connection needs.
    pub fn take(
        &mut self,
        destination: &Destination,
        can_repeat: bool,
    ) -> Option<(Box<OriginConnection>, Duration)> {
        let newest = self.connections.iter().rposition(|idle| idle.connection.destination == *destination)?;
        let Idle { mut connection, since } = self.connections.remove(newest)?;
        let now = clock::now();
        let rested = now - since;
        if rested >= connection.max_idle || (!can_repeat && rested >= self.safe_rest(now)) {
            return None;
        }
        if !can_repeat && !connection.is_still_open() {
            self.closed_after(rested);
            return None;
        }
        Some((connection, rested))
    }

    /// Learns from a connection that the origin had closed.
    pub fn closed_after(&mut self, rested: Duration) {
        let now = clock::now();
        if rested / 2 < self.safe_rest(now) {
            self.closes_after = Some((rested, now + REMEMBERED));
        }
    }

    /// Closes the oldest that leads to such a destination, and says whether there was one.
    pub fn close_oldest(&mut self, is_wanted: impl Fn(&Destination) -> bool) -> bool {
        let oldest = self.connections.iter().position(|idle| is_wanted(&idle.connection.destination));
        oldest.and_then(|index| self.connections.remove(index)).is_some()
    }

    /// Notes whether a server's backlog knows of these connections, and returns whether it did.
    pub fn set_listed(&mut self, server: usize, is_listed: bool) -> bool {
        let was_listed = self.listed & 1 << server != 0;
        self.listed = self.listed & !(1 << server) | u64::from(is_listed) << server;
        was_listed
    }

    /// Closes those that have expired, and returns when the next one will.
    pub fn sweep(&mut self) -> Option<Instant> {
        let (now, expiry) = (clock::now(), |idle: &Idle| idle.since + idle.connection.max_idle);
        self.connections.retain(|idle| expiry(idle) > now);
        self.is_swept = !self.connections.is_empty();
        self.connections.iter().map(expiry).min()
    }

    fn safe_rest(&self, now: Instant) -> Duration {
        self.closes_after.filter(|(_, until)| now < *until).map_or(SAFE_REST, |(rested, _)| rested / 2)
    }
}

/// How long to keep a connection whose first response has these headers.
pub fn max_idle(headers: &HeaderMap) -> Duration {
    let seconds =
        headers.get_all(HeaderName::from_static("keep-alive")).iter().flat_map(entries).find_map(|entry| {
            let (name, value) = str::from_utf8(entry).ok()?.split_once('=')?;
            name.trim()
                .eq_ignore_ascii_case("timeout")
                .then(|| value.trim_matches([' ', '"']).parse().ok())?
        });
    seconds
        .map(Duration::from_secs)
        .map_or(MAX_IDLE, |timeout| (timeout - (timeout / 2).min(MARGIN)).min(MAX_IDLE))
}

/// Apache and Node.js close an idle connection after 5 s.
const MAX_IDLE: Duration = Duration::from_secs(4);
/// How much sooner than the origin we close.
const MARGIN: Duration = Duration::from_secs(1);
/// Servers count their keep-alive timeouts in whole seconds, so none closes this soon unless it is seen to.
const SAFE_REST: Duration = Duration::from_millis(500);
/// A restart of the origin looks like a short timeout, so what was learnt is not kept for ever.
const REMEMBERED: Duration = Duration::from_secs(60);
