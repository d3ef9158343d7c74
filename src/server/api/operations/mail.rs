//! Routes by which an administrator sees whether mail gets through.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;

use crate::protocol::api::Page;
use crate::protocol::operations::MailMessage;
use crate::server::api::common::paging::Paging;
use crate::server::auth::caller::Admin;
use crate::server::http::error::ApiError;
use crate::server::http::extract::Query;
use crate::server::http::rate_limit::RateScope;
use crate::server::state::ServerState;

/// List the mail of the last week, newest first, without its text. For administrators.
#[utoipa::path(
    get, path = "/mail",
    params(Paging),
    responses((status = 200, body = Page<MailMessage>)),
)]
pub async fn list_mail(
    State(server): ServerState,
    _: Admin,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<MailMessage>>, ApiError> {
    let messages = server
        .store
        .mail_messages(paging.cursor(), paging.rows_to_read())
        .await?;

    Ok(Json(
        paging.page(messages, |message| message.id.to_string()),
    ))
}

/// Queue a test message to the caller. For administrators.
#[utoipa::path(post, path = "/mail/test", responses((status = 202, body = MailMessage)))]
pub async fn test_mail(
    State(server): ServerState,
    Admin(admin): Admin,
) -> Result<(StatusCode, Json<MailMessage>), ApiError> {
    let Some(letters) = server.letters() else {
        return Err(ApiError::conflict("no_mail", "this server sends no mail")
            .hint("Set up `[mail]` in the settings."));
    };
    server
        .rates
        .take(RateScope::Invitations, &admin.user.id)
        .await?;

    let message = server
        .store
        .queue_mail(&letters.test(&admin.user.email))
        .await?;
    Ok((StatusCode::ACCEPTED, Json(message)))
}
