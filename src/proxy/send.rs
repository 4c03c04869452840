//! Sends a request, and tries again where that cannot repeat an effect.

use std::{future::poll_fn, pin::pin, time::Duration};

use http::{Request, Response, request::Parts};
use hyper::body::Incoming;

use super::{
    backlog::{DialReason, NewConnection},
    connection::{Destination, OriginConnection},
    error::ProxyError,
    idle::{IdleConnections, max_idle},
    lease::Lease,
    pool::Opening,
    reader::Reader,
    upload::Upload,
};
use crate::{queue::Turn, request::Host};

/// A request that was never sent, or an idempotent one without a body that got no byte of an answer, is sent again:
/// on a new connection if it failed on an old one, and else to the next server.
///
/// `head` is left empty. It is lent, since each future that owned it on the way here would have room for two copies.
pub async fn send_over(
    mut lease: Lease,
    head: &mut Parts,
    mut body: Upload,
    host: &Host,
    purpose: DialReason,
    mut mark_sent: impl FnMut(Turn),
) -> Result<Response<Reader>, ProxyError> {
    let can_repeat = !body.has_body() && head.method.is_idempotent();
    let mut may_reuse = true;
    loop {
        let server = lease.server;
        let destination =
            Destination { server, server_name: lease.pool.site.dialer.server_name(server, host) };
        let is_reusing = may_reuse && purpose != DialReason::Own;
        let take = |idle: &mut IdleConnections| is_reusing.then(|| idle.take(&destination, can_repeat))?;
        let idle = take(&mut lease.pool.idle());
        // A TLS handshake waits in the origin's backlog as a request does.
        if idle.is_none() && lease.url().is_https() {
            mark_sent(Turn::Kept);
        }
        let (connection, age) = match idle {
            Some((connection, rested)) => (connection, Age::Rested(rested)),
            None => match Box::pin(connect(&mut lease, &destination, purpose, take)).await {
                Ok(connected) => connected,
                Err(error) => {
                    lease.failed(&error);
                    lease.fail_over().ok_or(error)?;
                    may_reuse = true;
                    continue;
                }
            },
        };
        let may_overtake = matches!(age, Age::Rested(_)) && !lease.pool.site.backlogs[server].is_empty();
        mark_sent(if may_overtake { Turn::MayOvertake } else { Turn::Kept });
        // A sudden wave takes new and rested connections. The queue finds it only if its requests leave in the order in
        // which they were timed, which each worker's batch would upset.
        let may_batch = matches!(age, Age::Rested(rested) if rested < BUSY_REST);
        let mut response =
            pin!(lease.connection.insert(connection).send(take_request(head, body), may_batch));
        let (error, unsent) = match poll_fn(|cx| lease.poll_until(cx, |cx| response.as_mut().poll(cx))).await
        {
            Ok(Ok(response)) => return Ok(receive(lease, response, age)),
            Ok(Err(mut failed)) => {
                let unsent = failed.take_message();
                (lease.blame(failed.into_error()), unsent)
            }
            Err(stalled) => (stalled, None),
        };
        let unanswered = lease.connection.take().and_then(|connection| connection.into_unanswered());
        let again = unsent.or(unanswered.filter(|_| can_repeat).map(|head| head.map(|()| Upload::default())));
        // A reused connection may have been closed by the origin just as we wrote to it.
        if let (Age::Rested(rested), ProxyError::OriginBroke(_)) = (age, &error) {
            lease.pool.idle().closed_after(rested);
            (*head, body) =
                again.ok_or(error).inspect_err(|error| lease.pool.log(server, error))?.into_parts();
            may_reuse = false;
        } else {
            lease.failed(&error);
            (*head, body) = again.filter(|_| lease.fail_over().is_some()).ok_or(error)?.into_parts();
            may_reuse = true;
        }
    }
}

fn take_request(head: &mut Parts, body: Upload) -> Request<Upload> {
    Request::from_parts(std::mem::replace(head, Request::new(()).into_parts().0), body)
}

enum Age {
    New(NewConnection),
    Rested(Duration),
}

async fn connect(
    lease: &mut Lease,
    destination: &Destination,
    purpose: DialReason,
    take: impl Fn(&mut IdleConnections) -> Option<(Box<OriginConnection>, Duration)>,
) -> Result<(Box<OriginConnection>, Age), ProxyError> {
    let (is_under_cap, pool) = (lease.is_under_cap(), &lease.pool);
    let counted = match if is_under_cap { pool.open(take).await } else { Opening::Dial(None) } {
        Opening::Reuse(connection, rested) => return Ok((connection, Age::Rested(rested))),
        Opening::Dial(counted) => counted,
    };
    let new = pool.site.backlogs[destination.server].begin(purpose);
    let stream = pool.site.dialer.dial(destination.server, destination.server_name.as_deref()).await?;
    new.connected();
    Ok((OriginConnection::over(stream, destination.clone(), counted).await?, Age::New(new)))
}

fn receive(mut lease: Lease, response: Response<Incoming>, age: Age) -> Response<Reader> {
    lease.answered();
    if let (Age::New(new), Some(connection)) = (age, &mut lease.connection) {
        new.answered();
        connection.max_idle = max_idle(response.headers());
    }
    response.map(|body| Reader::new(lease, body))
}

/// A connection that has rested for less is part of a steady flow.
const BUSY_REST: Duration = Duration::from_millis(5);
