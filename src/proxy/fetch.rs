//! Requests that robotgate makes to an origin on its own account. They never wait in the queue.

use std::sync::Arc;

use http::{
    Method, Request, Response, Uri,
    header::{ACCEPT, HOST, USER_AGENT},
    request::Parts,
};

use super::{
    backlog::DialReason,
    download::Download,
    error::ProxyError,
    lease::{Lease, Room},
    pool::Pool,
    send::send_over,
    upload::Upload,
};
use crate::{
    fetch,
    message::cause,
    request::{Host, X_FORWARDED_HOST, X_FORWARDED_PROTO, target},
};

impl Pool {
    /// Whatever host `url` names, it is this origin that is asked.
    pub(super) async fn fetch(
        self: &Arc<Self>,
        method: Method,
        url: Uri,
    ) -> Result<Response<Download>, String> {
        let authority = url.authority().map_or("", |authority| authority.as_str());
        let host: Host = authority.parse().map_err(|_| "the host is malformed")?;
        let request = Request::builder()
            .method(method)
            .uri(target(&url))
            .header(HOST, authority)
            .header(USER_AGENT, fetch::USER_AGENT)
            .header(ACCEPT, "text/plain, */*")
            .header(&X_FORWARDED_HOST, authority)
            .header(&X_FORWARDED_PROTO, url.scheme_str().unwrap_or("http"))
            .body(());
        let (head, ()) = request.map_err(|error| cause(&error))?.into_parts();
        self.send_own(head, &host).await.map_err(|error| format!("upstream {}: {error}", self.settings()))
    }

    /// Its connection is not kept, since it might hold one of the origin's workers from one fetch to the next.
    pub async fn send_own(
        self: &Arc<Self>,
        mut head: Parts,
        host: &Host,
    ) -> Result<Response<Download>, ProxyError> {
        let room = match self.site.queue.try_take_connection() {
            true => Room::UnderCap,
            false => {
                let permit = Arc::clone(&self.site.extra).acquire_owned().await;
                Room::Extra { _permit: permit.expect("the semaphore is never closed") }
            }
        };
        let lease = Lease::new(Arc::clone(self), room, false);
        let response = send_over(lease, &mut head, Upload::default(), host, DialReason::Own, drop).await?;
        Ok(response.map(Download::direct))
    }
}
