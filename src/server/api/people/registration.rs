//! Routes for strangers: what an app's sign-in page shows, and registering as its guest.

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::apps;
use crate::mail::Letters;
use crate::protocol::people::{AppSignIn, Registered, Registration};
use crate::protocol::team::Email;
use crate::server::api::common::guests::{find_guest_app, start_guest_session};
use crate::server::api::common::links::JoinLink;
use crate::server::api::common::sign_in::{client_of, parse_email, parse_name, parse_password};
use crate::server::auth::caller::require_own_origin;
use crate::server::http::client::ClientAddress;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{JsonBody, Query};
use crate::server::http::rate_limit::RateScope;
use crate::server::state::{Server, ServerState};
use crate::store::{AppRow, NewGuestLink};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct AppParams {
    /// The address of any of the app's pages.
    app: String,
}

/// Get what the sign-in page of an app shows to its guests.
///
/// An app that has no guests and takes no registrations is not found, and so keeps its name
/// private.
#[utoipa::path(
    get, path = "/guests/app",
    security(()),
    params(AppParams),
    responses((status = 200, body = AppSignIn)),
)]
pub async fn get_app_sign_in(
    State(server): ServerState,
    Query(params): Query<AppParams>,
) -> Result<Json<AppSignIn>, ApiError> {
    let Some(app) = find_guest_app(&server, Some(&params.app)).await? else {
        return Err(ApiError::not_found("app"));
    };

    let sign_up = apps::takes_registrations(&server.config, &app);
    if !sign_up && !server.store.has_guests(&app.set.project).await? {
        return Err(ApiError::not_found("app"));
    }
    Ok(Json(AppSignIn {
        name: app.title,
        sign_up,
    }))
}

/// Register as a guest of a public app whose owner allows it. `Origin` must be the product's.
///
/// A server that sends mail answers 202 to every address, and mails a link that creates the
/// account. Any other answers 201, and sets the guest's cookie.
#[utoipa::path(
    post, path = "/guests",
    security(()),
    request_body = Registration,
    responses((status = 201, body = Registered), (status = 202, body = Registered)),
)]
pub async fn register_guest(
    State(server): ServerState,
    Extension(address): Extension<ClientAddress>,
    headers: HeaderMap,
    JsonBody(body): JsonBody<Registration>,
) -> Result<Response, ApiError> {
    require_own_origin(&server.config, &headers)?;
    let email = parse_email(&body.email)?;
    let name = parse_name(body.name.as_deref())?;
    let app = match find_guest_app(&server, Some(&body.app)).await? {
        Some(app) if apps::takes_registrations(&server.config, &app) => app,
        _ => {
            let message = "this app takes no registrations";
            return Err(ApiError::new(
                StatusCode::FORBIDDEN,
                "sign_up_closed",
                message,
            ));
        }
    };

    if let Some(letters) = server.letters() {
        count_registration(&server, address, &app).await?;
        server.rates.take(RateScope::MailedLinks, &email).await?;
        mail_link(&server, letters, &app, &email, name).await?;
        return Ok((StatusCode::ACCEPTED, Json(Registered { mailed: true })).into_response());
    }

    let password = parse_password(body.password.unwrap_or_default())?;
    count_registration(&server, address, &app).await?;
    let project = &app.set.project;
    let mut guest = None;
    if !server.config.is_colleague(email.as_str()) {
        guest = server
            .accounts
            .register_guest(project, &email, name, password)
            .await?;
    }
    let Some(guest) = guest else {
        let message = "this address has an account or an invitation already";
        return Err(ApiError::conflict("address_taken", message)
            .field("email")
            .hint("Sign in, or use the link that you were sent."));
    };

    let cookie = start_guest_session(&server, &guest, &client_of(address, &headers), None).await?;
    Ok((
        StatusCode::CREATED,
        [cookie],
        Json(Registered { mailed: false }),
    )
        .into_response())
}

/// Counts a registration. The client's limit comes first, so that one who is refused uses up
/// nothing of the app's.
async fn count_registration(
    server: &Server,
    address: ClientAddress,
    app: &AppRow,
) -> Result<(), ApiError> {
    server
        .rates
        .take(RateScope::Registrations, &address)
        .await?;
    server
        .rates
        .take(RateScope::AppRegistrations, &app.set.project)
        .await
}

/// Mails an address its way into the app. Only its holder learns whether it had an account.
async fn mail_link(
    server: &Server,
    letters: Letters<'_>,
    app: &AppRow,
    email: &Email,
    name: Option<String>,
) -> Result<(), ApiError> {
    let store = &server.store;
    let email = email.as_str();
    let project = &app.set.project;

    if server.config.is_colleague(email) || store.member(email).await?.is_some() {
        let app_url = server.config.app_url(&app.name);
        store
            .queue_mail(&letters.already_a_member(email, &app.title, &app_url))
            .await?;
        return Ok(());
    }

    // A stranger must not be able to rename an account that exists.
    let link = JoinLink::new(&server.config, true);
    let (name, mail) = match store.guest_password(project, email).await? {
        Some(_) => (None, letters.requested_reset(email, &app.title, &link.url)),
        None => (name, letters.verification(email, &app.title, &link.url)),
    };

    let link = NewGuestLink {
        hash: link.hash,
        project: project.clone(),
        email: email.to_owned(),
        name,
        by: None,
        expires_at: link.expires_at,
        mail: Some(mail),
    };
    Ok(store.add_guest_link(&link).await?)
}
