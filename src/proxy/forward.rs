//! A client's request on its way to the origin: its body is buffered, it gets a place, and it is sent.

use std::{future::pending, hash::BuildHasher, sync::Arc};

use foldhash::fast::FixedState;
use http::{
    Response, StatusCode,
    header::{AUTHORIZATION, CONTENT_TYPE},
    request::Parts,
};
use http_body::Body;
use tokio::time::timeout;

use super::{
    backlog::DialReason,
    download::Download,
    error::ProxyError,
    lease::{Lease, Room},
    pool::Pool,
    reader::Reader,
    send::send_over,
    upload::Upload,
};
use crate::{
    queue::{Claim, ClientNetwork, Ending, Permit},
    request::{Host, is_html, target},
};

impl Pool {
    pub async fn forward(
        self: &Arc<Self>,
        head: &mut Parts,
        mut body: Upload,
        host: &Host,
        claim: &Claim<'_>,
    ) -> Result<Response<Download>, ProxyError> {
        let network = ClientNetwork::from(claim.client);
        if body.has_body() {
            Box::pin(self.buffer(&mut body, network)).await?;
        }
        let mut place = match self.site.queue.try_enter(claim) {
            Some(place) => place,
            None => Box::pin(self.wait_in_queue(claim, head, &mut body)).await?,
        };
        let url = FixedState::default().hash_one((host.as_sent(), target(&head.uri)));
        let lease = Lease::new(Arc::clone(self), Room::UnderCap, !logs_in_connection(head));
        let purpose = if body.is_streaming() { DialReason::Upload } else { DialReason::Page };
        let sent = send_over(lease, head, body, host, purpose, |turn| place.mark_sent(turn)).await;
        place.leave(match &sent {
            Ok(response) if purpose == DialReason::Page => {
                Ending::Answered { page: is_html(response.headers()).then_some(url) }
            }
            _ => Ending::Untimed,
        });
        let mut response = sent?;
        if response.status() == StatusCode::SWITCHING_PROTOCOLS || is_event_stream(&response) {
            response.body_mut().lease.stop_counting();
            return Ok(response.map(Download::direct));
        }
        Ok(response.map(|reader| Download::buffered(reader, network)))
    }

    /// A small body is read before the origin hears of it. Any other streams, since it may be one side of a
    /// conversation, unless its network is streaming its share already.
    async fn buffer(self: &Arc<Self>, body: &mut Upload, network: ClientNetwork) -> Result<(), ProxyError> {
        if body.is_small() || !self.site.transfers.may_stream(network, body.size_hint().exact().is_some()) {
            body.read_ahead(self.settings().upload_timeout, true).await?;
        }
        body.hold(|transfer| self.hold(network, transfer));
        Ok(())
    }

    async fn wait_in_queue<'a>(
        &'a self,
        claim: &'a Claim<'a>,
        head: &Parts,
        body: &mut Upload,
    ) -> Result<Permit<'a>, ProxyError> {
        let fields =
            head.headers.iter().map(|(name, value)| name.as_str().len() + value.len() + FIELD_OVERHEAD);
        let place = self.site.queue.enter(claim, target(&head.uri).len() + fields.sum::<usize>());
        // Only by reading its body do we learn that a client has left.
        let failure = async {
            match body.read_ahead(self.settings().upload_timeout, false).await {
                Ok(()) => pending().await,
                Err(error) => error,
            }
        };
        let place = tokio::select! {
            biased;
            error = failure => return Err(error),
            place = timeout(self.settings().queue_timeout, place) => place.ok().flatten(),
        };
        place.ok_or(ProxyError::Overloaded).inspect_err(|_| self.site.queue.count_refused())
    }
}

/// NTLM and Negotiate log in the connection, not the request: the next visitor would inherit the login.
fn logs_in_connection(head: &Parts) -> bool {
    head.headers.get(AUTHORIZATION).is_some_and(|credentials| {
        let scheme = credentials.as_bytes().split(|&byte| byte == b' ').next().unwrap_or_default();
        scheme.eq_ignore_ascii_case(b"NTLM") || scheme.eq_ignore_ascii_case(b"Negotiate")
    })
}

/// Like WebSockets, these stay open as long as a page does: counting them would cap the site's visitors.
fn is_event_stream(response: &Response<Reader>) -> bool {
    response.body().body.size_hint().exact().is_none()
        && response
            .headers()
            .get(CONTENT_TYPE)
            .is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"))
}

/// About what a header map needs for each field besides its text.
const FIELD_OVERHEAD: usize = 100;
