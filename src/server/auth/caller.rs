//! Extractors that say who is calling: by a bearer token, a share link, or the web app's cookie.
//!
//! Apps are often the product's sibling hosts, to which SameSite gives the cookie freely. So a
//! cookie authorises a write or a WebSocket only when `Origin` is exactly the product's.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};

use super::access;
use crate::config::Config;
use crate::protocol::ids::{ChannelId, Digest, RunId};
use crate::protocol::log::RunScope;
use crate::protocol::team::{Subject, TokenScope};
use crate::server::http::cookies;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{Path, bearer_token};
use crate::server::state::Server;
use crate::store::{Actor, RunRow, StoreError, User};
use crate::token;

/// How a signed run token starts, which tells it from an API token.
const SIGNED_TOKEN_PREFIX: &str = "crt1.";

/// A member with their full rights. Every route that changes anything takes one, except those for
/// signing in and for mirrors.
pub struct Caller {
    pub user: User,
    pub credential: Credential,
}

/// A caller who is an administrator.
pub struct Admin(pub Caller);

/// A member whose token may be limited to mirroring.
pub struct MirrorCaller {
    pub caller: Caller,
    pub scope: TokenScope,
}

/// Someone who may report on the mirror that the path names: the holder of its publish token, or
/// the member who started it.
pub struct MirrorReporter(pub RunId);

/// A member or the holder of a share link, for the routes that only read a project or a run.
#[derive(Clone)]
pub struct Viewer {
    pub identity: Identity,
    pub credential: Credential,
}

/// Whom a credential stands for.
#[derive(Clone)]
pub enum Identity {
    Member(User, TokenScope),
    /// The holder of a share link to this project or run.
    ShareLink(Subject),
}

/// The secret that a request came with. A stream keeps it, to check again that it is still valid.
#[derive(Clone)]
pub enum Credential {
    None,
    Token(String),
    Session(String),
    Share(String),
}

impl Credential {
    /// Returns the hash under which the token, the session or the share link is stored.
    pub fn hash(&self) -> Option<Digest> {
        match self {
            Self::None => None,
            Self::Token(secret) | Self::Session(secret) | Self::Share(secret) => {
                Some(Digest::of(secret))
            }
        }
    }

    /// Returns the member as the maker of a run, a token or a link. What an API token makes records
    /// that token, so that it ends with it.
    pub fn actor(&self, user: &User) -> Actor {
        let token = match self {
            Self::Token(_) => self.hash(),
            _ => None,
        };

        Actor {
            user: user.id.clone(),
            token,
        }
    }

    /// Looks up whom the credential stands for. Returns `None` if it is unknown or has ended.
    pub async fn identify(&self, server: &Server) -> Result<Option<Identity>, StoreError> {
        let accounts = &server.accounts;

        match self {
            Self::None => Ok(None),
            Self::Token(token) => {
                let member = accounts.authenticate(token).await?;
                Ok(member.map(|(user, scope)| Identity::Member(user, scope)))
            }
            Self::Session(secret) => {
                let user = accounts.session_user(secret).await?;
                Ok(user.map(|user| Identity::Member(user, TokenScope::All)))
            }
            Self::Share(token) => Ok(accounts.open_share(token).await?.map(Identity::ShareLink)),
        }
    }
}

impl Caller {
    /// Returns the caller as the one who makes or changes something.
    pub fn actor(&self) -> Actor {
        self.credential.actor(&self.user)
    }

    /// Returns the caller as a viewer, for code that only reads.
    pub fn viewer(&self) -> Viewer {
        Viewer {
            identity: Identity::Member(self.user.clone(), TokenScope::All),
            credential: self.credential.clone(),
        }
    }
}

impl Viewer {
    /// Returns the member, or `None` for a share link's holder.
    pub fn user(&self) -> Option<&User> {
        match &self.identity {
            Identity::Member(user, _) => Some(user),
            Identity::ShareLink(_) => None,
        }
    }

    /// Returns the member and their token's scope, or refuses a share link's holder.
    fn require_member(self) -> Result<(Caller, TokenScope), ApiError> {
        let Identity::Member(user, scope) = self.identity else {
            return Err(ApiError::forbidden(
                "a share link can only read what was shared",
            ));
        };

        let credential = self.credential;
        Ok((Caller { user, credential }, scope))
    }
}

impl FromRequestParts<Arc<Server>> for Credential {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Result<Self, ApiError> {
        if let Some(token) = bearer_token(&parts.headers) {
            if token.starts_with(token::SHARE_PREFIX) {
                return Ok(Self::Share(token.to_owned()));
            }
            return Ok(Self::Token(token.to_owned()));
        }

