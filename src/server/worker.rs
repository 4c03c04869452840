//! What runs on one worker's thread: each connection that it is sent, from its first byte to the choice of protocol.

use std::{hint::black_box, net::IpAddr, pin::pin, rc::Rc, sync::Arc, time::Duration};

use bytes::Bytes;
use tokio::{
    net::TcpStream,
    sync::{mpsc, oneshot},
    task::spawn_local,
};
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::{
    connection::{Connection, MAX_FIELDS},
    eviction::Evicted,
    handshake, http1, http2,
    listen::Role,
    proxy_protocol,
    registry::Registry,
    rewind::Rewind,
    shared::Server,
    socket::ClientSocket,
};
use crate::{
    proxy::MAX_RESPONSE_HEADERS,
    request::{Peer, Scheme},
    tcp::{self, BatchedTcp},
};

pub enum Job {
    Serve(Accepted),
    /// Close up to this many connections, to free descriptors.
    Evict(usize, oneshot::Sender<Evicted>),
}

pub struct Accepted {
    pub socket: std::net::TcpStream,
    pub address: IpAddr,
    pub role: Role,
    pub local_port: u16,
    /// Shutdown waits until this is dropped.
    pub token: TaskTrackerToken,
}

struct Worker {
    server: Arc<Server>,
    registry: Registry,
    budgets: http2::Budgets,
}

/// Starts the tasks of one of `workers` workers on the current thread's runtime.
pub fn start(server: Arc<Server>, mut jobs: mpsc::UnboundedReceiver<Job>, workers: usize) {
    let shutdown = server.shutdown.token();
    let worker = Rc::new(Worker {
        server,
        registry: Registry::default(),
        budgets: http2::Budgets::for_one_of(workers),
    });
    spawn_local(Rc::clone(&worker).release_memory());
    spawn_local(tcp::send_batches());
    let stopping = Rc::clone(&worker);
    spawn_local(async move {
        shutdown.cancelled().await;
        stopping.registry.wake_all();
    });
    let fair_share = FAIR_SHARE.div_ceil(workers).max(2);
    spawn_local(async move {
        while let Some(job) = jobs.recv().await {
            match job {
                Job::Serve(accepted) => drop(spawn_local(Rc::clone(&worker).serve(accepted))),
                Job::Evict(count, done) => drop(done.send(worker.registry.evict(count, fair_share).await)),
            }
        }
    });
}

impl Worker {
    async fn serve(self: Rc<Self>, Accepted { socket, address, role, local_port, token: _token }: Accepted) {
        let peer = Peer::new(address, if role == Role::Https { Scheme::Https } else { Scheme::Http });
        let (socket, peer) = match self.expects_proxy_header(peer, role) {
            None => (socket.into(), peer),
            Some(patience) => {
                let Ok(mut tcp) = TcpStream::from_std(socket) else { return };
                let Some(client) = Box::pin(proxy_protocol::client(&mut tcp, peer, patience)).await else {
                    return;
                };
                (tcp.into(), client)
            }
        };
        let connection = Rc::new(Connection::new(Arc::clone(&self.server), peer, role, local_port));
        let tcp = BatchedTcp::new(socket, true);
        let shared = Arc::clone(tcp.shared());
        let serving = pin!(async {
            self.speak(&connection, ClientSocket::new(tcp, Rc::clone(&connection))).await;
            if connection.state.is_closing() {
                shared.writer.send_with_close();
            }
            shared.writer.drain().await;
        });
        self.registry.run(&connection, serving).await;
    }

    async fn speak(&self, connection: &Rc<Connection>, socket: ClientSocket) {
        if connection.role != Role::Https {
            return http1::serve(connection, Rewind { unread: socket.read_early(), stream: socket }).await;
        }
        // What is large is boxed, so that a connection carries only what it uses, and only while it does.
        let Some(stream) = Box::pin(handshake::accept(connection, socket)).await else { return };
        match stream.get_ref().1.alpn_protocol() {
            Some(b"h2") => Box::pin(http2::serve(connection, stream, &self.budgets)).await,
            _ => http1::serve(connection, Rewind { unread: Bytes::new(), stream }).await,
        }
    }

    /// If the peer must begin with a PROXY header, how long it may take.
    fn expects_proxy_header(&self, peer: Peer, role: Role) -> Option<Duration> {
        let router = self.server.router.load();
        let is_expected = router.settings.proxy_protocol
            && role != Role::ForwardAuth
            && router.gate.settings.trusted_proxies.contains(peer.address);
        is_expected.then(|| router.settings.timeouts.header)
    }

    /// The allocator returns free pages to the system only while it is in use, and after a wave it may not be.
    async fn release_memory(self: Rc<Self>) {
        mimalloc::option_set(mimalloc::sys::mi_option_arena_purge_mult, 1);
        // hyper allocates and frees arrays of these sizes for every head. If no other block of the size were in use,
        // each would cost a whole page of the allocator's. So would a page that blocks of a like size have filled, such as
        // those of hyper's channels (7 KiB) or h2's buffers (16 KiB), which is why the two limits avoid those sizes.
        let _anchors = [MAX_FIELDS, MAX_RESPONSE_HEADERS]
            .map(|fields| black_box(Vec::<httparse::Header<'_>>::with_capacity(fields)));
        loop {
            tokio::time::sleep(Duration::from_secs(1)).await;
            self.registry.shrink();
            mimalloc::collect(false);
        }
    }
}

/// How many connections a browser or a household may need, over all workers.
const FAIR_SHARE: usize = 16;
