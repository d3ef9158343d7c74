//! Extractors for a request's path, query, body and headers. Input is checked here, once, and
//! refused in the API's own error format.

use std::fmt::Display;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use http_body_util::LengthLimitError;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::error::ApiError;
use crate::limits;
use crate::protocol::ids::{Digest, Seq};
use crate::protocol::text::{shorten, to_json, with_whole_numbers};
use crate::store::Idempotency;

/// A body has one more write timeout to arrive in for each of these that its limit allows.
const BYTES_PER_TIMEOUT: usize = 25 << 20;

/// The parameters in the request's path.
pub struct Path<T>(pub T);

/// The parameters in the request's query.
pub struct Query<T>(pub T);

/// A body that is a JSON object. An empty body counts as an empty object.
pub struct JsonBody<T>(pub T);

/// A JSON body whose error the handler reports itself, after it has checked the caller's access.
pub type DeferredJson<T> = Result<JsonBody<T>, ApiError>;

/// A body of at most `MAX` bytes.
pub struct RawBody<const MAX: usize>(pub Bytes);

impl<S: Sync + Send, T: DeserializeOwned + Send> FromRequestParts<S> for Path<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        match axum::extract::Path::from_request_parts(parts, state).await {
            Ok(axum::extract::Path(path)) => Ok(Self(path)),
            Err(rejection) => Err(ApiError::invalid(rejection.body_text())),
        }
    }
}

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        parse_query(&parts.uri).map(Self)
    }
}

impl<S: Sync, T: DeserializeOwned> FromRequest<S> for JsonBody<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> Result<Self, ApiError> {
        let body = read_body(request.into_body(), limits::JSON_BODY_BYTES).await?;
        let value = with_whole_numbers(parse_json_value(&body)?);

        deserialize_object(value).map(Self)
    }
}

impl<S: Sync, const MAX: usize> FromRequest<S> for RawBody<MAX> {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> Result<Self, ApiError> {
        read_body(request.into_body(), MAX).await.map(Self)
    }
}

/// Parses a URL's query, as the [`Query`] extractor does.
pub fn parse_query<T: DeserializeOwned>(uri: &Uri) -> Result<T, ApiError> {
    let pairs = url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
    serde_path_to_error::deserialize(serde_urlencoded::Deserializer::new(pairs))
        .map_err(|error| invalid_input("query", &error))
}

/// Reads a whole body, and refuses one that is larger than `max` bytes or too slow to arrive.
pub async fn read_body(body: Body, max: usize) -> Result<Bytes, ApiError> {
    let too_large = || ApiError::too_large("the request's body", max);
    if body.size_hint().lower() > max as u64 {
        return Err(too_large());
    }

    let timeout = limits::WRITE_TIMEOUT * (1 + max / BYTES_PER_TIMEOUT) as u32;
    let Ok(result) = tokio::time::timeout(timeout, axum::body::to_bytes(body, max)).await else {
        let message = "the request's body did not arrive in time";
        return Err(ApiError::new(
            StatusCode::REQUEST_TIMEOUT,
            "timeout",
            message,
        ));
    };

    match result.map_err(axum::Error::into_inner) {
        Ok(bytes) => Ok(bytes),
        Err(error) if error.is::<LengthLimitError>() => Err(too_large()),
        Err(_) => Err(ApiError::invalid("the request's body broke off")),
    }
}

/// Parses a body that has been read already as a JSON object.
pub fn parse_json<T: DeserializeOwned>(body: &[u8]) -> Result<T, ApiError> {
    deserialize_object(parse_json_value(body)?)
}

fn parse_json_value(body: &[u8]) -> Result<Value, ApiError> {
    let body = if body.is_empty() { b"{}" } else { body };
    serde_json::from_slice(body)
        .map_err(|error| ApiError::invalid(format!("the body is not valid JSON: {error}")))
}

fn deserialize_object<T: DeserializeOwned>(value: Value) -> Result<T, ApiError> {
    // serde would take a list for a struct's fields in their order.
    if value.is_array() {
        return Err(ApiError::invalid("the body is not a JSON object"));
    }

    serde_path_to_error::deserialize(value).map_err(|error| invalid_input("body", &error))
}

/// Converts serde's error about a `part` of the request, and names the field at fault if it can.
fn invalid_input(part: &str, error: &serde_path_to_error::Error<impl Display>) -> ApiError {
    let reason = shorten(&error.to_string(), 300);
    let invalid = ApiError::invalid(format!("the {part} is not valid: {reason}"));

    let mut field = Vec::new();
    if error.path().iter().next().is_some() {
        field.push(error.path().to_string());
    }

    // For a missing field, the path leads only to the object that lacks it.
    if let Some(rest) = error.inner().to_string().strip_prefix("missing field `")
        && let Some((name, _)) = rest.split_once('`')
    {
        field.push(name.to_owned());
    }

    if field.is_empty() {
        return invalid;
    }
    invalid.field(field.join("."))
}

/// Returns the `Idempotency-Key` header, bound to a digest of what the `request` asks for.
pub fn idempotency_key(
    headers: &HeaderMap,
    request: &impl Serialize,
) -> Result<Option<Idempotency>, ApiError> {
    let Some(value) = headers.get("idempotency-key") else {
        return Ok(None);
    };

    let key = value.to_str().unwrap_or_default();
    if !(1..=limits::IDEMPOTENCY_KEY_BYTES).contains(&key.len()) {
        return Err(ApiError::invalid(format!(
            "an Idempotency-Key has 1 to {} ASCII characters",
            limits::IDEMPOTENCY_KEY_BYTES
        )));
    }

    Ok(Some(Idempotency {
        key: key.to_owned(),
        request: Digest::of(to_json(request)),
    }))
}

/// Returns whether the `Accept` header names a media type. A wildcard does not count.
pub fn accepts(headers: &HeaderMap, media_type: &str) -> bool {
    headers
        .get(header::ACCEPT)
        .and_then(|accept| accept.to_str().ok())
        .is_some_and(|accept| accept.contains(media_type))
}

/// Returns the token in an `Authorization: Bearer` header.
pub fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let authorization = headers.get(header::AUTHORIZATION)?.to_str().ok()?;
    let (scheme, token) = authorization.split_once(' ')?;

    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

/// Returns the seq of the last event that a reader has: from `Last-Event-ID`, or else `after`.
pub fn event_cursor(headers: &HeaderMap, mut after: Option<u64>) -> Result<Option<Seq>, ApiError> {
    if let Some(id) = headers.get("last-event-id")
        && !id.is_empty()
    {
        let Ok(seq) = id.to_str().unwrap_or_default().parse() else {
            return Err(ApiError::invalid("Last-Event-ID must be an event's seq"));
        };
        after = Some(seq);
    }

    Ok(after.map(|seq| Seq(seq.try_into().unwrap_or(i64::MAX))))
}
