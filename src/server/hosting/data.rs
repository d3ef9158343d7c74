//! `/_data/` on an app's origin: its collections, under the rules of its data.json.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};

use super::gate::Arrival;
use super::{Visit, changes};
use crate::limits;
use crate::protocol::data::{Collection, DataSet, RULES_FILE, Rules, Who};
use crate::protocol::ids::DocumentId;
use crate::protocol::sites::{AppKind, Visitor};
use crate::server::hosting::documents::Opened;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{accepts, query, read_body};
use crate::server::http::rate_limit::Scope;
use crate::server::state::Server;
use crate::store::AppRow;

/// Who a visitor is to an app's data, at one moment.
pub struct Standing {
    pub set: DataSet,
    pub member: Option<Visitor>,
    rules: Arc<Rules>,
}

impl Standing {
    pub async fn of(server: &Server, arrival: &Arrival, app: &AppRow) -> Result<Self, ApiError> {
        let member = arrival.admit(server, app).await?;
        let rules = server.rules(&app.set).await?.map_err(|fault| {
            ApiError::new(
                StatusCode::CONFLICT,
                "bad_rules",
                format!("this app's {RULES_FILE} is not valid: {fault}"),
            )
        })?;

        Ok(Self {
            set: app.set.clone(),
            member,
            rules,
        })
    }

    pub fn open<'a>(&self, server: &'a Server, collection: Collection) -> Opened<'a> {
        let rights = self
            .rules
            .rights(&collection, self.member.as_ref().map(|member| &member.id));
        Opened {
            server,
            set: self.set.clone(),
            collection,
            rights,
            by_member: self.member.is_some(),
        }
    }
}

impl Server {
    /// The rules in force, or what is wrong with the shown version's data.json. A preview's are those of the version that it shows now,
    /// so an old version's address reopens nothing. A site's are those that its data set remembers.
    pub(in crate::server) async fn rules(
        &self,
        set: &DataSet,
    ) -> Result<Result<Arc<Rules>, String>, ApiError> {
        let shown = match self.store.shown_tree(set).await? {
            Some(tree) => self.files.rules(&*self.files.tree(&tree).await?).await?,
            None => Ok(Arc::default()),
        };
        if set.app == AppKind::Preview || shown.is_err() {
            return Ok(shown);
        }

        Ok(Ok(Arc::new(
            self.files.site_rules(&self.store, &set.project).await?,
        )))
    }
}

/// What follows `_data`, in a path that is for the data API. No collection or id has a dot, so an app's files there are still served.
pub fn route(path: &str) -> Option<&str> {
    let (first, rest) = path.split_once('/').unwrap_or((path, ""));
    (first == "_data" && !rest.contains('.')).then_some(rest)
}

impl Visit<'_> {
    pub(super) async fn data(&self, route: &str, body: Body) -> Result<Response, ApiError> {
        let Self {
            server, request, ..
        } = self;
        let headers = &request.headers;
        let reads = matches!(request.method, Method::GET | Method::HEAD);
        if !reads {
            self.check_origin()?;
        }

        // The body comes first, so that the rights are those of the moment of writing.
        let body = read_body(body, 2 * limits::DOCUMENT_BYTES).await?;
        let standing = Standing::of(server, &self.arrival, &self.app).await?;
        let (name, id) = route
            .split_once('/')
            .map_or((route, None), |(name, id)| (name, Some(id.to_owned())));
        let follows = reads && id.is_none() && accepts(headers, "text/event-stream");

        if follows && name.is_empty() {
            if standing.member.is_none()
                && standing
                    .rules
                    .0
                    .values()
                    .all(|rule| rule.read != Who::Anyone)
            {
                return Err(ApiError::sign_in("only members can read this app's data"));
            }
            return changes::respond(self, standing, None).await;
        }

        let opened = standing.open(
            server,
            Collection::try_from(name.to_owned()).map_err(ApiError::invalid)?,
        );
        if !reads {
            opened.may_write()?;
            self.count_write(standing.member.as_ref()).await?;
        }

        match (id.map(DocumentId::from), &request.method) {
            (None, _) if follows => {
                opened.may_read()?;
                changes::respond(self, standing, Some(opened.collection)).await
            }
            (None, _) if reads => {
                Ok(Json(opened.list(query(&request.uri)?).await?).into_response())
            }
            (None, &Method::POST) => opened.create(&body, standing.member).await,
            (None, _) => Err(ApiError::wrong_method().header("allow", "GET, HEAD, POST")),
            (Some(id), _) if reads => opened.get(&id).await,
            (Some(id), &Method::PUT) => opened.update(id, false, headers, &body).await,
            (Some(id), &Method::PATCH) => opened.update(id, true, headers, &body).await,
            (Some(id), &Method::DELETE) => opened.delete(id, headers).await,
            (Some(_), _) => {
                Err(ApiError::wrong_method().header("allow", "GET, HEAD, PUT, PATCH, DELETE"))
            }
        }
    }

    /// Apps are each other's siblings, so SameSite protects nothing. A browser names the origin of every write; a script need not.
    fn check_origin(&self) -> Result<(), ApiError> {
        let is = |name: &str, own: &str| {
            self.request
                .headers
                .get(name)
                .is_none_or(|given| given == own)
        };
        if is(
            header::ORIGIN.as_str(),
            &self.arrival.door.origin(&self.server.config),
        ) && is("sec-fetch-site", "same-origin")
        {
            return Ok(());
        }

        Err(ApiError::new(
            StatusCode::FORBIDDEN,
            "wrong_origin",
            "only an app's own pages can write to its data",
        ))
    }

    /// Strangers have a share of their own, so a flood of them stops no member.
    async fn count_write(&self, member: Option<&Visitor>) -> Result<(), ApiError> {
        let set = self.app.set.channel();
        let who = member.map_or(self.address.to_string(), |member| member.id.to_string());
        self.server
            .rates
            .take(Scope::VisitorWrites, &format!("{} {who}", set.as_str()))
            .await?;

        self.server
            .rates
            .take(
                Scope::AppWrites,
                &format!("{} {}", set.as_str(), member.is_some()),
            )
            .await
    }
}
