//! Reads a response ahead of a client that is slow to take it, so that the origin's worker is free again.
//!
//! hyper does not poll a body that it cannot send. So each worker looks in on its unfinished responses now and then,
//! and a client that keeps up costs no task and no timer.

use std::{
    sync::{Arc, Mutex, Weak},
    task::{Context, Poll, Waker, ready},
    time::Duration,
};

use http_body::Body;
use tokio::time::sleep;

use super::{
    buffer::{BodyBuffer, is_small},
    error::ProxyError,
    reader::{PolledFrame, Reader},
    transfers::{Holding, Transfer},
};
use crate::{queue::ClientNetwork, sync::lock, tcp::SharedSocket};

pub struct Spool {
    buffer: BodyBuffer,
    /// None once the body has ended, with `error` if it failed.
    reader: Option<Reader>,
    error: Option<ProxyError>,
    /// Whether the client has taken all that there is. It then has the reader to itself.
    awaits_origin: bool,
    is_new: bool,
    network: ClientNetwork,
    held: Option<(Arc<Transfer>, Holding)>,
}

thread_local! {
    static SPOOLS: std::cell::RefCell<Vec<Weak<Mutex<Spool>>>> = const { std::cell::RefCell::new(Vec::new()) };
}

impl Spool {
    /// `read` is what has been read from `reader` so far.
    pub fn start(reader: Reader, read: [PolledFrame; 2], network: ClientNetwork) -> Arc<Mutex<Self>> {
        let (buffer, reader) = (BodyBuffer::default(), Some(reader));
        let mut spool =
            Self { buffer, reader, error: None, awaits_origin: false, is_new: true, network, held: None };
        for frame in read {
            spool.keep(frame);
        }
        let spool = Arc::new(Mutex::new(spool));
        SPOOLS.with_borrow_mut(|spools| {
            if spools.is_empty() {
                tokio::spawn(look_in());
            }
            spools.push(Arc::downgrade(&spool));
        });
        spool
    }

    pub fn splice_to(&mut self, client: &Arc<SharedSocket>) {
        if let Some(reader) = &mut self.reader {
            reader.splice_to(client);
        }
    }

    pub fn poll_frame(&mut self, cx: &mut Context<'_>) -> PolledFrame {
        let frame = match (self.buffer.pop(), &mut self.reader) {
            (Some(frame), _) => Poll::Ready(Some(Ok(frame))),
            (None, Some(reader)) => {
                ready!(reader.poll_client_ready(cx));
                reader.poll_frame(cx)
            }
            (None, None) => Poll::Ready(self.error.take().map(Err)),
        };
        self.awaits_origin = frame.is_pending();
        if let Some((transfer, _)) = &self.held {
            let data = if let Poll::Ready(Some(Ok(frame))) = &frame { frame.data_ref() } else { None };
            transfer.note(data.map_or(0, |data| data.len()), !self.awaits_origin);
        }
        frame
    }

    /// Returns whether the origin's connection is still held.
    fn read_ahead(&mut self) -> bool {
        if std::mem::take(&mut self.is_new) || self.awaits_origin {
            return self.reader.is_some();
        }
        if self.held.as_ref().is_some_and(|(transfer, _)| transfer.is_evicted()) {
            self.buffer = BodyBuffer::default();
            self.keep(Poll::Ready(Some(Err(ProxyError::Evicted))));
        }
        while let Some(reader) = &mut self.reader {
            if !self.buffer.has_room() || !is_small(reader.body.size_hint().lower()) {
                self.held.get_or_insert_with(|| {
                    let transfer = Transfer::new();
                    transfer.note(0, true);
                    let holding = reader.lease.pool.hold(self.network, &transfer);
                    (transfer, holding)
                });
                return true;
            }
            match reader.poll_frame(&mut Context::from_waker(Waker::noop())) {
                Poll::Pending => return true,
                frame => self.keep(frame),
            }
        }
        false
    }

    fn keep(&mut self, frame: PolledFrame) {
        match frame {
            Poll::Pending => {}
            Poll::Ready(Some(Ok(frame))) => self.buffer.push(frame),
            Poll::Ready(end) => {
                (self.reader, self.held, self.error) = (None, None, end.and_then(Result::err))
            }
        }
    }
}

async fn look_in() {
    let read_ahead =
        |spool: &Weak<Mutex<Spool>>| spool.upgrade().is_some_and(|spool| lock(&spool).read_ahead());
    let round = || {
        SPOOLS.with_borrow_mut(|spools| {
            spools.retain(read_ahead);
            spools.is_empty()
        })
    };
    loop {
        sleep(PERIOD).await;
        // The task's budget would otherwise run out on the first few responses.
        if tokio::task::unconstrained(async { round() }).await {
            return;
        }
    }
}

const PERIOD: Duration = Duration::from_millis(50);
