//! Clients for what wrk and h2load cannot do: handshakes that are never resumed, and connections that are held open.

use std::{
    any::Any,
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use futures_util::{StreamExt, future::ready, stream};
use http::{Request, StatusCode};
use http_body_util::{BodyExt, Empty};
use hyper::client::conn::http2;
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustls::{ClientConfig, NamedGroup, RootCertStore, client::Resumption, crypto::aws_lc_rs};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::TcpStream,
    runtime::{Builder, Runtime},
};
use tokio_rustls::{TlsConnector, client::TlsStream};

use crate::{contestant::Contestant, load::Served, origin::PAGE_SIZE};

#[derive(Clone, Copy, PartialEq)]
pub enum Protocol {
    Plain,
    Tls,
    Http2,
}

/// Makes a full handshake for each request, offering only `group` for the key exchange.
pub fn handshakes(
    proxy: &Contestant,
    requests: &[(String, String)],
    group: NamedGroup,
    time: Duration,
    served: &mut Served,
) {
    let (connector, end) = (connector(proxy, group, b"http/1.1"), Instant::now() + time);
    let visit = async |(target, agent): &(String, String)| {
        let (mut stream, mut response) = (connect_tls(proxy, &connector).await, Vec::new());
        stream.write_all(head(target, agent, "close").as_bytes()).await.unwrap();
        // A server may close without saying so in TLS.
        let _ = stream.read_to_end(&mut response).await;
        response.starts_with(b"HTTP/1.1 403")
    };
    let visits = stream::iter(requests.iter().cycle()).take_while(|_| ready(Instant::now() < end));
    let refusals: Vec<_> = runtime().block_on(visits.map(visit).buffer_unordered(AT_ONCE).collect());
    served.requests += refusals.len() as f64;
    served.refused += refusals.iter().filter(|refused| **refused).count() as f64;
}

/// Opens `count` connections and fetches one page on each. They stay open until the result is dropped.
pub fn hold(proxy: &Contestant, protocol: Protocol, agent: &str, count: usize) -> impl Sized + use<> {
    let alpn: &[u8] = if protocol == Protocol::Http2 { b"h2" } else { b"http/1.1" };
    let connector = connector(proxy, NamedGroup::X25519, alpn);
    let open = async || match protocol {
        Protocol::Plain => Box::new(fetch(connect(proxy).await, agent).await) as Box<dyn Any>,
        Protocol::Tls => Box::new(fetch(connect_tls(proxy, &connector).await, agent).await),
        Protocol::Http2 => Box::new(fetch_http2(connect_tls(proxy, &connector).await, agent).await),
    };
    let runtime = runtime();
    let held: Vec<_> =
        runtime.block_on(stream::iter(0..count).map(|_| open()).buffer_unordered(AT_ONCE).collect());
    (held, runtime)
}

async fn fetch<S: AsyncRead + AsyncWrite + Unpin>(mut stream: S, agent: &str) -> S {
    stream.write_all(head("/", agent, "keep-alive").as_bytes()).await.unwrap();
    let mut response = Vec::new();
    while !response.ends_with(&[b'x'; PAGE_SIZE]) {
        assert!(stream.read_buf(&mut response).await.unwrap() > 0, "{}", response.escape_ascii());
        assert!(response.starts_with(b"HTTP/1.1 200"), "{}", response.escape_ascii());
    }
    stream
}

async fn fetch_http2(stream: TlsStream<TcpStream>, agent: &str) -> http2::SendRequest<Empty<Bytes>> {
    let (mut sender, connection) =
        http2::handshake(TokioExecutor::new(), TokioIo::new(stream)).await.unwrap();
    tokio::spawn(connection);
    let request = Request::get("https://www.example.com/").header("user-agent", agent);
    let request = ACCEPT.iter().fold(request, |request, (name, value)| request.header(*name, *value));
    let response = sender.send_request(request.body(Empty::new()).unwrap()).await.unwrap();
    assert_eq!(response.status(), StatusCode::OK);
    response.into_body().collect().await.unwrap();
    sender
}

fn head(target: &str, agent: &str, connection: &str) -> String {
    let accept = ACCEPT.map(|(name, value)| format!("{name}: {value}\r\n")).concat();
    format!(
        "GET {target} HTTP/1.1\r\nHost: www.example.com\r\nUser-Agent: {agent}\r\n{accept}Connection: {connection}\r\n\r\n"
    )
}

async fn connect(proxy: &Contestant) -> TcpStream {
    let socket = TcpStream::connect(proxy.address).await.unwrap();
    socket.set_nodelay(true).unwrap();
    socket
}

async fn connect_tls(proxy: &Contestant, connector: &TlsConnector) -> TlsStream<TcpStream> {
    connector.connect("localhost".try_into().unwrap(), connect(proxy).await).await.unwrap()
}

fn connector(proxy: &Contestant, group: NamedGroup, alpn: &[u8]) -> TlsConnector {
    let (mut provider, mut roots) = (aws_lc_rs::default_provider(), RootCertStore::empty());
    provider.kx_groups.retain(|offered| offered.name() == group);
    roots.add(proxy.certificate.clone()).unwrap();
    let builder = ClientConfig::builder_with_provider(provider.into());
    let builder = builder.with_protocol_versions(&[&rustls::version::TLS13]).unwrap();
    let mut config = builder.with_root_certificates(roots).with_no_client_auth();
    (config.alpn_protocols, config.resumption) = (vec![alpn.into()], Resumption::disabled());
    Arc::new(config).into()
}

fn runtime() -> Runtime {
    Builder::new_current_thread().enable_all().build().unwrap()
}

const AT_ONCE: usize = 32;

/// The same as in load.lua.
const ACCEPT: [(&str, &str); 3] = [
    ("Accept", "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"),
    ("Accept-Encoding", "gzip, deflate, br"),
    ("Accept-Language", "en-US,en;q=0.9"),
];
