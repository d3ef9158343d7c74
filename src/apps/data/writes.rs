//! Creates, updates and deletes documents, one at a time or in a batch.
//!
//! What can be refused without the stored document is refused here. The rest is judged in the
//! commit, under the data set's lock.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{DataError, OpenCollection};
use crate::apps::DataPermissions;
use crate::limits;
use crate::protocol::data::{
    Batch, BatchWrite, Document, DocumentError, Fields, SYSTEM_FIELDS, UpdateMode, WriteKind,
    document_body,
};
use crate::protocol::ids::DocumentId;
use crate::protocol::operations::AuditAction;
use crate::protocol::text::shorten;
use crate::store::{
    Commit, DataChange, DataWrite, DocumentOperation, DocumentWrite, Effect, Fence,
};

impl OpenCollection {
    /// Stores the JSON object in `body` as a new document, and returns it.
    pub async fn create_document(&self, body: &[u8]) -> Result<Document, DataError> {
        self.require_write(WriteKind::Create)?;
        let created = self.write(creation(parse_fields(body)?)?).await?;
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
        self.require_write(WriteKind::Update)?;
        let updated = self
            .write(update(id, mode, version, parse_fields(body)?)?)
            .await?;
        Ok(updated.ok_or(DocumentError::Missing)?)
    }

    /// Deletes a document, which must still be at `version` if one is given.
    pub async fn delete_document(
        &self,
        id: DocumentId,
        version: Option<i64>,
    ) -> Result<(), DataError> {
        self.require_write(WriteKind::Delete)?;
        self.write(DocumentOperation::Delete { id, version })
            .await?;
        Ok(())
    }

    /// Fails unless the requester may make this kind of write to at least some documents.
    pub fn require_write(&self, kind: WriteKind) -> Result<(), DataError> {
        let rule = &self.policy.rule;
        match kind {
            WriteKind::Create => return self.require(&rule.create.for_creating(), "add to"),
            WriteKind::Update => self.require(&rule.update, "change")?,
            WriteKind::Delete => self.require(&rule.delete, "delete from")?,
        }
        self.require_read()
    }

    /// Commits one write, and returns the document as it then stands, unless it was deleted.
    async fn write(&self, operation: DocumentOperation) -> Result<Option<Document>, DataError> {
        let change = match operation {
            DocumentOperation::Create { .. } => "create",
            DocumentOperation::Update { .. } => "update",
            DocumentOperation::Delete { .. } => "delete",
        };
        let details = json!({"change": change, "document": operation.target()});
        let entry = self.audit_effect(AuditAction::DataChanged, details);

        let write = DocumentWrite {
            collection: self.name().clone(),
            operation,
        };
        let committed = self
            .permissions
            .commit(vec![DataChange::Documents(vec![write])], entry)
            .await;
        let mut documents =
            committed.map_err(|error| error.map_refusal(DocumentError::without_index))?;
        Ok(documents
            .pop()
            .flatten()
            .map(|document| self.present(document)))
    }

    /// Returns the effect that writes the audit trail's entry, if the requester's changes are
    /// recorded. `details` is an object, to which the app and the collection are added.
    pub(super) fn audit_effect(&self, action: AuditAction, mut details: Value) -> Option<Effect> {
        let DataPermissions { actor, set, .. } = &self.permissions;
        details["app"] = json!(set.app);
        details["collection"] = json!(self.name());

        let entry = actor.as_ref()?.did(action, &set.project).with(details);
        Some(Effect::Audit(Box::new(entry)))
    }
}

impl DataPermissions {
    /// Parses the JSON of a [`Batch`], and checks that the requester may make such writes.
    pub fn check_batch(&self, body: &[u8]) -> Result<Vec<DocumentWrite>, DataError> {
        let Batch { writes } = serde_json::from_slice(body).map_err(|error| {
            let reason = shorten(&error.to_string(), 300);
            DocumentError::Invalid(format!("the body is not a valid batch: {reason}"))
        })?;
        if writes.len() > limits::BATCH_WRITES {
            let message = format!("a batch may have {} writes at most", limits::BATCH_WRITES);
            return Err(DocumentError::field("writes", message).into());
        }

        let mut checked = Vec::<DocumentWrite>::with_capacity(writes.len());
        let mut allowed = Vec::new();
        for (index, write) in writes.into_iter().enumerate() {
            let collection = write.collection.clone();
            if !allowed.contains(&(collection.clone(), write.op)) {
                self.open(collection.clone()).require_write(write.op)?;
                allowed.push((collection.clone(), write.op));
            }

            let operation = batch_operation(write)
                .map_err(|error| error.map_refusal(|refusal| refusal.in_batch(index)))?;
            checked.push(DocumentWrite {
                collection,
                operation,
            });
        }
        Ok(checked)
    }

