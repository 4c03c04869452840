//! One worker's list of the sockets that hold unsent bytes.

use std::{
    cell::RefCell,
    future::poll_fn,
    io::IoSlice,
    sync::{Arc, Weak},
    task::{Context, Poll, Waker},
};

use super::{shared::SharedSocket, writer::Held};

struct Outbox {
    waiting: Vec<Weak<SharedSocket>>,
    /// Buffers are lent, so that an idle socket has none.
    spare: Vec<Vec<u8>>,
    sender: Waker,
}

thread_local!(static OUTBOX: RefCell<Option<Outbox>> = const { RefCell::new(None) });

/// Runs the current thread's outbox, for ever. The first write wakes this task, which so takes its turn behind those that
/// were ready already. On a thread without it, every write is sent at once.
pub async fn send_batches() {
    poll_fn(|cx| {
        OUTBOX.with_borrow_mut(|outbox| {
            let new = || Outbox { waiting: Vec::new(), spare: Vec::new(), sender: cx.waker().clone() };
            let Outbox { waiting, spare, .. } = outbox.get_or_insert_with(new);
            spare.extend(waiting.drain(..).filter_map(|socket| socket.upgrade()?.writer.deliver()));
            spare.truncate(MAX_SPARE);
        });
        Poll::Pending
    })
    .await
}

/// Takes `bufs` for the next batch and returns their length, unless they must be sent at once.
pub(super) fn post(socket: &Arc<SharedSocket>, cx: &Context<'_>, bufs: &[IoSlice<'_>]) -> Option<usize> {
    OUTBOX.with_borrow_mut(|outbox| {
        let Outbox { waiting, spare, sender } = outbox.as_mut()?;
        match socket.writer.hold(cx, bufs, || spare.pop().unwrap_or_default()) {
            Held::First(length) => {
                if waiting.is_empty() {
                    sender.wake_by_ref();
                }
                waiting.push(Arc::downgrade(socket));
                Some(length)
            }
            Held::BehindOthers(length) => Some(length),
            Held::TooMany => None,
        }
    })
}

const MAX_SPARE: usize = 128;
