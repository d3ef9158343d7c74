//! Who is visiting an app, and the app's half of the handoff by which a member's sign-in or a share link reaches it.
//!
//! The app's origin sets a state cookie and sends the browser to the product (`api/handoff.rs`), which sends it back with a
//! ticket. The ticket and the state together buy a pass: a cookie that opens this app at this origin, and nothing else.

use axum::Json;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use serde::Deserialize;
use serde_json::json;
use url::Url;

use super::{Door, Visit};
use crate::protocol::ids::Digest;
use crate::protocol::sites::{Audience, Visitor};
use crate::protocol::team::{Subject, TokenScope};
use crate::server::auth::caller::Identity;
use crate::server::http::cookies;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{accepts, query};
use crate::server::state::Server;
use crate::store::{AppRow, PassHolder, Venue};
use crate::token;

pub const VISITOR: &str = "_auth/visitor";
pub const SIGN_IN: &str = "_auth/sign-in";
pub const ENTER: &str = "_auth/enter";
pub const LINK: &str = "_auth/link";

/// The state of a preview link's ticket, which is tied to no browser until it is used.
pub const ANY_BROWSER: &str = "any browser";

/// How a request came, and with which passes. A stream keeps it, to ask again.
#[derive(Clone)]
pub struct Arrival {
    pub door: Door,
    passes: Vec<String>,
}

/// Whom a handoff must bring back. A page that asks for a sign-in needs a member, and would ask for ever if it got a link's holder.
#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    Member,
    AnyPass,
}

#[derive(Deserialize)]
struct Asked {
    /// The page to end on.
    next: Option<String>,
    /// Which of the product's origins the visitor uses.
    via: Option<String>,
    ticket: Option<String>,
    /// The hash of the state cookie that the ticket was made for.
    state: Option<String>,
}

impl Arrival {
    pub fn new(server: &Server, door: Door, headers: &HeaderMap) -> Self {
        let jars = [cookies::PASS, cookies::PASS.framed()];
        Self {
            door,
            passes: jars
                .iter()
                .filter_map(|jar| jar.read(&server.config, headers))
                .collect(),
        }
    }

    /// The member who is visiting, or `None` for a stranger whom the app lets in. A share link's holder counts as a stranger.
    pub async fn admit(&self, server: &Server, app: &AppRow) -> Result<Option<Visitor>, ApiError> {
        let audience = audience(server, app);
        let venue = self.door.venue(server, app);
        let mut admitted = audience == Audience::Public;

        for pass in &self.passes {
            let identity = match server
                .store
                .holder_of_pass(&Digest::of(pass), &venue)
                .await?
            {
                Some(PassHolder::Member(user)) => Identity::Member(user, TokenScope::All),
                Some(PassHolder::ShareLink(project)) => Identity::Guest(Subject::Project(project)),
                None => continue,
            };
            match identity {
                _ if !identity.may_enter(app, audience) => {}
                Identity::Member(user, _) => {
                    return Ok(Some(Visitor {
                        id: user.id,
                        email: user.email,
                    }));
                }
                Identity::Guest(_) => admitted = true,
            }
        }

        match audience {
            _ if admitted => Ok(None),
            Audience::Project => Err(ApiError::sign_in(
                "only those who may see its project can open this app",
            )),
            _ => Err(ApiError::sign_in("only members can open this app")),
        }
    }
}

impl Door {
    pub fn venue(&self, server: &Server, app: &AppRow) -> Venue {
        Venue {
            project: app.set.project.clone(),
            origin: self.origin(&server.config),
        }
    }
}

/// The audience that holds for an app now.
pub fn audience(server: &Server, app: &AppRow) -> Audience {
    server.config.audience(app.set.app, app.audience)
}

pub fn is_private(server: &Server, app: &AppRow) -> bool {
    audience(server, app) != Audience::Public
}

