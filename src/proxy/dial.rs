//! Opens connections to an origin.

use std::{io, net::SocketAddr};

use rustix::{io::Errno, net::sockopt::set_tcp_congestion};
use rustls::pki_types::ServerName;
use socket2::{Domain, Socket, Type};
use tokio::net::{TcpStream, UnixStream, lookup_host};
use tokio_rustls::TlsConnector;

use super::{
    error::ProxyError,
    stream::{OriginStream, Transport},
};
use crate::{
    config::{UpstreamSettings, UpstreamUrl},
    fetch,
    message::Failure,
    request::Host,
    tcp::BatchedTcp,
};

pub struct Dialer {
    pub settings: UpstreamSettings,
    tls: Option<TlsConnector>,
}

impl Dialer {
    pub fn new(settings: UpstreamSettings) -> Result<Self, Failure> {
        let uses_tls = settings.urls.iter().any(UpstreamUrl::is_https);
        let tls = uses_tls.then(|| fetch::tls_client(settings.ca.as_deref())).transpose()?.map(Into::into);
        Ok(Self { settings, tls })
    }

    /// The name that a TLS origin must prove for this client, where that is not the upstream's own. An origin given
    /// by address, such as Apache on 127.0.0.1, holds certificates for its virtual hosts and none for the address.
    pub fn server_name(&self, server: usize, host: &Host) -> Option<Box<str>> {
        Some(&self.settings.urls[server]).filter(|url| url.is_https())?.address()?;
        Some(host.name().trim_matches(['[', ']'])).filter(|name| !name.is_empty()).map(Box::from)
    }

    pub async fn dial(&self, server: usize, server_name: Option<&str>) -> Result<OriginStream, ProxyError> {
        let connecting = tokio::time::timeout(
            self.settings.connect_timeout,
            self.connect(&self.settings.urls[server], server_name),
        );
        connecting
            .await
            .map_err(|_| ProxyError::ConnectTimeout)?
            .map(OriginStream::new)
            .map_err(ProxyError::Connect)
    }

    async fn connect(&self, url: &UpstreamUrl, server_name: Option<&str>) -> io::Result<Box<dyn Transport>> {
        let (host, port) = match url {
            UpstreamUrl::Unix(path) => return Ok(Box::new(UnixStream::connect(path).await?)),
            UpstreamUrl::Tcp { host, port, .. } => (host.as_str(), *port),
        };
        let mut connected = Err(io::ErrorKind::AddrNotAvailable.into());
        for address in lookup_host((host, port)).await? {
            connected = connect_tcp(address).await;
            if connected.is_ok() {
                break;
            }
        }
        // Each request chooses whether to batch, and a TLS handshake waits in the origin's backlog as a request does.
        let tcp = BatchedTcp::new(connected?.into(), false);
        let Some(tls) = self.tls.as_ref().filter(|_| url.is_https()) else { return Ok(Box::new(tcp)) };
        let name = ServerName::try_from(server_name.unwrap_or(host).to_owned()).map_err(io::Error::other)?;
        Ok(Box::new(tls.connect(name, tcp).await?))
    }
}

/// Within the machine this does not wait, as tokio's own would. So a request is connected, timed and written in one step.
/// Node.js serves a crowd in the order of connecting and Apache in that of writing, and the queue must know that order.
async fn connect_tcp(address: SocketAddr) -> io::Result<TcpStream> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM.nonblocking(), None)?;
    socket.set_tcp_nodelay(true)?;
    if address.ip().is_loopback() {
        // There is no network to spare, and where BBR is the default, its pacing timers are a fifth of an upload's cost.
        // Every kernel has Reno. It must be chosen before BBR has started.
        let _ = set_tcp_congestion(&socket, "reno");
    }
    match rustix::net::connect(&socket, &address) {
        Ok(()) | Err(Errno::INPROGRESS) => {}
        Err(error) => return Err(error.into()),
    }
    let tcp = TcpStream::from_std(socket.into())?;
    if tcp.peer_addr().is_err() {
        tcp.writable().await?;
    }
    tcp.take_error()?.map_or(Ok(tcp), Err)
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use rustix::net::sockopt::tcp_congestion;
    use tokio::{io::AsyncWriteExt, net::TcpListener};

    use super::*;

    #[tokio::test]
    async fn a_connection_within_the_machine_is_neither_paced_nor_delayed() {
        let origin = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let tcp = connect_tcp(origin.local_addr().unwrap()).await.unwrap();
        assert_eq!((tcp_congestion(&tcp).unwrap().as_str(), tcp.nodelay().unwrap()), ("reno", true));
    }

    #[tokio::test]
    async fn within_the_machine_no_other_task_runs_between_connecting_and_writing() {
        let origin = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let request = async {
            let tcp = connect_tcp(origin.local_addr()?).await?;
            BatchedTcp::new(tcp.into(), false).write_all(b"GET").await
        };
        assert!(matches!(request.now_or_never(), Some(Ok(()))));
    }
}
