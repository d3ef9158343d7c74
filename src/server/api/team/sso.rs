//! Routes for single sign-on.
//!
//! A browser follows these routes, so a failure leads back to a screen, with `?sso=CAUSE`.

use axum::Extension;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use url::{Position, Url};
use utoipa::IntoParams;

use crate::accounts::oidc::{PendingSignIn, Provider, SsoError};
use crate::limits;
use crate::protocol::team::SignInMethod;
use crate::protocol::text::{single_line, to_json};
use crate::server::api::common::sign_in::{client_of, record_refusal};
use crate::server::http::client::ClientAddress;
use crate::server::http::cookies;
use crate::server::http::error::ApiError;
use crate::server::http::extract::Query;
use crate::server::http::rate_limit::RateScope;
use crate::server::state::{Server, ServerState};
use crate::store::{Client, ProviderSignIn};

/// What the cookie is sealed for.
const COOKIE_BINDING: &str = "oidc sign-in";
/// The longest page to come back to. With more, a browser might drop the cookie.
const NEXT_BYTES: usize = 2000;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct StartParams {
    /// The path on this server to end on. The default is the front page.
    next: Option<String>,
    /// Whether the provider is to ask who it is, even if it remembers someone.
    #[serde(default)]
    #[param(required = false)]
    switch: bool,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct CallbackParams {
    code: Option<String>,
    state: Option<String>,
    error: Option<String>,
    error_description: Option<String>,
}

/// What the browser's cookie remembers while the person is at the provider.
#[derive(Serialize, Deserialize)]
struct Attempt {
    pending: PendingSignIn,
    next: Url,
}

/// A sign-in that did not succeed.
struct Refusal {
    /// What the screen is told.
    cause: &'static str,
    /// What the log is told as well.
    detail: String,
    /// The address that the provider named, if it got that far.
    email: Option<String>,
}

/// Send a browser to the identity provider to sign in.
#[utoipa::path(
    get, path = "/auth/oidc",
    security(()),
    params(StartParams),
    responses((status = 303)),
)]
pub async fn start_sso(
    State(server): ServerState,
    Extension(address): Extension<ClientAddress>,
    Query(params): Query<StartParams>,
) -> Result<Response, ApiError> {
    let provider = rate_limited_provider(&server, address).await?;
    let next = own_page(&server, params.next.as_deref())?;

    let (url, pending) = match provider.start(params.switch).await {
        Ok(started) => started,
        Err(error) => return Ok(Refusal::from(error).redirect_to(next).into_response()),
    };

    let attempt = to_json(&Attempt { pending, next });
    let sealed = server.models.vault.seal(&attempt, COOKIE_BINDING);
    let cookie = cookies::SSO.set(&server.config, Some(sealed));
    Ok(([cookie], Redirect::to(url.as_str())).into_response())
}

/// Finish signing in. The identity provider sends the browser back to this route.
///
/// The first sign-in creates the member, or links the one who has the same verified address.
#[utoipa::path(
    get, path = "/auth/oidc/callback",
    security(()),
    params(CallbackParams),
    responses((status = 303)),
)]
pub async fn finish_sso(
    State(server): ServerState,
    Extension(address): Extension<ClientAddress>,
    Query(params): Query<CallbackParams>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let config = &server.config;
    let provider = rate_limited_provider(&server, address).await?;
    let client = client_of(address, &headers);

    // A callback that this browser did not ask for must not spoil one that it did.
    let state = params.state.as_deref().unwrap_or_default();
    let attempt = read_attempt(&server, &headers).filter(|own| own.pending.has_state(state));
    let Some(Attempt { pending, next }) = attempt else {
        let refusal = Refusal::new("expired", "the browser did not begin this sign-in");
        return Ok(refusal
            .redirect_to(own_page(&server, None)?)
            .into_response());
    };

    let mut new_cookies = vec![cookies::SSO.set(config, None)];
    let redirect = match sign_in(&server, provider, &pending, params, &client).await? {
        Ok(session) => {
            new_cookies.push(cookies::SESSION.set(config, Some(session)));
            Redirect::to(&next[Position::BeforePath..])
        }
        Err(refusal) => {
            if let Some(email) = &refusal.email {
                record_refusal(&server, email, SignInMethod::Sso, refusal.cause, &client).await?;
            }
            refusal.redirect_to(next)
        }
    };

    Ok((AppendHeaders(new_cookies), redirect).into_response())
}

