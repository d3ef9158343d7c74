//! What every way of signing in shares: its fields, its errors, and who is asking.

use axum::http::{HeaderMap, StatusCode, header};
use serde_json::json;

use crate::accounts::Password;
use crate::limits;
use crate::protocol::operations::AuditAction;
use crate::protocol::team::{Email, SignInMethod};
use crate::protocol::text::single_line;
use crate::server::http::client::ClientAddress;
use crate::server::http::error::ApiError;
use crate::server::state::Server;
use crate::store::{AuditActor, Client, StoreError};

/// Describes the browser that sent a request, for the list of sessions and the audit trail.
pub fn client_of(address: ClientAddress, headers: &HeaderMap) -> Client {
    let agent = headers
        .get(header::USER_AGENT)
        .and_then(|agent| agent.to_str().ok());

    Client {
        address: address.to_string(),
        user_agent: agent.map(|agent| single_line(agent, limits::USER_AGENT_CHARS)),
    }
}

/// Records in the audit trail that someone who claimed to be `who` was not signed in.
pub async fn record_refusal(
    server: &Server,
    who: &str,
    method: SignInMethod,
    cause: &str,
    client: &Client,
) -> Result<(), StoreError> {
    let details = json!({"method": method, "cause": cause, "address": client.address});
    let entry = AuditActor::Stranger.did(AuditAction::SessionRefused, who);
    server.store.record(entry.with(details)).await
}

/// Parses a request's `email` field.
pub fn parse_email(text: &str) -> Result<Email, ApiError> {
    text.parse()
        .map_err(|error| ApiError::invalid(error).field("email"))
}

/// Checks a request's `password` field, which holds a new password.
pub fn parse_password(text: String) -> Result<Password, ApiError> {
    Password::new(text).map_err(|error| ApiError::invalid(error).field("password"))
}

/// Tidies a request's `name` field, which holds a person's name. An empty one is none.
pub fn parse_name(text: Option<&str>) -> Result<Option<String>, ApiError> {
    let name = single_line(text.unwrap_or_default(), usize::MAX);
    if name.chars().count() > limits::NAME_CHARS {
        let message = format!("a name has {} characters at most", limits::NAME_CHARS);
        return Err(ApiError::invalid(message).field("name"));
    }

    Ok((!name.is_empty()).then_some(name))
}

pub fn wrong_password_error() -> ApiError {
    let message = "the email address or the password is wrong";
    ApiError::new(StatusCode::UNAUTHORIZED, "wrong_password", message)
}
