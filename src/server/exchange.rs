//! One request's way through the proxy: host, site, gate, origin.

use std::{rc::Rc, sync::Arc};

use bytes::Bytes;
use http::{
    HeaderValue, Method, Request, Response, StatusCode,
    header::{CONTENT_TYPE, RETRY_AFTER, UPGRADE},
    request::Parts,
};
use http_body::Body;

use super::{
    connection::Connection,
    forward_auth, https,
    listen::Role,
    reply::{Content, Disposition, InFlight, Reply},
};
use crate::{
    gate::{
        Admission, LocalResponse, Priority, ResponseHeaders, misdirected, plain_text, remove_forged_tags,
    },
    log::AccessEntry,
    proxy::{
        Download, Pool, ProxyError, Tunnel, Upload,
        headers::{self, Forwarding},
    },
    queue::Claim,
    request::{BadHost, Client, Host},
};

/// The request is in flight from this call on, not from the first poll.
pub fn respond(
    connection: &Rc<Connection>,
    request: Request<Upload>,
) -> impl Future<Output = (Response<Reply>, Disposition)> + use<> {
    let mut in_flight = InFlight::begin(connection);
    let (mut head, body) = request.into_parts();
    let wants_close = headers::wants_close(&head);
    async move {
        let has_body = body.has_body();
        let InFlight { connection, log } = &mut in_flight;
        let mut tunnel = None;
        let response = match connection.role {
            Role::ForwardAuth => {
                Box::pin(forward_auth::check(connection, &mut head, log)).await.map(Content::Local)
            }
            _ => 'proxied: {
                let mut upstream = match admit(connection, &mut head, &body, log).await {
                    Ok(upstream) => upstream,
                    Err(own) => {
                        let spare = std::mem::take(&mut head.headers);
                        break 'proxied own.into_response(&head.method, spare).map(Content::Local);
                    }
                };
                let method = head.method.clone();
                let UpstreamRequest { pool, host, priority, client, .. } = &upstream;
                let rule = priority.rule.as_ref().map(|rule| rule.rule().text());
                let claim = Claim { rule, weight: priority.weight, client: client.address };
                let sent = pool.forward(&mut head, body, host, &claim).await;
                let substitute = match &sent {
                    Ok(response) => upstream.changes.review(response.status(), response.headers()).await,
                    Err(_) => None,
                };
                match substitute {
                    Some(own) => own.into_response(&method, Default::default()).map(Content::Local),
                    None => upstream.finish(sent, &method, &mut tunnel),
                }
            }
        };
        let is_last = wants_close || connection.server.shutdown.has_begun();
        let disposition = match tunnel {
            Some(tunnel) => Disposition::Tunnel(tunnel),
            // The rest of an unread body stands where the next request would begin.
            None if has_body && (is_last || matches!(response.body(), Content::Local(_))) => {
                Disposition::Linger
            }
            None if is_last => Disposition::Close,
            None => Disposition::KeepAlive,
        };
        if let Some(log) = log {
            log.status = Some(response.status());
        }
        (response.map(|content| Reply { content, request: in_flight }), disposition)
    }
}

/// A request on its way to the origin. It holds nothing of the gate, which a reload may replace meanwhile.
struct UpstreamRequest {
    pool: Arc<Pool>,
    host: Host,
    client: Client,
    priority: Priority,
    changes: ResponseHeaders,
    upgrades: bool,
}

