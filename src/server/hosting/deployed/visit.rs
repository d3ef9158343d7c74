//! Who is visiting an app, going by the passes in their cookies.

use std::sync::Arc;

use axum::http::HeaderMap;

use super::host::AppHost;
use crate::apps::{self, Entry};
use crate::protocol::ids::Digest;
use crate::protocol::sites::{Audience, Visitor};
use crate::server::http::cookies;
use crate::server::http::error::ApiError;
use crate::server::state::Server;
use crate::store::AppRow;

/// The app that a request found, the host that it came to, and the passes that it showed.
#[derive(Clone)]
pub struct Visit {
    pub server: Arc<Server>,
    pub host: AppHost,
    pub app: Arc<AppRow>,
    passes: Vec<String>,
}

impl Visit {
    pub fn new(server: &Arc<Server>, host: AppHost, app: Arc<AppRow>, headers: &HeaderMap) -> Self {
        let passes = [cookies::PASS, cookies::PASS.framed()]
            .iter()
            .filter_map(|cookie| cookie.read(&server.config, headers))
            .collect();
        Self {
            server: server.clone(),
            host,
            app,
            passes,
        }
    }

    /// Returns the member or guest who is visiting, or `None` for a stranger whom the app lets in.
    /// A share link's holder counts as a stranger.
    pub async fn admit(&self) -> Result<Option<Visitor>, ApiError> {
        let Self { server, app, .. } = self;
        let audience = audience(server, app);
        let origin = self.host.app_origin(server, app);
        let mut admits_stranger = audience == Audience::Public;

        for pass in &self.passes {
            let Some(holder) = server
                .store
                .holder_of_pass(&Digest::of(pass), &origin)
                .await?
            else {
                continue;
            };

            match apps::admit(&server.store, &server.config, app, &holder).await? {
                Entry::SignedIn(visitor) => return Ok(Some(visitor)),
                Entry::Anonymous => admits_stranger = true,
                Entry::Refused => {}
            }
        }

        if admits_stranger {
            return Ok(None);
        }
        Err(ApiError::app_sign_in_required(match audience {
            _ if app.view_as.is_some() => {
                "only those who may edit its project can view this app as somebody else"
            }
            Audience::Project => "only those who may see its project can open this app",
            Audience::Chosen => "only the people whom its owner has chosen can open this app",
            Audience::Members | Audience::Public => "only members can open this app",
        }))
    }

    /// Ends the passes that the request showed, and closes their streams.
    pub async fn end_passes(&self) -> Result<(), ApiError> {
        let server = &self.server;
        let origin = self.host.app_origin(server, &self.app);

        for pass in &self.passes {
            if server.store.end_pass(&Digest::of(pass), &origin).await? {
                server.bus.announce_revocation();
            }
        }
        Ok(())
    }
}

/// Returns the audience that holds for an app on this server now.
pub fn audience(server: &Server, app: &AppRow) -> Audience {
    apps::audience(&server.config, app)
}
