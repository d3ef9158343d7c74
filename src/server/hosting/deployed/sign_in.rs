//! The app's half of the handoff, by which a sign-in or a share link reaches an app.
//!
//! The app's origin sets a state cookie and sends the browser to the product
//! (`api/sites/handoff.rs`), which sends it back with a ticket. The ticket and the state together
//! buy a pass: a cookie that opens this app at this origin, and nothing else.

use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use serde::Deserialize;
use url::Url;

use super::visit::{Visit, audience};
use crate::config::Config;
use crate::protocol::ids::Digest;
use crate::protocol::sites::{Audience, ViewAs};
use crate::server::hosting::path::SIGN_IN_PATH;
use crate::server::http::cookies;
use crate::server::http::error::ApiError;
use crate::server::http::extract::parse_query;
use crate::token;

/// The state of a preview link's ticket, which is tied to no browser until it is used.
pub const ANY_BROWSER: &str = "any browser";

/// One request that is a step of signing in.
pub struct SignIn<'a> {
    visit: &'a Visit,
    config: &'a Config,
    request: &'a Parts,
}

/// Whom a handoff must bring back.
#[derive(Clone, Copy, PartialEq)]
enum Required {
    /// A page that asks for a sign-in needs a member or a guest, and would ask for ever if it got
    /// less.
    Account,
    AccountOrShareLink,
}

#[derive(Deserialize)]
struct SignInParams {
    /// The page to end on.
    next: Option<String>,
    /// Which of the product's origins the visitor uses.
    via: Option<String>,
    ticket: Option<String>,
    /// The hash of the state cookie that the ticket was made for.
    state: Option<String>,
}

impl<'a> SignIn<'a> {
    pub fn new(visit: &'a Visit, request: &'a Parts) -> Self {
        Self {
            visit,
            config: &visit.server.config,
            request,
        }
    }

    /// Starts the sign-in that an app's page has asked for.
    pub async fn start(&self) -> Result<Response, ApiError> {
        let SignInParams { next, via, .. } = parse_query(&self.request.uri)?;

        // The handoff would bring this editor back as a stranger, whose page would ask again.
        if self.visit.app.view_as == Some(ViewAs::Stranger) && self.visit.admit().await.is_ok() {
            return Ok(stranger_page().into_response());
        }

        self.redirect_to_product(next.as_deref(), via, Required::Account)
    }

    /// Starts a sign-in that comes back to the private page which was requested.
    pub fn start_for_this_page(&self) -> Result<Response, ApiError> {
        let next = self.request.uri.path_and_query().map(|path| path.as_str());
        self.redirect_to_product(next, None, Required::AccountOrShareLink)
    }

    /// Turns the product's ticket into a pass, and goes on to the page that the visitor came from.
    pub async fn redeem_ticket(&self) -> Result<Response, ApiError> {
        let params: SignInParams = parse_query(&self.request.uri)?;
        let next = self.own_url(params.next.as_deref())?;

        // Without the cookie that the ticket names, a state is tried that nobody could have named.
        let state = self
            .cookie(cookies::STATE)
            .read_series(self.config, &self.request.headers)
            .iter()
            .map(Digest::of)
            .find(|hash| Some(hash.as_str()) == params.state.as_deref())
            .unwrap_or_else(|| Digest::of(token::new_secret()));

        if let Some(ticket) = &params.ticket
            && let Some(pass) = self.buy_pass(ticket, &state).await?
        {
            let cookie = self.cookie(cookies::PASS).set(self.config, Some(pass));
            return Ok(([cookie], Redirect::to(next.as_str())).into_response());
        }

        Ok((StatusCode::FORBIDDEN, self.failure_page(&next)).into_response())
    }

    /// Turns a preview link's ticket into a pass, and goes on to the front page. If the link is
    /// used or late, that page asks for a sign-in.
    pub async fn follow_link(&self) -> Result<Response, ApiError> {
        let params: SignInParams = parse_query(&self.request.uri)?;
        let ticket = params.ticket.unwrap_or_default();
        let pass = self.buy_pass(&ticket, &Digest::of(ANY_BROWSER)).await?;

        // Somebody else's link must not make a member who is signed in write under another name.
        let is_signed_in = matches!(self.visit.admit().await, Ok(Some(_)));
        let front_page = Redirect::to("/");
        if pass.is_none() || is_signed_in {
            return Ok(front_page.into_response());
        }

        let cookie = self.cookie(cookies::PASS).set(self.config, pass);
        Ok(([cookie], front_page).into_response())
    }

