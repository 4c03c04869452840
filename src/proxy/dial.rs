//! Opens connections to an origin.

use std::io;

use rustls::pki_types::ServerName;
use tokio::net::{TcpStream, UnixStream};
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
        let tcp = TcpStream::connect((host, port)).await?;
        tcp.set_nodelay(true)?;
        let mut tcp = BatchedTcp::new(tcp);
        // Each request chooses for itself, and a TLS handshake waits in the origin's backlog as a request does.
        tcp.set_batching(false);
        let Some(tls) = self.tls.as_ref().filter(|_| url.is_https()) else { return Ok(Box::new(tcp)) };
        let name = ServerName::try_from(server_name.unwrap_or(host).to_owned()).map_err(io::Error::other)?;
        Ok(Box::new(tls.connect(name, tcp).await?))
    }
}
