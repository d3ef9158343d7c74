//! A preview or a published site, as the apps' router uses it.

use std::sync::Arc;

use async_trait::async_trait;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use tokio_util::sync::CancellationToken;

use super::sign_in::SignIn;
use super::sign_out;
use super::visit::{Visit, audience};
use crate::apps::DataPermissions;
use crate::bus::Bus;
use crate::protocol::sites::{Audience, BuildPurpose, Visitor};
use crate::server::hosting::app::HostedApp;
use crate::server::hosting::headers;
use crate::server::hosting::pages::{Pages, wants_page};
use crate::server::hosting::path::SignInRoute;
use crate::server::http::client::ClientAddress;
use crate::server::http::error::ApiError;
use crate::server::http::rate_limit::RateScope;
use crate::toolchain::Template;

/// A preview or a site, as one request found it.
pub struct DeployedApp {
    pub visit: Visit,
    pub client: ClientAddress,
    pub base: String,
    /// Whether the address itself shows the right to open the app, as it can in path mode.
    pub has_secret_address: bool,
}

impl DeployedApp {
    /// Returns what a visitor is counted by: their account, or else their address. Anyone can
    /// register many times, so such a guest is counted as the stranger that they were.
    fn rate_key(&self, visitor: Option<&Visitor>) -> String {
        match visitor {
            Some(visitor) if visitor.is_trusted => visitor.id.to_string(),
            _ => self.client.to_string(),
        }
    }

    /// Counts a request for data. Those are counted apart from pages and by person, so that an
    /// office behind one address can work, and a busy app's front page still opens.
    async fn count_data_request(&self, visitor: Option<&Visitor>) -> Result<(), ApiError> {
        let rates = &self.visit.server.rates;
        let app = format!("{} data", self.visit.app.name);

        let requester = format!("{app} {}", self.rate_key(visitor));
        rates.take(RateScope::VisitorRequests, &requester).await?;
        rates.take(RateScope::AppRequests, &app).await
    }

    /// Answers with a file, for a visitor who is known to be allowed it.
    async fn serve_admitted(&self, path: &str, request: &Parts) -> Result<Response, ApiError> {
        let Visit { server, app, .. } = &self.visit;
        let output = server.files.tree(&app.output).await?;
        let pages = Pages {
            config: &server.config,
            files: &server.files,
            output: &output,
            template: Template::find(&app.template),
            base: &self.base,
            built_base: &app.base,
            has_bridge: app.purpose == BuildPurpose::Preview,
            history: Some((&server.store, app)),
        };
        pages.respond(path, request).await
    }

    /// Answers with a file of a private app. A visitor who may not have it is sent to sign in, if
    /// they asked for a page.
    async fn serve_private(&self, path: &str, request: &Parts) -> Result<Response, ApiError> {
        if self.has_secret_address {
            return self.serve_admitted(path, request).await;
        }

        match self.visit.admit().await {
            Ok(_) => self.serve_admitted(path, request).await,
            Err(error) if error.code() == "unauthorized" && wants_page(request) => {
                SignIn::new(&self.visit, request).start_for_this_page()
            }
            Err(error) => Err(error),
        }
    }
}

#[async_trait]
impl HostedApp for DeployedApp {
    fn origin(&self) -> String {
        self.visit.host.origin(&self.visit.server.config)
    }

    fn base(&self) -> &str {
        &self.base
    }

    async fn serve_file(&self, path: &str, request: &Parts) -> Result<Response, ApiError> {
        if audience(&self.visit.server, &self.visit.app) == Audience::Public {
            return self.serve_admitted(path, request).await;
        }

        let mut response = self.serve_private(path, request).await.into_response();
        headers::mark_private(response.headers_mut(), "no-cache");
        Ok(response)
    }

    async fn sign_in(&self, route: SignInRoute, request: &Parts) -> Result<Response, ApiError> {
        let sign_in = SignIn::new(&self.visit, request);
        match route {
            SignInRoute::Start => sign_in.start().await,
            SignInRoute::RedeemTicket => sign_in.redeem_ticket().await,
            SignInRoute::FollowLink => sign_in.follow_link().await,
            SignInRoute::SignOut => sign_out::respond(&self.visit, request).await,
        }
    }

    async fn visitor(&self) -> Result<Option<Visitor>, ApiError> {
        self.visit.admit().await
    }

    async fn data_permissions(&self) -> Result<DataPermissions, ApiError> {
        let admitted = self.visit.admit().await;
        let visitor = admitted.as_ref().ok().and_then(Option::as_ref);
        self.count_data_request(visitor).await?;

        permissions_of(&self.visit, admitted?).await
    }

    async fn recheck_data_permissions(&self) -> Option<DataPermissions> {
        let app = self.visit.host.find_app(&self.visit.server).await.ok()??;
        // The name may have gone to another project.
        if app.set != self.visit.app.set {
            return None;
        }

        let mut visit = self.visit.clone();
        visit.app = Arc::new(app);
        permissions_of(&visit, visit.admit().await.ok()?).await.ok()
    }

    async fn count_write(&self, visitor: Option<&Visitor>) -> Result<(), ApiError> {
        let rates = &self.visit.server.rates;
        let channel = self.visit.app.set.channel();
        let channel = channel.as_str();

        let writer = format!("{channel} {}", self.rate_key(visitor));
        rates.take(RateScope::VisitorWrites, &writer).await?;

        // Strangers have a share of their own, so that a flood of them stops no member.
        let is_trusted = visitor.is_some_and(|visitor| visitor.is_trusted);
        let share = format!("{channel} {is_trusted}");
        rates.take(RateScope::AppWrites, &share).await
    }

    fn bus(&self) -> &Bus {
        &self.visit.server.bus
    }

    fn stop(&self) -> &CancellationToken {
        &self.visit.server.stop
    }
}

async fn permissions_of(
    visit: &Visit,
    visitor: Option<Visitor>,
) -> Result<DataPermissions, ApiError> {
    let set = visit.app.set.clone();
    let policy = visit.server.data_policy(&set).await?;
    Ok(DataPermissions::for_visitor(
        visit.server.data.clone(),
        set,
        visitor,
        policy,
    )?)
}
