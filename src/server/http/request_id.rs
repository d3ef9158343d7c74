//! The `X-Request-Id` header, which ties a response to the log lines of its request.

use std::hash::{BuildHasher, RandomState};

use axum::extract::Request;
use axum::http::{HeaderMap, HeaderValue};
use tower::ServiceBuilder;
use tower_http::request_id::{
    MakeRequestId, PropagateRequestIdLayer, RequestId, SetRequestIdLayer,
};

use super::listen::HttpService;

const HEADER: &str = "x-request-id";
const MAX_LENGTH: usize = 128;

/// Gives each request of a service an id, unless it brought one, and copies it to the response.
pub fn wrap(service: impl HttpService) -> impl HttpService {
    ServiceBuilder::new()
        .map_request(remove_unloggable_id)
        .layer(SetRequestIdLayer::x_request_id(RandomId))
        .layer(PropagateRequestIdLayer::x_request_id())
        .service(service)
}

/// Returns the id in a request's headers, or an empty string if it has none.
pub fn of(headers: &HeaderMap) -> &str {
    headers
        .get(HEADER)
        .and_then(|id| id.to_str().ok())
        .unwrap_or_default()
}

/// Removes a client's own id unless it is plain enough for a log line.
fn remove_unloggable_id(mut request: Request) -> Request {
    let id = of(request.headers());
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);

    if !(1..=MAX_LENGTH).contains(&id.len()) || !id.bytes().all(is_plain) {
        request.headers_mut().remove(HEADER);
    }

    request
}

#[derive(Clone)]
struct RandomId;

impl MakeRequestId for RandomId {
    fn make_request_id<B>(&mut self, _: &Request<B>) -> Option<RequestId> {
        // An id is no secret, so its randomness need not cost a system call.
        let id = format!("req_{:016x}", RandomState::new().hash_one(()));
        HeaderValue::try_from(id).ok().map(RequestId::new)
    }
}