    /// Makes all of a batch's writes or none. Returns the document as each left it, unless it
    /// deleted it.
    pub async fn write_batch(
        &self,
        writes: Vec<DocumentWrite>,
    ) -> Result<Vec<Option<Document>>, DataError> {
        let names: Vec<_> = writes
            .iter()
            .map(|write| write.collection.clone())
            .collect();
        let documents = self
            .commit(vec![DataChange::Documents(writes)], None)
            .await?;

        let mut opened = BTreeMap::new();
        let presented = names.into_iter().zip(documents).map(|(name, document)| {
            let collection = opened
                .entry(name.clone())
                .or_insert_with(|| self.open(name));
            document.map(|document| collection.present(document))
        });
        Ok(presented.collect())
    }

    /// Makes changes in one commit with `effect`, in the data set's lane. Returns the documents of
    /// a [`DataChange::Documents`].
    pub(super) async fn commit(
        &self,
        changes: Vec<DataChange>,
        effect: Option<Effect>,
    ) -> Result<Vec<Option<Document>>, DataError> {
        let documents = match changes.as_slice() {
            [DataChange::Documents(writes)] => writes.len(),
            [DataChange::StartUpload(_) | DataChange::Forget(_)] => 1,
            _ => usize::MAX,
        };
        let _turn = self.storage.lanes.write_turn(&self.set, documents).await?;

        let writes = changes.into_iter().map(|change| {
            Effect::WriteData(Box::new(DataWrite {
                change,
                policy: self.policy.clone(),
                requester: self.requester.clone(),
                limits: self.storage.config.data.clone(),
            }))
        });
        let commit = Commit {
            channel: self.set.channel(),
            fence: Fence::Open,
            events: Vec::new(),
            effects: writes.chain(effect).collect(),
        };
        Ok(self.storage.events.commit(commit).await?.documents)
    }
}

fn batch_operation(write: BatchWrite) -> Result<DocumentOperation, DataError> {
    let BatchWrite {
        op,
        id,
        fields,
        version,
        ..
    } = write;
    let refuse = |field, message| Err(DocumentError::field(field, message).into());

    match (op, id, fields) {
        (WriteKind::Create, None, Some(fields)) => creation(fields),
        (WriteKind::Create, Some(_), _) => {
            refuse("id", "a new document's `id` is the server's to choose")
        }
        (WriteKind::Update, Some(id), Some(fields)) => {
            update(id, UpdateMode::Merge, version, fields)
        }
        (WriteKind::Delete, Some(id), _) => Ok(DocumentOperation::Delete { id, version }),
        (WriteKind::Update | WriteKind::Delete, None, _) => refuse("id", "`id` is missing"),
        (_, _, None) => refuse("fields", "`fields` is missing"),
    }
}

fn creation(fields: Fields) -> Result<DocumentOperation, DataError> {
    document_body(&fields)?;
    Ok(DocumentOperation::Create { fields })
}

fn update(
    id: DocumentId,
    mode: UpdateMode,
    version: Option<i64>,
    mut fields: Fields,
) -> Result<DocumentOperation, DataError> {
    let version = version.or(stated_version(&fields)?);
    fields.retain(|name, value| {
        let is_own_id = name == "id" && value.value() == id.as_str();
        !is_own_id && !SYSTEM_FIELDS.contains(&name.as_str())
    });

    document_body(&fields)?;
    if mode == UpdateMode::Replace && version.is_none() {
        return Err(DataError::VersionRequired);
    }
    Ok(DocumentOperation::Update {
        id,
        version,
        fields,
        mode,
    })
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
fn stated_version(fields: &Fields) -> Result<Option<i64>, DocumentError> {
    let Some(stated) = fields.get("_version") else {
        return Ok(None);
    };

    match stated.value().as_i64() {
        Some(version) => Ok(Some(version)),
        None => Err(DocumentError::field(
            "_version",
            "`_version` must be a whole number",
        )),
    }
}
