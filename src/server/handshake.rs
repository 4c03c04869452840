//! The TLS handshake of one connection.

use std::pin::Pin;

use rustls::server::Acceptor;
use tokio_rustls::{LazyConfigAcceptor, server::TlsStream};

use super::{connection::Connection, socket::ClientSocket};
use crate::{acme, sync::Alarm};

/// None if the handshake fails, or the client is too slow.
pub async fn accept(connection: &Connection, socket: ClientSocket) -> Option<Box<TlsStream<ClientSocket>>> {
    let mut alarm = Alarm::default();
    // A client that says nothing is given no buffer.
    connection.with_timeouts(&mut alarm, |cx| socket.tcp.poll_read_ready(cx)).await?.ok()?;
    let mut hello = LazyConfigAcceptor::new(Acceptor::default(), socket);
    let start = connection.with_timeouts(&mut alarm, |cx| Pin::new(&mut hello).poll(cx)).await?.ok()?;
    let config = connection.server.tls.for_client(&start.client_hello());
    let mut accepting = start.into_stream(config);
    let stream = connection.with_timeouts(&mut alarm, |cx| Pin::new(&mut accepting).poll(cx)).await?.ok()?;
    connection.state.end_handshake();
    // For ACME's TLS-ALPN-01 challenge the handshake is the whole answer.
    (stream.get_ref().1.alpn_protocol() != Some(acme::ALPN_PROTOCOL)).then(|| Box::new(stream))
}
