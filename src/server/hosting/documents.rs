//! Requests for documents, as an app's `/_data/` and its owner's routes both take them.

use axum::Json;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use crate::limits;
use crate::protocol::api::Page;
use crate::protocol::data::{
    Collection, Condition, DataRefusal, DataSet, Document, Fields, ListParams, OWN_FIELDS, Reach,
    Rights, document_body,
};
use crate::protocol::ids::DocumentId;
use crate::protocol::sites::Visitor;
use crate::server::http::error::ApiError;
use crate::server::state::Server;
use crate::store::{Commit, CommitError, DataWrite, Effect, Fence, Operation, Refusal};

/// A search can take long, and strangers must not hold all of the store's few connections with theirs.
static STRANGERS_LISTS: Semaphore = Semaphore::const_new(2);

/// One collection, as someone may use it.
pub struct Opened<'a> {
    pub server: &'a Server,
    pub set: DataSet,
    pub collection: Collection,
    pub rights: Rights,
    /// Strangers are not shown members' addresses.
    pub by_member: bool,
}

impl Opened<'_> {
    pub async fn list(&self, params: ListParams) -> Result<Page<Document>, ApiError> {
        let mut query = params
            .query()
            .map_err(|(param, fault)| ApiError::invalid(fault).field(param))?;
        match &self.rights.read {
            Reach::None => return Err(self.closed("read")),
            Reach::MadeBy(member) => query.conditions.push((
                "_creator".into(),
                Condition::OneOf(vec![json!(member).into()]),
            )),
            Reach::All => {}
        }

        let _turn = if self.by_member {
            None
        } else {
            Some(STRANGERS_LISTS.acquire().await)
        };

        let Page { items, next } = self
            .server
            .store
            .documents(&self.set, &self.collection, &query)
            .await?;
        Ok(Page {
            items: items
                .into_iter()
                .map(|document| self.shown(document))
                .collect(),
            next,
        })
    }

    pub async fn find(&self, id: &DocumentId) -> Result<Option<Document>, ApiError> {
        self.may_read()?;
        let found = self
            .server
            .store
            .document(&self.set, &self.collection, id)
            .await?;
        Ok(found
            .filter(|found| self.rights.read.covers(found.creator.as_ref()))
            .map(|found| self.shown(found)))
    }

    pub async fn get(&self, id: &DocumentId) -> Result<Response, ApiError> {
        Ok(answer(Some(
            self.find(id).await?.ok_or(DataRefusal::Missing)?,
        )))
    }

    pub async fn create(
        &self,
        body: &[u8],
        creator: Option<Visitor>,
    ) -> Result<Response, ApiError> {
        self.may_write()?;
        let fields = fields(body)?;
        document_body(&fields)?;

        Ok((
            StatusCode::CREATED,
            answer(self.write(Operation::Create { fields, creator }).await?),
        )
            .into_response())
    }

    /// The body may be a document as it was read, with the server's own fields in it.
    pub async fn update(
        &self,
        id: DocumentId,
        keep_others: bool,
        headers: &HeaderMap,
        body: &[u8],
    ) -> Result<Response, ApiError> {
        self.may_write().and(self.may_read())?;
        let mut fields = fields(body)?;
        let unreadable =
            || ApiError::invalid("`_version` must be a whole number").field("_version");
        let stated = fields
            .get("_version")
            .map(|version| version.value().as_i64().ok_or_else(unreadable))
            .transpose()?;
        fields.retain(|name, value| {
            !OWN_FIELDS.contains(&name.as_str()) && (name != "id" || value.value() != id.as_str())
        });
        document_body(&fields)?;
        let version = if_match(headers)?.or(stated);

        if version.is_none() && !keep_others {
            let message = "to replace a document, say which version of it you read";
            return Err(ApiError::new(
                StatusCode::PRECONDITION_REQUIRED,
                "version_required",
                message,
            )
            .hint(
                "Send `_version`, or an If-Match header. PATCH changes single fields without one.",
            ));
        }

        self.change(
            Operation::Update {
                id,
                version,
                fields,
                keep_others,
            },
            headers,
        )
        .await
    }

    pub async fn delete(&self, id: DocumentId, headers: &HeaderMap) -> Result<Response, ApiError> {
        self.may_write().and(self.may_read())?;
        self.change(
            Operation::Delete {
                id,
                version: if_match(headers)?,
            },
            headers,
        )
        .await
    }

    pub async fn clear(&self) -> Result<(), ApiError> {
        let all = self.server.store.collections(&self.set).await?;
        let count = all
            .iter()
            .find(|one| one.name == self.collection)
            .map_or(0, |one| one.documents);
        for _ in 0..=count / limits::DELETED_AT_ONCE {
            self.write(Operation::Clear).await?;
        }

        Ok(())
    }

    async fn write(&self, operation: Operation) -> Result<Option<Document>, ApiError> {
        let limits = &self.server.config.data;
        let write = DataWrite {
            collection: self.collection.clone(),
            operation,
            rights: self.rights.clone(),
            max_documents: limits.documents,
            max_mb: limits.size_mb,
            by_member: self.by_member,
        };
        let effects = vec![Effect::WriteData(Box::new(write))];
        let commit = Commit {
            channel: self.set.channel(),
            fence: Fence::Open,
            events: Vec::new(),
            effects,
        };

        match self.server.events.commit(commit).await {
            Err(CommitError::Refused(Refusal::Fenced)) => Err(ApiError::not_found("project")),
            committed => Ok(committed?.document.map(|document| self.shown(*document))),
        }
    }

    pub fn may_read(&self) -> Result<(), ApiError> {
        if self.rights.read == Reach::None {
            Err(self.closed("read"))
        } else {
            Ok(())
        }
    }

    pub fn may_write(&self) -> Result<(), ApiError> {
        if self.rights.write == Reach::None {
            Err(self.closed("write to"))
        } else {
            Ok(())
        }
    }

    async fn change(
        &self,
        operation: Operation,
        headers: &HeaderMap,
    ) -> Result<Response, ApiError> {
        self.write(operation)
            .await
            .map(answer)
            .map_err(|error| match error.code() {
                "version_conflict" if headers.contains_key(header::IF_MATCH) => {
                    error.status(StatusCode::PRECONDITION_FAILED)
                }
                _ => error,
            })
    }

    fn shown(&self, document: Document) -> Document {
        Document {
            creator_email: document.creator_email.filter(|_| self.by_member),
            ..document
        }
    }

    /// No rule shuts a member out of a whole collection.
    fn closed(&self, verb: &str) -> ApiError {
        ApiError::sign_in(format!("only members can {verb} {}", self.collection))
    }
}

fn answer(document: Option<Document>) -> Response {
    match document {
        Some(document) => (
            [(header::ETAG, format!("\"{}\"", document.version))],
            Json(document),
        )
            .into_response(),
        None => StatusCode::NO_CONTENT.into_response(),
    }
}

fn fields(body: &[u8]) -> Result<Fields, ApiError> {
    match serde_json::from_slice(body) {
        Ok(Value::Object(_)) => serde_json::from_slice(body).map_err(ApiError::invalid),
        Ok(_) => Err(ApiError::invalid("a document must be a JSON object")),
        Err(error) => Err(ApiError::invalid(format!(
            "the body is not valid JSON: {error}"
        ))),
    }
}

fn if_match(headers: &HeaderMap) -> Result<Option<i64>, ApiError> {
    let version = |tag: &header::HeaderValue| {
        tag.to_str()
            .ok()?
            .trim_start_matches("W/")
            .trim_matches('"')
            .parse()
            .ok()
    };

    let unreadable =
        || ApiError::invalid("If-Match must be a document's ETag, which is its version");
    headers
        .get(header::IF_MATCH)
        .map(|tag| version(tag).ok_or_else(unreadable))
        .transpose()
}
