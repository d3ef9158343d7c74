//! Reads and writes the documents of one collection, within someone's rights.

use serde_json::{Value, json};

use super::error::DataError;
use super::storage::DataStorage;
use crate::limits;
use crate::protocol::api::Page;
use crate::protocol::data::{
    Collection, CollectionRights, Condition, DataEvent, DataSet, DataStreamEvent, Document,
    DocumentError, DocumentScope, Fields, ListParams, SYSTEM_FIELDS, document_body,
};
use crate::protocol::ids::DocumentId;
use crate::protocol::operations::AuditAction;
use crate::protocol::sites::Visitor;
use crate::store::{Actor, Commit, DataWrite, DocumentOperation, Effect, Fence, NewAuditEntry};

/// One collection of a data set, with the rights that a visitor or the owner has in it.
pub struct OpenCollection<'a> {
    pub storage: &'a dyn DataStorage,
    pub set: DataSet,
    pub collection: Collection,
    pub rights: CollectionRights,
    pub requester: Requester,
}

/// Who uses a collection, as far as that matters beyond their rights.
pub enum Requester {
    /// The owner, through the API. No rule binds them, so the audit trail records their changes.
    Owner(Actor),
    Member,
    /// A guest whom the owner has invited.
    InvitedGuest,
    /// A guest who made their own account, as any stranger could.
    RegisteredGuest,
    Stranger,
}

impl Requester {
    pub fn of(visitor: &Visitor) -> Self {
        match (visitor.member, visitor.is_trusted) {
            (true, _) => Self::Member,
            (false, true) => Self::InvitedGuest,
            (false, false) => Self::RegisteredGuest,
        }
    }

    /// Returns whether they are shown the addresses of documents' creators.
    fn is_member(&self) -> bool {
        matches!(self, Self::Owner(_) | Self::Member)
    }

    /// Returns whether they have the whole of each limit.
    fn is_trusted(&self) -> bool {
        !matches!(self, Self::RegisteredGuest | Self::Stranger)
    }
}

/// What an update does with the fields that it does not name.
#[derive(Clone, Copy, PartialEq)]
pub enum UpdateMode {
    /// They are removed. The writer must say which version they read.
    Replace,
    /// They keep their values.
    Merge,
}

