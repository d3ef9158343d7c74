//! The product's half of the handoff by which a member's sign-in reaches an app. `apps/gate.rs` has the other.

use axum::extract::State;
use axum::http::{StatusCode, Uri};
use axum::response::Redirect;
use serde::Deserialize;
use url::{Position, Url};
use utoipa::IntoParams;

use crate::protocol::{Digest, ErrorAnswer};
use crate::server::Shared;
use crate::server::apps::{Door, ENTER};
use crate::server::caller::{Caller, Proof};
use crate::server::error::ApiError;
use crate::server::extract::Query;
use crate::token;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Asked {
    /// The page of an app to end on.
    #[param(value_type = String)]
    url: Url,
    /// As the app's origin gave it.
    state: String,
    /// The visitor has been to the sign-in screen, so another visit there would be a loop.
    #[serde(default)]
    #[param(required = false)]
    again: bool,
}

/// Send a member on to an app with a single-use ticket, and anyone else to sign in. It starts at the app's `/_auth/sign-in`.
#[utoipa::path(get, path = "/handoff", params(Asked), security(()),
    responses((status = 303), (status = "default", body = ErrorAnswer)))]
pub async fn hand_off(
    State(server): Shared,
    caller: Result<Caller, ApiError>,
    Query(Asked { url, state, again }): Query<Asked>,
    uri: Uri,
) -> Result<Redirect, ApiError> {
    if state.len() != 64 || !state.bytes().all(|c| c.is_ascii_hexdigit()) {
        return Err(ApiError::invalid("`state` is not one that an app gave").field("state"));
    }
    let Caller { user, proof } = match caller {
        Err(error) if error.code() == "unauthorized" && !again => {
            return Ok(Redirect::to(&format!("/open?{}", uri.query().unwrap_or_default())));
        }
        caller => caller?,
    };
    let (Proof::Session(parent) | Proof::Token(parent)) = proof else { return Err(ApiError::not_found("app")) };
    if server.config.preview.origin.is_some() {
        return Err(ApiError::path_mode(StatusCode::FORBIDDEN));
    }
    let door = Door::of_host(&server, url.host_str().unwrap_or_default(), url.port()).await?;
    let door =
        door.filter(|door| Url::parse(&door.origin(&server.config)).is_ok_and(|own| own.origin() == url.origin()));
    let door = door.ok_or_else(|| ApiError::not_found("app"))?;
    let venue = door.venue(&server, &door.app(&server).await?.ok_or_else(|| ApiError::not_found("app"))?);

    let (ticket, state) = (token::new_secret(), Digest::stored(state));
    server.store.add_ticket(&Digest::of(&ticket), (&user.id, &Digest::of(parent)), &venue, &state).await?;
    let query = serde_urlencoded::to_string([("ticket", &*ticket), ("next", &url[Position::BeforePath..])]);
    Ok(Redirect::to(&format!("{}/{ENTER}?{}", venue.origin, query.unwrap_or_default())))
}