        // Images and WebSockets cannot carry a header.
        let query = parts.uri.query().unwrap_or_default();
        let mut params = url::form_urlencoded::parse(query.as_bytes());
        if let Some((_, token)) = params.find(|(name, _)| name == "share") {
            return Ok(Self::Share(token.into_owned()));
        }

        let Some(secret) = cookies::SESSION.read(&server.config, &parts.headers) else {
            return Ok(Self::None);
        };
        if !parts.method.is_safe() || parts.headers.contains_key(header::UPGRADE) {
            require_own_origin(&server.config, &parts.headers)?;
        }

        Ok(Self::Session(secret))
    }
}

impl FromRequestParts<Arc<Server>> for Viewer {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Result<Self, ApiError> {
        let viewer = authenticate(parts, server).await?;
        if let Identity::Member(_, TokenScope::Mirror) = viewer.identity {
            return Err(ApiError::forbidden("this token is limited to mirroring")
                .hint("Make one without that limit under Account."));
        }

        Ok(viewer)
    }
}

impl FromRequestParts<Arc<Server>> for Caller {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Result<Self, ApiError> {
        let viewer = Viewer::from_request_parts(parts, server).await?;
        let (caller, _) = viewer.require_member()?;

        Ok(caller)
    }
}

impl FromRequestParts<Arc<Server>> for Admin {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Result<Self, ApiError> {
        let caller = Caller::from_request_parts(parts, server).await?;
        if !caller.user.admin {
            return Err(ApiError::forbidden("only an administrator can do this"));
        }

        Ok(Self(caller))
    }
}

impl FromRequestParts<Arc<Server>> for MirrorCaller {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Result<Self, ApiError> {
        let (caller, scope) = authenticate(parts, server).await?.require_member()?;

        Ok(Self { caller, scope })
    }
}

impl FromRequestParts<Arc<Server>> for MirrorReporter {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Result<Self, ApiError> {
        let Path::<RunId>(id) = Path::from_request_parts(parts, server).await?;
        let refusal =
            || ApiError::forbidden("only a mirror takes reports, and only from whoever started it");

        let run = match bearer_token(&parts.headers) {
            Some(token) if token.starts_with(SIGNED_TOKEN_PREFIX) => {
                run_of_publish_token(server, &id, token).await?
            }
            _ => {
                let caller = MirrorCaller::from_request_parts(parts, server)
                    .await?
                    .caller;
                let run = caller.viewer().run(server, &id).await?.run;
                if run.user != caller.user.id {
                    return Err(refusal());
                }
                run
            }
        };

        match run.input.mirror_settings() {
            Some(_) => Ok(Self(id)),
            None => Err(refusal()),
        }
    }
}

/// Identifies a request's caller, whatever their token is limited to, or returns a 401.
async fn authenticate(parts: &mut Parts, server: &Arc<Server>) -> Result<Viewer, ApiError> {
    let credential = Credential::from_request_parts(parts, server).await?;
    if let Some(identity) = credential.identify(server).await? {
        return Ok(Viewer {
            identity,
            credential,
        });
    }

    if let Credential::Share(_) = credential {
        return Err(
            ApiError::unauthorized("this link was revoked, or is incomplete")
                .hint("Ask for a new one."),
        );
    }

    let hint = "Sign in, or send `Authorization: Bearer TOKEN`. Tokens are made under Account in \
                the web app.";
    Err(ApiError::unauthorized("the request has no valid API token or session").hint(hint))
}

/// Returns a run, if `token` is a signed token that may publish to it.
async fn run_of_publish_token(
    server: &Server,
    id: &RunId,
    token: &str,
) -> Result<RunRow, ApiError> {
    let channel = ChannelId::from(id);
    let grant = server
        .signer
        .verify(token, &channel, &[RunScope::Publish])?;
    access::require_live_credential(&server.store, grant.holder.as_ref()).await?;

    let run = server.store.run(id).await?;
    run.ok_or_else(|| ApiError::not_found("run"))
}

/// Refuses a request whose `Origin` is not the product's own.
pub fn require_own_origin(config: &Config, headers: &HeaderMap) -> Result<(), ApiError> {
    let header_text = |name| {
        headers
            .get(name)
            .and_then(|value| value.to_str().ok())
            .unwrap_or_default()
    };

    // With no public URL, the product is wherever it was reached. That host is no app's, or the
    // request would not have been routed here.
    let own_origin = match config.public_url {
        Some(_) => config.public_origin(),
        None => format!("http://{}", header_text(header::HOST)),
    };
    if header_text(header::ORIGIN) == own_origin {
        return Ok(());
    }

    let message = "the request does not come from this server's own pages";
    let hint = format!("Open {own_origin}, or set `public_url` to the address that people use.");
    Err(ApiError::new(StatusCode::FORBIDDEN, "wrong_origin", message).hint(hint))
}