/// Redeems the callback's code, and returns the secret of the member's new session.
async fn sign_in(
    server: &Server,
    provider: &Provider,
    pending: &PendingSignIn,
    params: CallbackParams,
    client: &Client,
) -> Result<Result<String, Refusal>, ApiError> {
    let Some(code) = params.code else {
        let error = params.error.unwrap_or_default();
        let cause = if error == "access_denied" {
            "denied"
        } else {
            "failed"
        };
        let description = params.error_description.unwrap_or_default();
        return Ok(Err(Refusal::new(cause, &format!("{error} {description}"))));
    };
    let profile = match provider.finish(code, pending).await {
        Ok(profile) => profile,
        Err(error) => return Ok(Err(error.into())),
    };

    let refuse = |cause| Refusal {
        cause,
        detail: profile.email.to_string(),
        email: Some(profile.email.to_string()),
    };
    let user = match server.store.sign_in_with_provider(&profile).await? {
        ProviderSignIn::Admitted {
            user,
            has_lost_rights,
        } => {
            if has_lost_rights {
                server.enforce_revocation().await?;
            }
            user
        }
        ProviderSignIn::Disabled => return Ok(Err(refuse("disabled"))),
        ProviderSignIn::AddressTaken => return Ok(Err(refuse("taken"))),
    };

    let session = server
        .accounts
        .start_session(&user, SignInMethod::Sso, client, None)
        .await?;
    Ok(session.ok_or_else(|| refuse("disabled")))
}

impl Refusal {
    fn new(cause: &'static str, detail: &str) -> Self {
        Self {
            cause,
            detail: single_line(detail, limits::REASON_CHARS),
            email: None,
        }
    }

    /// Logs the refusal, and returns the redirect that tells a screen of it.
    fn redirect_to(self, mut page: Url) -> Redirect {
        tracing::warn!(
            security = "sso_refused",
            cause = self.cause,
            detail = self.detail
        );

        page.query_pairs_mut().append_pair("sso", self.cause);
        Redirect::to(&page[Position::BeforePath..])
    }
}

impl From<SsoError> for Refusal {
    fn from(error: SsoError) -> Self {
        let mut refusal = Self::new(error.cause(), &error.to_string());
        if let SsoError::Unverified(email) | SsoError::Domain(email) = error {
            refusal.email = Some(email);
        }
        refusal
    }
}

fn read_attempt(server: &Server, headers: &HeaderMap) -> Option<Attempt> {
    let sealed = cookies::SSO.read(&server.config, headers)?;
    let json = server.models.vault.open(&sealed, COOKIE_BINDING)?;
    serde_json::from_str(json.expose_secret()).ok()
}

/// Returns the URL of `next` if that is a page of the product, and otherwise of the front page.
fn own_page(server: &Server, next: Option<&str>) -> Result<Url, ApiError> {
    let front_page = Url::parse(&server.config.public_origin()).map_err(ApiError::invalid)?;

    // The redirect is to the path alone, and one that starts with two slashes would name a host.
    if let Some(Ok(page)) = next.map(|next| front_page.join(next))
        && page.origin() == front_page.origin()
        && page.path().starts_with('/')
        && !page.path().starts_with("//")
        && page.as_str().len() <= NEXT_BYTES
    {
        return Ok(page);
    }
    Ok(front_page)
}

/// Returns the provider if one is set up, and counts the request against the client's limit.
async fn rate_limited_provider(
    server: &Server,
    address: ClientAddress,
) -> Result<&Provider, ApiError> {
    let Some(provider) = &server.identity_provider else {
        return Err(ApiError::not_found("way to sign in").hint("Set up `[oidc]` in the settings."));
    };
    server.rates.take(RateScope::Sso, &address).await?;

    Ok(provider)
}
