//! A WebSocket or another protocol, once both sides have switched to it.

use std::{io, pin::pin, time::Duration};

use bytes::Bytes;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, copy, split};

use super::stream::Transport;

/// The origin's end.
pub struct Tunnel {
    pub(super) transport: Box<dyn Transport>,
    /// What the origin sent right behind its 101.
    pub(super) unread: Bytes,
}

impl Tunnel {
    /// Copies both ways, however long they stay quiet. `early` is what the client sent right behind its request.
    pub async fn carry(mut self, client: impl AsyncRead + AsyncWrite, early: Bytes) {
        self.transport.set_batching(false);
        let ((from_client, to_client), (from_origin, to_origin)) = (split(client), split(self.transport));
        let mut down = pin!(forward(self.unread, from_origin, to_client));
        tokio::select! {
            _ = forward(early, from_client, to_origin) => drop(tokio::time::timeout(HALF_CLOSED, down).await),
            _ = &mut down => {}
        }
    }
}

async fn forward(
    first: Bytes,
    from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    copy(&mut (&first[..]).chain(from), &mut to).await?;
    to.shutdown().await
}

/// How long the origin may go on after the client has closed.
const HALF_CLOSED: Duration = Duration::from_secs(10);
