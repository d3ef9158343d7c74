//! Input is checked here, once, and refused in the API's own error form.

use axum::body::{Body, Bytes};
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::error::ApiError;
use crate::limits;
use crate::protocol::ids::{Digest, Seq};
use crate::protocol::text::{shorten, with_whole_numbers};
use crate::store::Idempotency;

pub struct Path<T>(pub T);
pub struct Query<T>(pub T);
/// An empty body is an empty object.
pub struct JsonBody<T>(pub T);
pub struct RawBody<const MAX: usize>(pub Bytes);

impl<S: Sync + Send, T: DeserializeOwned + Send> FromRequestParts<S> for Path<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let path = axum::extract::Path::from_request_parts(parts, state).await;
        path.map(|path| Self(path.0))
            .map_err(|rejection| ApiError::invalid(rejection.body_text()))
    }
}

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        query(&parts.uri).map(Self)
    }
}

pub fn query<T: DeserializeOwned>(uri: &Uri) -> Result<T, ApiError> {
    let pairs = url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
    serde_path_to_error::deserialize(serde_urlencoded::Deserializer::new(pairs))
        .map_err(|error| misfit("query", &error))
}

impl<S: Sync, const MAX: usize> FromRequest<S> for RawBody<MAX> {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> Result<Self, ApiError> {
        read_body(request.into_body(), MAX).await.map(Self)
    }
}

pub async fn read_body(body: Body, max: usize) -> Result<Bytes, ApiError> {
    let too_large = || ApiError::too_large("the request's body", max);
    if axum::body::HttpBody::size_hint(&body).lower() > max as u64 {
        return Err(too_large());
    }

    let slow = |_| {
        ApiError::new(
            StatusCode::REQUEST_TIMEOUT,
            "timeout",
            "the request's body did not arrive in time",
        )
    };

    // A minute more for each 25 MiB.
    let time = limits::WRITE_TIMEOUT * (1 + max / (25 << 20)) as u32;
    let read = tokio::time::timeout(time, axum::body::to_bytes(body, max))
        .await
        .map_err(slow)?;
    read.map_err(
        |error| match error.into_inner().is::<http_body_util::LengthLimitError>() {
            true => too_large(),
            false => ApiError::invalid("the request's body broke off"),
        },
    )
}

impl<S: Sync, T: DeserializeOwned> FromRequest<S> for JsonBody<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, state: &S) -> Result<Self, ApiError> {
        let RawBody::<{ limits::JSON_BODY_BYTES }>(body) =
            RawBody::from_request(request, state).await?;
        fit(with_whole_numbers(parse(&body)?)).map(Self)
    }
}

pub fn json<T: DeserializeOwned>(body: &[u8]) -> Result<T, ApiError> {
    fit(parse(body)?)
}

fn parse(body: &[u8]) -> Result<Value, ApiError> {
    serde_json::from_slice(if body.is_empty() { b"{}" } else { body })
        .map_err(|error| ApiError::invalid(format!("the body is not valid JSON: {error}")))
}

fn fit<T: DeserializeOwned>(value: Value) -> Result<T, ApiError> {
    // serde would take a list for the fields in their order.
    if value.is_array() {
        return Err(ApiError::invalid("the body is not a JSON object"));
    }
    serde_path_to_error::deserialize(value).map_err(|error| misfit("body", &error))
}

fn misfit(part: &str, error: &serde_path_to_error::Error<impl std::fmt::Display>) -> ApiError {
    let refusal = ApiError::invalid(format!(
        "the {part} is not valid: {}",
        shorten(&error.to_string(), 300)
    ));
    let cause = error.inner().to_string();
    let missing = cause
        .strip_prefix("missing field `")
        .and_then(|rest| rest.split('`').next());
    let path = error.path().iter().next().map(|_| error.path().to_string());
    let field: Vec<_> = path.as_deref().into_iter().chain(missing).collect();
    if field.is_empty() {
        refusal
    } else {
        refusal.field(field.join("."))
    }
}

/// The `Idempotency-Key` header, bound to what was asked.
pub fn idempotency(
    headers: &HeaderMap,
    request: &impl serde::Serialize,
) -> Result<Option<Idempotency>, ApiError> {
    let Some(value) = headers.get("idempotency-key") else {
        return Ok(None);
    };

    let key = value
        .to_str()
        .ok()
        .filter(|key| (1..=limits::IDEMPOTENCY_KEY_BYTES).contains(&key.len()));
    let key = key.ok_or_else(|| {
        ApiError::invalid(format!(
            "an Idempotency-Key has 1 to {} ASCII characters",
            limits::IDEMPOTENCY_KEY_BYTES
        ))
    })?;

    Ok(Some(Idempotency {
        key: key.to_owned(),
        request: Digest::of(crate::protocol::text::to_json(request)),
    }))
}

pub fn accepts(headers: &HeaderMap, media_type: &str) -> bool {
    headers
        .get(header::ACCEPT)
        .and_then(|accept| accept.to_str().ok())
        .is_some_and(|accept| accept.contains(media_type))
}

pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers
        .get(header::AUTHORIZATION)?
        .to_str()
        .ok()?
        .split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

/// The last event that a reader has: `Last-Event-ID`, else what its query says.
pub fn cursor(headers: &HeaderMap, after: Option<u64>) -> Result<Option<Seq>, ApiError> {
    let resumed = headers
        .get("last-event-id")
        .filter(|id| !id.is_empty())
        .map(|id| {
            id.to_str()
                .ok()
                .and_then(|id| id.parse::<u64>().ok())
                .ok_or_else(|| ApiError::invalid("Last-Event-ID must be an event's seq"))
        });
    Ok(resumed
        .transpose()?
        .or(after)
        .map(|seq| Seq(seq.try_into().unwrap_or(i64::MAX))))
}
