//! Signing out of an app, at `/_auth/sign-out` on its own origin.

use axum::http::Method;
use axum::http::request::Parts;
use axum::response::{AppendHeaders, Html, IntoResponse, Redirect, Response};

use super::sign_in::plain_page;
use super::visit::{Visit, audience};
use crate::protocol::sites::Audience;
use crate::server::hosting::headers::require_same_origin;
use crate::server::hosting::path::SIGN_OUT_PATH;
use crate::server::http::cookies;
use crate::server::http::error::ApiError;

/// Signs the visitor out on `POST`.
///
/// `GET` only asks, because routers and browsers fetch links before anyone follows them. So an app
/// that has no button of its own needs nothing but a link.
pub async fn respond(visit: &Visit, request: &Parts) -> Result<Response, ApiError> {
    let config = &visit.server.config;
    if request.method != Method::POST {
        return Ok(confirmation_page(visit).await.into_response());
    }

    require_same_origin(&request.headers, &visit.host.origin(config))?;
    let was_member = matches!(visit.admit().await, Ok(Some(visitor)) if visitor.member);
    visit.end_passes().await?;

    // A private app's front page would sign a member straight in again.
    let is_private = audience(&visit.server, &visit.app) != Audience::Public;
    let next = if was_member && is_private {
        format!("/{SIGN_OUT_PATH}")
    } else {
        "/".to_owned()
    };

    let deleted = [cookies::PASS, cookies::PASS.framed()].map(|pass| pass.set(config, None));
    Ok((AppendHeaders(deleted), Redirect::to(&next)).into_response())
}

async fn confirmation_page(visit: &Visit) -> Html<String> {
    let Ok(Some(visitor)) = visit.admit().await else {
        return plain_page("You are signed out", "<p><a href=\"/\">Open the app</a>");
    };

    let body = format!(
        "<p>You are signed in as {}.\
         <form method=\"post\" action=\"/{SIGN_OUT_PATH}\">\
         <button style=\"font: inherit; padding: .4rem 1rem\">Sign out</button></form>",
        html_escape::encode_text(&visitor.email)
    );
    plain_page(&format!("Sign out of {}", visit.app.title), &body)
}