impl OpenCollection<'_> {
    /// Returns one page of the documents that match `params`, of those that may be read.
    pub async fn list_documents(&self, params: ListParams) -> Result<Page<Document>, DataError> {
        let mut query = params
            .into_query()
            .map_err(|(field, message)| DataError::InvalidField { field, message })?;
        self.require_read()?;
        if let DocumentScope::CreatedBy(member) = &self.rights.read {
            let is_theirs = Condition::OneOf(vec![json!(member).into()]);
            query.conditions.push(("_creator".into(), is_theirs));
        }

        let _permit = if self.requester.is_trusted() {
            None
        } else {
            Some(self.storage.stranger_queries().acquire().await)
        };
        let store = self.storage.store();
        let Page { items, next } = store.documents(&self.set, &self.collection, &query).await?;

        let items = items.into_iter().map(|item| self.redact(item)).collect();
        Ok(Page { items, next })
    }

    /// Returns a document, or `None` if it does not exist or may not be read.
    pub async fn find_document(&self, id: &DocumentId) -> Result<Option<Document>, DataError> {
        self.require_read()?;

        let store = self.storage.store();
        match store.document(&self.set, &self.collection, id).await? {
            Some(document) if self.rights.read.covers(document.creator.as_ref()) => {
                Ok(Some(self.redact(document)))
            }
            _ => Ok(None),
        }
    }

    /// Stores the JSON object in `body` as a new document, and returns it.
    pub async fn create_document(
        &self,
        body: &[u8],
        creator: Option<Visitor>,
    ) -> Result<Document, DataError> {
        self.require_create()?;
        let fields = parse_fields(body)?;
        document_body(&fields)?;

        let created = self
            .write(DocumentOperation::Create { fields, creator })
            .await?;
        Ok(created.ok_or(DocumentError::Missing)?)
    }

    /// Updates a document from the JSON object in `body`, and returns it.
    ///
    /// The body may be a document as it was read, with the server's own fields in it. The document
    /// must still be at `version` or, failing that, at the body's `_version`.
    pub async fn update_document(
        &self,
        id: DocumentId,
        mode: UpdateMode,
        version: Option<i64>,
        body: &[u8],
    ) -> Result<Document, DataError> {
        self.require_change()?;
        let mut fields = parse_fields(body)?;
        let version = version.or(stated_version(&fields)?);

        fields.retain(|name, value| {
            let is_own_id = name == "id" && value.value() == id.as_str();
            !is_own_id && !SYSTEM_FIELDS.contains(&name.as_str())
        });
        document_body(&fields)?;
        if mode == UpdateMode::Replace && version.is_none() {
            return Err(DataError::VersionRequired);
        }

        let operation = DocumentOperation::Update {
            id,
            version,
            fields,
            keep_others: mode == UpdateMode::Merge,
        };
        Ok(self.write(operation).await?.ok_or(DocumentError::Missing)?)
    }

    /// Deletes a document, which must still be at `version` if one is given.
    pub async fn delete_document(
        &self,
        id: DocumentId,
        version: Option<i64>,
    ) -> Result<(), DataError> {
        self.require_change()?;
        self.write(DocumentOperation::Delete { id, version })
            .await?;
        Ok(())
    }

    /// Deletes every document, a batch at a time so that other writers get their turns.
    pub async fn delete_all_documents(&self) -> Result<(), DataError> {
        let collections = self.storage.store().collections(&self.set).await?;
        let row = collections.iter().find(|row| row.name == self.collection);
        let document_count = row.map_or(0, |row| row.documents);

        // Only the first batch is recorded in the audit trail.
        self.write(DocumentOperation::Clear).await?;
        for _ in 0..document_count / limits::DELETE_BATCH_ROWS {
            self.commit(DocumentOperation::Clear, None).await?;
        }
        Ok(())
    }

    /// Returns what a reader is told of a change to this collection, or `None` if they may not
    /// know of it. A document is given as it is now, and left out if it is gone.
    pub async fn describe_change(
        &self,
        event: &DataEvent,
    ) -> Result<Option<DataStreamEvent>, DataError> {
        if self.rights.read == DocumentScope::None {
            return Ok(None);
        }

        let collection = self.collection.clone();
        let stream_event = match event {
            DataEvent::Reset { .. } => DataStreamEvent::Reset {
                collection: Some(collection),
            },
            DataEvent::Document { creator, .. } if !self.rights.read.covers(creator.as_ref()) => {
                return Ok(None);
            }
            DataEvent::Document { id, change, .. } => DataStreamEvent::Document {
                collection,
                id: id.clone(),
                change: *change,
                document: self.find_document(id).await?.map(Box::new),
            },
        };
        Ok(Some(stream_event))
    }

    /// Fails unless at least some documents may be read.
    pub fn require_read(&self) -> Result<(), DataError> {
        self.require(self.rights.read != DocumentScope::None, "read")
    }

    /// Fails unless the requester may make at least some kind of write.
    pub fn require_write(&self) -> Result<(), DataError> {
        self.require(self.rights.write != DocumentScope::None, "write to")
    }

    /// Fails unless documents may be created. For that, the rule `creator` means members.
    fn require_create(&self) -> Result<(), DataError> {
        self.require_write()?;
        self.require(
            self.rights.write == DocumentScope::All || self.requester.is_member(),
            "add to",
        )
    }

    /// Fails unless at least some documents may be updated or deleted, which takes both rights.
    pub fn require_change(&self) -> Result<(), DataError> {
        self.require_write()?;
        self.require_read()
    }

    fn require(&self, is_allowed: bool, verb: &'static str) -> Result<(), DataError> {
        if is_allowed {
            return Ok(());
        }

        let collection = self.collection.clone();
        Err(match self.requester {
            Requester::Stranger => DataError::SignInRequired { verb, collection },
            _ => DataError::MembersOnly { verb, collection },
        })
    }

    /// Returns the audit trail's entry for a write, if it is the owner's.
    fn audit_entry(&self, operation: &DocumentOperation) -> Option<NewAuditEntry> {
        let Requester::Owner(owner) = &self.requester else {
            return None;
        };

        let (action, change, id) = match operation {
            DocumentOperation::Create { .. } => (AuditAction::DataChanged, "create", None),
            DocumentOperation::Update { id, .. } => (AuditAction::DataChanged, "update", Some(id)),
            DocumentOperation::Delete { id, .. } => (AuditAction::DataChanged, "delete", Some(id)),
            DocumentOperation::Clear => (AuditAction::DataEmptied, "delete", None),
        };
        let details = json!({
            "app": self.set.app, "collection": self.collection, "change": change, "document": id,
        });
        Some(owner.did(action, &self.set.project).with(details))
    }

    /// Commits one write, and returns the document as it then stands, unless it was deleted.
    async fn write(&self, operation: DocumentOperation) -> Result<Option<Document>, DataError> {
        let entry = self.audit_entry(&operation);
        self.commit(operation, entry).await
    }

    async fn commit(
        &self,
        operation: DocumentOperation,
        entry: Option<NewAuditEntry>,
    ) -> Result<Option<Document>, DataError> {
        let limits = self.storage.limits();
        let write = DataWrite {
            collection: self.collection.clone(),
            operation,
            rights: self.rights.clone(),
            max_documents: limits.documents,
            max_mb: limits.size_mb,
            is_trusted: self.requester.is_trusted(),
        };
        let mut effects = vec![Effect::WriteData(Box::new(write))];
        effects.extend(entry.map(|entry| Effect::Audit(Box::new(entry))));

        let commit = Commit {
            channel: self.set.channel(),
            fence: Fence::Open,
            events: Vec::new(),
            effects,
        };

        let committed = self.storage.events().commit(commit).await?;
        Ok(committed.document.map(|document| self.redact(*document)))
    }

    /// Removes what a stranger or a guest may not see of a document.
    fn redact(&self, mut document: Document) -> Document {
        if !self.requester.is_member() {
            document.creator_email = None;
        }
        document
    }
}

/// Parses a JSON object, keeping the text of each value.
fn parse_fields(body: &[u8]) -> Result<Fields, DocumentError> {
    let reason = match serde_json::from_slice(body) {
        Ok(Value::Object(_)) => match serde_json::from_slice(body) {
            Ok(fields) => return Ok(fields),
            Err(error) => error.to_string(),
        },
        Ok(_) => "a document must be a JSON object".to_owned(),
        Err(error) => format!("the body is not valid JSON: {error}"),
    };
    Err(DocumentError::Invalid(reason))
}

/// Returns the `_version` among a body's fields, if it has one.
fn stated_version(fields: &Fields) -> Result<Option<i64>, DataError> {
    let Some(stated) = fields.get("_version") else {
        return Ok(None);
    };

    match stated.value().as_i64() {
        Some(version) => Ok(Some(version)),
        None => Err(DataError::InvalidField {
            field: "_version",
            message: "`_version` must be a whole number".to_owned(),
        }),
    }
}