    /// Uses up a ticket, and returns the secret of its pass if the ticket was valid.
    async fn buy_pass(&self, ticket: &str, state: &Digest) -> Result<Option<String>, ApiError> {
        let Visit {
            server, host, app, ..
        } = self.visit;
        let origin = host.app_origin(server, app);
        let pass = token::new_secret();

        let is_redeemed = server
            .store
            .redeem_ticket(&Digest::of(ticket), &origin, state, &Digest::of(&pass))
            .await?;
        Ok(is_redeemed.then_some(pass))
    }

    /// Sets the state cookie, and sends the browser to the product for a ticket.
    fn redirect_to_product(
        &self,
        next: Option<&str>,
        via: Option<String>,
        required: Required,
    ) -> Result<Response, ApiError> {
        let headers = &self.request.headers;
        let state_cookie = self.cookie(cookies::STATE);

        // A browser's state is used again, so only tabs that start at once add to the series.
        let state = state_cookie
            .read_series(self.config, headers)
            .into_iter()
            .next()
            .unwrap_or_else(token::new_secret);

        let mut params = vec![
            ("url", self.own_url(next)?.into()),
            ("state", Digest::of(&state).as_str().to_owned()),
        ];
        if required == Required::AccountOrShareLink
            && audience(&self.visit.server, &self.visit.app) == Audience::Project
        {
            params.push(("link", "true".to_owned()));
        }
        let params = serde_urlencoded::to_string(params).unwrap_or_default();
        let target = format!("{}/api/v1/handoff?{params}", self.product_origin(via));

        let cookies = state_cookie.add_to_series(self.config, headers, state);
        let caching = [(header::CACHE_CONTROL, "no-store")];
        Ok((cookies, caching, Redirect::to(&target)).into_response())
    }

    /// Returns the origin at which the visitor uses the product. With no public URL it has several,
    /// and the session is at only one of them.
    fn product_origin(&self, via: Option<String>) -> String {
        let referer = self.request.headers.get(header::REFERER);
        let referer = referer.and_then(|url| Url::parse(url.to_str().ok()?).ok());

        match via.or(referer.map(|url| url.origin().ascii_serialization())) {
            Some(origin) if self.config.editor_origins().contains(&origin) => origin,
            _ => self.config.public_origin(),
        }
    }

    /// Returns the URL of `next` if that is a page of this app, and otherwise of the front page.
    fn own_url(&self, next: Option<&str>) -> Result<Url, ApiError> {
        let origin = self.visit.host.origin(self.config);
        let front_page = Url::parse(&origin).map_err(ApiError::invalid)?;

        if let Some(next) = next
            && let Ok(url) = front_page.join(next)
            && url.origin() == front_page.origin()
            && url.scheme() == front_page.scheme()
        {
            return Ok(url);
        }
        Ok(front_page)
    }

    /// Returns the page for a ticket that bought no pass, with a link to try again.
    fn failure_page(&self, next: &Url) -> Html<String> {
        let params = serde_urlencoded::to_string([("next", next.as_str())]).unwrap_or_default();
        let retry = format!("href=\"/{SIGN_IN_PATH}?{params}\"");

        let advice = if self.is_framed() {
            format!(
                "<p>The browser may be blocking cookies in frames.\
                 <p><a {retry} target=\"_blank\">Open the app in a new tab</a>"
            )
        } else {
            format!(
                "<p>The link was used or has expired, or the browser is blocking cookies.\
                 <p><a {retry} >Try again</a>"
            )
        };
        plain_page("You could not be signed in", &advice)
    }

    /// Returns whether the app is in a frame. Browsers say so only to origins that can also set
    /// `Secure` cookies.
    fn is_framed(&self) -> bool {
        let destination = self.request.headers.get("sec-fetch-dest");
        destination.is_some_and(|destination| destination == "iframe")
    }

    /// Returns the form of a cookie that works where the app is shown.
    fn cookie(&self, cookie: cookies::CookieSpec) -> cookies::CookieSpec {
        if self.is_framed() {
            cookie.framed()
        } else {
            cookie
        }
    }
}

/// Returns the page that an editor who views the preview as a stranger gets in place of a sign-in.
fn stranger_page() -> Html<String> {
    plain_page(
        "A stranger has to sign in here",
        "<p>You are viewing the preview as a stranger. To see what comes after the sign-in, \
         view it as a member or a role.<p><a href=\"/\">Back to the app</a>",
    )
}

/// Returns a page with a heading, which is text, and a body, which is HTML.
pub fn plain_page(heading: &str, body: &str) -> Html<String> {
    let heading = html_escape::encode_text(heading);
    Html(format!(
        "<!doctype html><html lang=\"en\">\
         <meta name=\"viewport\" content=\"width=device-width\"><title>{heading}</title>\
         <main style=\"font: 1rem/1.5 system-ui; margin: 20vh auto; max-width: 28rem; \
         padding: 1rem\"><h1>{heading}</h1>{body}</main>"
    ))
}
