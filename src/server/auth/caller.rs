//! Who is asking: a bearer token, a share link, or the web app's cookie under the Origin rule.
//!
//! Apps are often the product's sibling hosts, to which SameSite gives the cookie freely. So a cookie
//! authorises a write or a WebSocket only when `Origin` is exactly the product's.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};

use super::access;
use crate::config::Config;
use crate::protocol::ids::{Digest, RunId};
use crate::protocol::log::RunScope;
use crate::protocol::team::{Subject, TokenScope};
use crate::server::http::cookies;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{Path, bearer};
use crate::server::state::Server;
use crate::store::{Actor, StoreError, User};
use crate::token;

/// A member with their full rights. Every route that changes anything takes one, but for signing in and a mirror's.
pub struct Caller {
    pub user: User,
    pub credential: Credential,
}

/// A caller who is an administrator.
pub struct Admin(pub User);

/// A member, whose token may be limited to mirroring.
pub struct Mirrorer(pub Caller, pub TokenScope);

/// Whoever speaks for the mirror in the path: the holder of its publish token, or the member who started it.
pub struct Reporter(pub RunId);

/// A member or the holder of a share link, for the routes that only read a project or a run.
#[derive(Clone)]
pub struct Viewer {
    pub identity: Identity,
    pub credential: Credential,
}

#[derive(Clone)]
pub enum Identity {
    Member(User, TokenScope),
    Guest(Subject),
}

/// What the request came with. A stream keeps it, to ask again whether it still holds.
#[derive(Clone)]
pub enum Credential {
    None,
    Token(String),
    Session(String),
    Share(String),
}

impl Credential {
    /// The hash under which the token, the session or the share link is stored.
    pub fn hash(&self) -> Option<Digest> {
        match self {
            Self::None => None,
            Self::Token(secret) | Self::Session(secret) | Self::Share(secret) => {
                Some(Digest::of(secret))
            }
        }
    }

    /// The member who came with this credential, as the maker of a run, a token or a link.
    pub fn actor(&self, user: &User) -> Actor {
        let token = if matches!(self, Self::Token(_)) {
            self.hash()
        } else {
            None
        };
        Actor {
            user: user.id.clone(),
            token,
        }
    }

    pub async fn identify(&self, server: &Server) -> Result<Option<Identity>, StoreError> {
        let accounts = &server.accounts;
        Ok(match self {
            Self::None => None,
            Self::Token(token) => accounts
                .authenticate(token)
                .await?
                .map(|(user, scope)| Identity::Member(user, scope)),
            Self::Session(secret) => accounts
                .resume(secret)
                .await?
                .map(|user| Identity::Member(user, TokenScope::All)),
            Self::Share(token) => accounts.open_share(token).await?.map(Identity::Guest),
        })
    }
}

impl FromRequestParts<Arc<Server>> for Credential {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Result<Self, ApiError> {
        if let Some(token) = bearer(&parts.headers).map(str::to_owned) {
            return Ok(if token.starts_with(token::SHARE_PREFIX) {
                Self::Share(token)
            } else {
                Self::Token(token)
            });
        }

        // Images and WebSockets cannot carry a header.
        let mut query =
            url::form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes());
        if let Some((_, token)) = query.find(|(name, _)| name == "share") {
            return Ok(Self::Share(token.into_owned()));
        }
        let Some(secret) = cookies::SESSION.read(&server.config, &parts.headers) else {
            return Ok(Self::None);
        };
        if !parts.method.is_safe() || parts.headers.contains_key(header::UPGRADE) {
            own_origin(&server.config, &parts.headers)?;
        }

        Ok(Self::Session(secret))
    }
}

async fn anyone(parts: &mut Parts, server: &Arc<Server>) -> Result<Viewer, ApiError> {
    let credential = Credential::from_request_parts(parts, server).await?;
    let unknown = |message| ApiError::new(StatusCode::UNAUTHORIZED, "unauthorized", message);

    match (credential.identify(server).await?, &credential) {
        (Some(identity), _) => Ok(Viewer { identity, credential }),
        (None, Credential::Share(_)) => Err(unknown("this link was revoked, or is incomplete").hint("Ask for a new one.")),
        (None, _) => Err(unknown("the request has no valid API token or session")
            .hint("Sign in, or send `Authorization: Bearer TOKEN`. Tokens are made under Account in the web app.")),
    }
}

