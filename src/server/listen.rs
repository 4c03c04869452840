//! Listening sockets, bound here or inherited from systemd or from the process before.

use std::{
    fmt, io,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    time::Duration,
};

use nix::{libc, setsockopt_impl, sockopt_impl, sys::socket::setsockopt};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};
use socket2::{Domain, Socket, Type};

use crate::{
    config::Listeners,
    message::{Failure, cause},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Http,
    Https,
    Admin,
    ForwardAuth,
}

pub struct Listener {
    pub role: Role,
    pub address: SocketAddr,
    pub socket: Socket,
    /// The config's address that it was bound for. A socket from systemd has none.
    configured: Option<SocketAddr>,
}

/// What comes with an inherited socket.
#[derive(Serialize, Deserialize)]
pub struct Label {
    /// Its role, as systemd's `FileDescriptorName` gives it.
    pub name: String,
    pub configured: Option<SocketAddr>,
}

const ROLE_NAMES: [(Role, &str); 4] = [
    (Role::Http, "http"),
    (Role::Https, "https"),
    (Role::Admin, "admin"),
    (Role::ForwardAuth, "forward-auth"),
];

/// Sockets from systemd take the place of the config's addresses for their roles. One that the process before had bound
/// is used if the config still names its address, and is closed otherwise.
pub fn bind(wanted: &Listeners, inherited: Vec<(Label, Socket)>) -> Result<Vec<Listener>, Failure> {
    let addresses: Vec<_> = (wanted.http.iter().map(|&address| (Role::Http, address)))
        .chain(wanted.https.iter().map(|&address| (Role::Https, address)))
        .chain(wanted.admin.map(|address| (Role::Admin, address)))
        .chain(wanted.forward_auth.map(|address| (Role::ForwardAuth, address)))
        .collect();
    let (activated, mut already_bound): (Vec<_>, Vec<_>) =
        inherited.into_iter().partition(|(label, _)| label.configured.is_none());
    let adopt = |(Label { name, .. }, socket): (Label, Socket)| {
        let port = socket.local_addr().ok().and_then(|address| Some(address.as_socket()?.port()));
        let configured = addresses.iter().find(|(_, address)| Some(address.port()) == port);
        let named = ROLE_NAMES.iter().find(|(_, known)| *known == name).map(|(role, _)| *role);
        let role = named.or(configured.map(|(role, _)| *role)).unwrap_or(Role::Http);
        Listener::new(role, socket, None).map_err(|error| {
            Failure::new(format!("cannot use the socket \"{name}\" from systemd: {}", cause(&error)))
        })
    };
    let mut listeners = activated.into_iter().map(adopt).collect::<Result<Vec<_>, Failure>>()?;
    for &(role, address) in &addresses {
        if !listeners.iter().any(|listener| listener.is_from_systemd() && listener.role == role) {
            let has_own_ipv4 =
                addresses.iter().any(|(_, other)| other.is_ipv4() && other.port() == address.port());
            let socket = match already_bound.iter().position(|(label, _)| label.configured == Some(address)) {
                Some(found) => Ok(already_bound.remove(found).1),
                None => open(address, has_own_ipv4),
            };
            let bound = socket.and_then(|socket| Listener::new(role, socket, Some(address)));
            listeners.push(bound.map_err(|error| cannot_listen(address, &error))?);
        }
    }
    if listeners.iter().all(|listener| listener.role == Role::Admin) {
        return Err(Failure::new("there is nothing to listen on").help("set listen = \"[::]:80\""));
    }
    Ok(listeners)
}

/// Has the kernel drop a client that takes nothing for this long. It sees the true progress of a slow reader, which
/// our writes into a buffer of megabytes do not.
pub fn set_stall_timeout(listeners: &[Listener], timeout: Duration) {
    for listener in listeners {
        if let Err(error) = listener.socket.set_tcp_user_timeout(Some(timeout)) {
            tracing::warn!(
                "clients of {} that stop reading will not time out: {}",
                listener.address,
                cause(&error)
            );
        }
    }
}

// No library has this option ready-made.
sockopt_impl!(DeferAccept, SetOnly, libc::IPPROTO_TCP, libc::TCP_DEFER_ACCEPT, libc::c_int);

impl Listener {
    /// Accepted sockets inherit these options, which saves system calls on each.
    fn new(role: Role, socket: Socket, configured: Option<SocketAddr>) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        socket.set_tcp_nodelay(true)?;
        // The kernel keeps a connection back until its first bytes have come, or for a second, as it does for Apache. That
        // only saves a wake-up, so a sandbox may lack it. The dashboard needs its connections in the order of arrival.
        let _ = setsockopt(&socket, DeferAccept, &(role != Role::Admin).into());
        let address = socket.local_addr()?.as_socket().ok_or(io::ErrorKind::Unsupported)?;
        Ok(Self { role, address, socket, configured })
    }

    /// systemd keeps such a socket open, so connections wait in it for the next process.
    pub fn is_from_systemd(&self) -> bool {
        self.configured.is_none()
    }

    pub fn label(&self) -> Label {
        let name = ROLE_NAMES.iter().find(|(role, _)| *role == self.role).map_or("", |(_, name)| name);
        Label { name: name.to_owned(), configured: self.configured }
    }

    pub fn duplicate(&self) -> Result<Self, Failure> {
        let socket = self.socket.try_clone().map_err(|error| cannot_listen(self.address, &error))?;
        Ok(Self { socket, ..*self })
    }

    pub fn for_tokio(&self) -> Result<tokio::net::TcpListener, Failure> {
        tokio::net::TcpListener::from_std(self.duplicate()?.socket.into())
            .map_err(|error| cannot_listen(self.address, &error))
    }
}

impl fmt::Display for Listener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self.role {
            Role::Http => "listening on http",
            Role::Https => "listening on https",
            Role::Admin => "dashboard on http",
            Role::ForwardAuth => "forward-auth on http",
        };
        write!(f, "{what}://{}", self.address)
    }
}

fn open(address: SocketAddr, has_own_ipv4: bool) -> io::Result<Socket> {
    let socket = match Socket::new(Domain::for_address(address), Type::STREAM, None) {
        // `[::]` stands for every address, also on a kernel without IPv6.
        Err(error)
            if address.ip() == Ipv6Addr::UNSPECIFIED
                && Errno::from_io_error(&error) == Some(Errno::AFNOSUPPORT) =>
        {
            return open((Ipv4Addr::UNSPECIFIED, address.port()).into(), false);
        }
        socket => socket?,
    };
    if address.is_ipv6() {
        socket.set_only_v6(has_own_ipv4 && address.port() != 0)?;
    }
    socket.set_reuse_address(true)?;
    socket.bind(&address.into())?;
    // The kernel lowers this to net.core.somaxconn.
    socket.listen(i32::from(u16::MAX))?;
    Ok(socket)
}

fn cannot_listen(address: SocketAddr, error: &io::Error) -> Failure {
    Failure::new(format!("cannot listen on {address}: {}", cause(error))).help(match error.kind() {
        io::ErrorKind::AddrInUse => format!("choose another port, or stop what holds it: ss -ltnp 'sport = {}'", address.port()),
        io::ErrorKind::PermissionDenied => {
            "ports below 1024 need CAP_NET_BIND_SERVICE, which the systemd unit grants; or choose a higher port".into()
        }
        _ => "use an address of this machine; 0.0.0.0 stands for all of its IPv4 ones".into(),
    })
}
