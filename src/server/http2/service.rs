//! Lets a stream in, if its head is within the limits and there is memory for it.

use std::{convert::Infallible, future::ready, net::IpAddr, rc::Rc};

use futures_util::{FutureExt, future::Either};
use http::{
    HeaderMap, HeaderValue, Request, Response, StatusCode,
    header::{COOKIE, DATE, RETRY_AFTER},
};
use http_body::Body;
use hyper::body::Incoming;

use super::{body::ChargedBody, session::Session, transcript::Arrival};
use crate::{
    proxy::Upload,
    server::{
        connection::{Connection, MAX_FIELDS},
        exchange,
    },
    sync::Throttle,
};

/// A request that is refused here is dropped at once, before the next one is looked at.
pub fn respond(
    connection: &Rc<Connection>,
    session: &Rc<Session>,
    request: Request<Incoming>,
) -> impl Future<Output = Result<Response<ChargedBody>, Infallible>> + use<> {
    let (number, arrival) = session.transcript.note_request(!request.body().is_end_stream());
    if let Arrival::Replayed(length) = arrival {
        return Either::Right(ready(Ok(stand_in(ChargedBody::stand_in(session, number, length)))));
    }
    let client = connection.peer.address;
    let refuse = |status, why| Either::Right(ready(Ok(refusal(client, status, why))));
    if has_too_many_fields(request.headers()) {
        return refuse(StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE, "it has too many header fields");
    }
    let Some(mut charge) = session.charge_request(weight(&request), request.body().size_hint().exact())
    else {
        return refuse(StatusCode::SERVICE_UNAVAILABLE, "its unanswered requests hold too much memory");
    };
    let responding = exchange::respond(connection, Upload::wrap(request));
    Either::Left(responding.map(move |(mut response, _)| {
        detach(response.headers_mut());
        if charge.cover_response(response.body().size_hint().exact()) {
            return Ok(response.map(|reply| ChargedBody::Reply(reply, charge, number)));
        }
        if let Some(log) = &mut response.body_mut().request.log {
            log.status = Some(StatusCode::SERVICE_UNAVAILABLE);
        }
        Ok(refusal(client, StatusCode::SERVICE_UNAVAILABLE, "its unread responses hold too much memory"))
    }))
}

/// HPACK's table keeps values for as long as the connection lasts, and each would keep alive the whole buffer that the
/// origin's response was read into.
fn detach(headers: &mut HeaderMap) {
    for value in headers.values_mut() {
        *value = HeaderValue::from_bytes(value.as_bytes()).expect("it is a header's value already");
    }
}

fn has_too_many_fields(headers: &HeaderMap) -> bool {
    // A browser sends each cookie as a field of its own, where over HTTP/1 they would all be one.
    headers.len() > MAX_FIELDS
        && headers.len() - headers.get_all(COOKIE).iter().take(BROWSERS_COOKIES).count() > MAX_FIELDS
}

/// About how much memory a request's head holds while it waits.
fn weight(request: &Request<Incoming>) -> usize {
    let fields = request.headers().iter().map(|(name, value)| PER_FIELD + name.as_str().len() + value.len());
    let (authority, target) = (request.uri().authority(), request.uri().path_and_query());
    PER_STREAM
        + fields.sum::<usize>()
        + request.method().as_str().len()
        + authority.map_or(0, |authority| authority.as_str().len())
        + target.map_or(0, |target| target.as_str().len())
}

/// It has no body, so it needs no flow-control window, and cannot be made to wait.
fn refusal(client: IpAddr, status: StatusCode, why: &str) -> Response<ChargedBody> {
    static WARNINGS: Throttle = Throttle::per_second(1);
    if WARNINGS.admit() {
        tracing::warn!("answered {} to a request from {client}: {why}", status.as_u16());
    }
    let mut response = Response::new(ChargedBody::Plain(None));
    *response.status_mut() = status;
    if status == StatusCode::SERVICE_UNAVAILABLE {
        response.headers_mut().insert(RETRY_AFTER, const { HeaderValue::from_static("1") });
    }
    response
}

/// The client never sees this head, so it must add nothing to HPACK's table. The status is in the static one, and opens no
/// tunnel. A sensitive value is never added, and takes the place of hyper's own date.
fn stand_in(body: ChargedBody) -> Response<ChargedBody> {
    let (mut response, mut date) = (Response::new(body), HeaderValue::from_static("0"));
    date.set_sensitive(true);
    response.headers_mut().insert(DATE, date);
    *response.status_mut() = StatusCode::NOT_FOUND;
    response
}

/// The most that Chrome and Firefox keep for one domain.
const BROWSERS_COOKIES: usize = 180;
const PER_STREAM: usize = 4096;
/// A header map takes about 100 bytes for a field, and grows by doubling.
const PER_FIELD: usize = 160;