impl Visit<'_> {
    /// The app's files, for those who may have them. Others are sent to sign in, if they asked for a page.
    pub(super) async fn guarded(&self) -> Result<Response, ApiError> {
        match self.arrival.admit(self.server, &self.app).await {
            Ok(_) => self.answer().await,
            Err(error)
                if error.code() == "unauthorized"
                    && accepts(&self.request.headers, "text/html") =>
            {
                let next = self.request.uri.path_and_query().map(|path| path.as_str());
                self.hand_off(next, None, Wanted::AnyPass)
            }
            Err(error) => Err(error),
        }
    }

    pub(super) async fn tell_visitor(&self) -> Result<Response, ApiError> {
        Ok(
            Json(json!({"visitor": self.arrival.admit(self.server, &self.app).await?}))
                .into_response(),
        )
    }

    pub(super) fn sign_in(&self) -> Result<Response, ApiError> {
        let Asked { next, via, .. } = query(&self.request.uri)?;
        self.hand_off(next.as_deref(), via, Wanted::Member)
    }

    /// Takes a preview link's ticket, and goes on to the front page. If the link is used or late, that page asks for a sign-in.
    pub(super) async fn follow_link(&self) -> Result<Response, ApiError> {
        let Self { server, app, .. } = self;
        let Asked { ticket, .. } = query(&self.request.uri)?;
        let ticket = Digest::of(ticket.unwrap_or_default());
        let pass = token::new_secret();

        let venue = self.arrival.door.venue(server, app);
        let redeemed = server
            .store
            .redeem_ticket(
                &ticket,
                &venue,
                &Digest::of(ANY_BROWSER),
                &Digest::of(&pass),
            )
            .await?;

        // Somebody else's link must not make a member who is signed in write under another name.
        let signed_in = matches!(self.arrival.admit(server, app).await, Ok(Some(_)));

        let cookie = (redeemed && !signed_in)
            .then(|| [self.jar(cookies::PASS).set(&server.config, Some(pass))]);
        Ok((cookie, Redirect::to("/")).into_response())
    }

    pub(super) async fn redeem(&self) -> Result<Response, ApiError> {
        let Self {
            server, request, ..
        } = self;
        let pass = token::new_secret();
        let Asked {
            next,
            ticket,
            state,
            ..
        } = query(&request.uri)?;
        let next = self.own_url(next.as_deref())?;
        let venue = self.arrival.door.venue(server, &self.app);
        let held = self
            .jar(cookies::STATE)
            .read_series(&server.config, &request.headers);
        let state = held
            .iter()
            .map(Digest::of)
            .find(|hash| Some(hash.as_str()) == state.as_deref());

        // Without that cookie, a state that nobody could have named.
        let state = state.unwrap_or_else(|| Digest::of(token::new_secret()));
        if let Some(ticket) = ticket
            && server
                .store
                .redeem_ticket(&Digest::of(ticket), &venue, &state, &Digest::of(&pass))
                .await?
        {
            let cookie = self.jar(cookies::PASS).set(&server.config, Some(pass));
            return Ok(([cookie], Redirect::to(next.as_str())).into_response());
        }

        let again = format!(
            "/{SIGN_IN}?{}",
            serde_urlencoded::to_string([("next", next.as_str())]).unwrap_or_default()
        );
        let (cause, link) = match self.is_framed() {
            true => (
                "The browser may be blocking cookies in frames.",
                "target=\"_blank\">Open the app in a new tab",
            ),
            false => (
                "The link was used or has expired, or the browser is blocking cookies.",
                ">Try again",
            ),
        };

        let page = format!(
            "<!doctype html><html lang=\"en\"><meta name=\"viewport\" content=\"width=device-width\"><title>Not signed in</title>\
             <main style=\"font: 1rem/1.5 system-ui; margin: 20vh auto; max-width: 28rem; padding: 1rem\">\
             <h1>You could not be signed in</h1><p>{cause}<p><a href=\"{again}\" {link}</a></main>"
        );
        Ok((StatusCode::FORBIDDEN, Html(page)).into_response())
    }

    fn hand_off(
        &self,
        next: Option<&str>,
        via: Option<String>,
        wanted: Wanted,
    ) -> Result<Response, ApiError> {
        let config = &self.server.config;
        let headers = &self.request.headers;
        let jar = self.jar(cookies::STATE);

        // With no public URL the product has several origins, and the session is at only one of them.
        let referer = headers
            .get(header::REFERER)
            .and_then(|url| Url::parse(url.to_str().ok()?).ok());
        let via = via.or(referer.map(|url| url.origin().ascii_serialization()));
        let product = via
            .filter(|via| config.editor_origins().contains(via))
            .unwrap_or_else(|| config.public_origin());

        // A browser's state is used again, so only tabs that start at the same moment add to the series.
        let state = jar
            .read_series(config, headers)
            .into_iter()
            .next()
            .unwrap_or_else(token::new_secret);
        let mut asked = vec![
            ("url", self.own_url(next)?.into()),
            ("state", Digest::of(&state).as_str().to_owned()),
        ];

        if wanted == Wanted::AnyPass && audience(self.server, &self.app) == Audience::Project {
            asked.push(("link", "true".to_owned()));
        }

        let target = format!(
            "{product}/api/v1/handoff?{}",
            serde_urlencoded::to_string(asked).unwrap_or_default()
        );
        let cookies = jar.add_to_series(config, headers, state);
        Ok((
            cookies,
            [(header::CACHE_CONTROL, "no-store")],
            Redirect::to(&target),
        )
            .into_response())
    }

    /// A page of this app. Anything else gives its front page.
    fn own_url(&self, next: Option<&str>) -> Result<Url, ApiError> {
        let front = Url::parse(&self.arrival.door.origin(&self.server.config))
            .map_err(ApiError::invalid)?;
        let own = |url: &Url| url.origin() == front.origin() && url.scheme() == front.scheme();
        Ok(next
            .and_then(|next| front.join(next).ok())
            .filter(own)
            .unwrap_or(front))
    }

    /// Browsers say so only to origins that can also set `Secure` cookies.
    fn is_framed(&self) -> bool {
        self.request
            .headers
            .get("sec-fetch-dest")
            .is_some_and(|place| place == "iframe")
    }

    fn jar(&self, jar: cookies::Jar) -> cookies::Jar {
        if self.is_framed() { jar.framed() } else { jar }
    }
}