impl FromRequestParts<Arc<Server>> for Viewer {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Result<Self, ApiError> {
        match anyone(parts, server).await? {
            Self {
                identity: Identity::Member(_, TokenScope::Mirror),
                ..
            } => Err(ApiError::forbidden("this token is limited to mirroring")
                .hint("Make one without that limit under Account.")),
            viewer => Ok(viewer),
        }
    }
}

impl FromRequestParts<Arc<Server>> for Caller {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Result<Self, ApiError> {
        Viewer::from_request_parts(parts, server).await?.member()
    }
}

impl FromRequestParts<Arc<Server>> for Mirrorer {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Result<Self, ApiError> {
        let viewer = anyone(parts, server).await?;
        let scope = if let Identity::Member(_, scope) = viewer.identity {
            scope
        } else {
            TokenScope::Mirror
        };
        Ok(Self(viewer.member()?, scope))
    }
}

impl FromRequestParts<Arc<Server>> for Reporter {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Result<Self, ApiError> {
        let Path::<RunId>(id) = Path::from_request_parts(parts, server).await?;
        let run = match bearer(&parts.headers).filter(|token| token.starts_with("crt1.")) {
            Some(token) => {
                let channel = (&id).into();
                let grant = server
                    .signer
                    .verify(token, &channel, &[RunScope::Publish])?;
                access::require_live_credential(&server.store, grant.holder.as_ref()).await?;

                Some(
                    server
                        .store
                        .run(&id)
                        .await?
                        .ok_or_else(|| ApiError::not_found("run"))?,
                )
            }
            None => {
                let Mirrorer(caller, _) = Mirrorer::from_request_parts(parts, server).await?;
                Some(caller.viewer().run(server, &id).await?.run)
                    .filter(|run| run.user == caller.user.id)
            }
        };

        let run = run.filter(|run| run.input.mirrored().is_some());
        run.map(|_| Self(id)).ok_or_else(|| {
            ApiError::forbidden("only a mirror takes reports, and only from whoever started it")
        })
    }
}

impl FromRequestParts<Arc<Server>> for Admin {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Result<Self, ApiError> {
        let Caller { user, .. } = Caller::from_request_parts(parts, server).await?;
        if user.admin {
            Ok(Self(user))
        } else {
            Err(ApiError::forbidden("only an administrator can do this"))
        }
    }
}

impl Caller {
    pub fn actor(&self) -> Actor {
        self.credential.actor(&self.user)
    }

    pub fn viewer(&self) -> Viewer {
        Viewer {
            identity: Identity::Member(self.user.clone(), TokenScope::All),
            credential: self.credential.clone(),
        }
    }
}

impl Viewer {
    fn member(self) -> Result<Caller, ApiError> {
        match self.identity {
            Identity::Member(user, _) => Ok(Caller {
                user,
                credential: self.credential,
            }),
            Identity::Guest(_) => Err(ApiError::forbidden(
                "a share link can only read what was shared",
            )),
        }
    }

    pub fn user(&self) -> Option<&User> {
        match &self.identity {
            Identity::Member(user, _) => Some(user),
            Identity::Guest(_) => None,
        }
    }
}

/// With no public URL, the product is wherever it was reached: the request's host is no app's, or it would not be here.
pub fn own_origin(config: &Config, headers: &HeaderMap) -> Result<(), ApiError> {
    let text = |name| {
        headers
            .get(name)
            .and_then(|value| value.to_str().ok())
            .unwrap_or_default()
    };

    let own = if config.public_url.is_some() {
        config.public_origin()
    } else {
        format!("http://{}", text(header::HOST))
    };
    if text(header::ORIGIN) == own {
        return Ok(());
    }

    Err(ApiError::new(
        StatusCode::FORBIDDEN,
        "wrong_origin",
        "the request does not come from this server's own pages",
    )
    .hint(format!(
        "Open {own}, or set `public_url` to the address that people use."
    )))
}