/// Makes the request ready for the origin, or answers it.
async fn admit(
    connection: &Connection,
    head: &mut Parts,
    body: &Upload,
    log: &mut Option<Box<AccessEntry>>,
) -> Result<UpstreamRequest, LocalResponse> {
    let router = connection.server.router.load();
    let client = Client::of(connection.peer, &head.headers, &router.gate.settings.trusted_proxies);
    let host = Host::of(head);
    if let Some(access) = &router.access_log {
        let name = host.as_ref().map(Host::name).unwrap_or_default();
        *log = Some(access.begin(head, &name, connection.local_port, client.address));
    }
    let host = validate(head, host, body.has_body())?;
    let visit = router.gate.visit(head, &host, client)?;
    let upstream = router.upstream(visit.site).ok_or_else(misdirected)?;
    if let Some(own) = https::before_https(&router, &visit, connection.server.https_port) {
        return Err(visit.answer(own));
    }
    if upstream.is_holding_back() {
        // It will wait anyway, and without a first copy of the rules a whole wave would queue as open paths.
        Box::pin(visit.site.rules(&host, client.scheme, false)).await;
    }
    let pass = match router.gate.admit(&visit).await {
        Admission::Pass(pass) => pass,
        Admission::Refuse(own)
        | Admission::Challenge(own)
        | Admission::Press(own)
        | Admission::RobotsTxt(own) => return Err(own),
    };

    remove_forged_tags(&mut head.headers);
    let forwarding = Forwarding {
        host: &host,
        client,
        peer: &connection.peer_text,
        upstream: &upstream.settings().urls[0],
    };
    let upgrades = headers::prepare_request(head, body.size_hint().exact().is_none(), &forwarding);
    let priority = pass.priority().clone();
    let changes = pass.tag(&mut head.headers);
    Ok(UpstreamRequest { pool: upstream.pool(), host, client, priority, changes, upgrades })
}

/// Checks what hyper does not.
fn validate(head: &mut Parts, host: Result<Host, BadHost>, has_body: bool) -> Result<Host, LocalResponse> {
    if head.method == Method::CONNECT {
        return Err(plain_text(StatusCode::METHOD_NOT_ALLOWED, "This is not a forward proxy.\n"));
    }
    let host = host?;
    if !headers::to_origin_form(head, &host) {
        return Err(plain_text(StatusCode::BAD_REQUEST, "The request's target is not a path.\n"));
    }
    if has_body && headers::has_foreign_coding(&head.headers) {
        return Err(plain_text(StatusCode::BAD_REQUEST, "The only transfer coding is chunked.\n"));
    }
    Ok(host)
}

impl UpstreamRequest {
    fn finish(
        mut self,
        sent: Result<Response<Download>, ProxyError>,
        method: &Method,
        tunnel: &mut Option<Box<Tunnel>>,
    ) -> Response<Content> {
        match sent.and_then(|response| self.relay(response, tunnel)) {
            Ok(response) => response.map(|download| {
                download.map_or(Content::Local(Bytes::new()), |download| {
                    Content::Origin(download, self.changes.stats)
                })
            }),
            Err(error) => {
                if error.is_origins_fault() {
                    self.changes.stats.count_upstream_error();
                }
                self.changes.stats.count_response(error.status());
                let mut answer = plain_text(error.status(), self.pool.error_page(error.status()))
                    .with(CONTENT_TYPE, const { HeaderValue::from_static("text/html; charset=utf-8") });
                if let ProxyError::Overloaded = error {
                    answer = answer.with(RETRY_AFTER, const { HeaderValue::from_static("30") });
                }
                answer.into_response(method, Default::default()).map(Content::Local)
            }
        }
    }

    /// After a 101 there is no body, and `tunnel` is set.
    fn relay(
        &mut self,
        response: Response<Download>,
        tunnel: &mut Option<Box<Tunnel>>,
    ) -> Result<Response<Option<Download>>, ProxyError> {
        let (mut head, download) = response.into_parts();
        headers::prepare_response(&mut head);
        if head.status.is_redirection() || head.status == StatusCode::CREATED {
            let upstream_port = download.upstream_port();
            headers::keep_redirect_public(&mut head.headers, self.client.scheme, &self.host, upstream_port);
        }
        let content = if head.status == StatusCode::SWITCHING_PROTOCOLS {
            let origin =
                download.into_tunnel().filter(|_| self.upgrades && head.headers.contains_key(UPGRADE));
            *tunnel = Some(Box::new(origin.ok_or(ProxyError::UnaskedUpgrade)?));
            None
        } else {
            Some(download)
        };
        self.changes.apply(head.status, &mut head.headers);
        Ok(Response::from_parts(head, content))
    }
}
