//! Reads the documents of one collection, within someone's rights.

use super::error::DataError;
use crate::apps::DataPermissions;
use crate::limits;
use crate::protocol::api::Page;
use crate::protocol::data::{
    Collection, CollectionPolicy, DataQuery, DataSummary, Document, DocumentError, DocumentScope,
    ListParams, Schema, SummaryParams, Who,
};
use crate::protocol::ids::DocumentId;
use crate::store::{Selection, Store, StoreError};

/// One collection of a data set, with the rights that a visitor or the owner has in it.
#[derive(Clone)]
pub struct OpenCollection {
    pub permissions: DataPermissions,
    pub policy: CollectionPolicy,
}

impl OpenCollection {
    pub fn name(&self) -> &Collection {
        &self.policy.name
    }

    pub fn schema(&self) -> &Schema {
        &self.policy.schema
    }

    /// Returns one page of the documents that match `params`, of those that may be read.
    pub async fn list_documents(&self, params: ListParams) -> Result<Page<Document>, DataError> {
        self.query_documents(params.into_query(&self.policy)?).await
    }

    /// Does the same for a query that has been checked.
    pub async fn query_documents(&self, query: DataQuery) -> Result<Page<Document>, DataError> {
        let list =
            |store: Store, selection| async move { store.documents(&selection, &query).await };
        let Page { items, next } = self.run_query(list).await?;

        let items = items.into_iter().map(|item| self.present(item)).collect();
        Ok(Page { items, next })
    }

    /// Returns the figures of the documents that match `params`, of those that may be read.
    pub async fn summarize_documents(
        &self,
        params: SummaryParams,
    ) -> Result<DataSummary, DataError> {
        let query = params.into_query(&self.policy)?;
        let summarize = |store: Store, selection| async move {
            store.summarize_documents(&selection, &query).await
        };

        let Some(items) = self.run_query(summarize).await? else {
            let message = format!(
                "a summary may have {} groups at most",
                limits::SUMMARY_GROUPS
            );
            return Err(DocumentError::field("groupBy", message).into());
        };
        Ok(DataSummary { items })
    }

    /// Returns a document, or `None` if it does not exist or may not be read.
    pub async fn find_document(&self, id: &DocumentId) -> Result<Option<Document>, DataError> {
        self.require_read()?;

        let DataPermissions { storage, set, .. } = &self.permissions;
        let stored = storage.store.document(set, self.name(), id).await?;
        Ok(stored.and_then(|document| self.present_if_readable(document)))
    }

    /// Fails unless at least some documents may be read.
    pub fn require_read(&self) -> Result<(), DataError> {
        self.require(&self.policy.rule.read, "read")
    }

    /// Returns which documents may be read.
    pub fn read_scope(&self) -> DocumentScope {
        self.policy
            .scope(&self.policy.rule.read, &self.permissions.requester)
    }

    /// Returns whether a rule admits the requester to any document at all.
    pub(super) fn may(&self, who: &Who) -> bool {
        self.policy.scope(who, &self.permissions.requester) != DocumentScope::None
    }

    pub(super) fn require(&self, who: &Who, verb: &str) -> Result<(), DataError> {
        if self.may(who) {
            return Ok(());
        }
        Err(self.permissions.refusal(format!("{verb} {}", self.name())))
    }

    /// Runs a query of the documents that may be read, in the data set's lane.
    pub(super) async fn run_query<T, Query>(
        &self,
        query: impl FnOnce(Store, Selection) -> Query,
    ) -> Result<T, DataError>
    where
        T: Send + 'static,
        Query: Future<Output = Result<T, StoreError>> + Send + 'static,
    {
        self.require_read()?;
        let DataPermissions {
            storage,
            set,
            requester,
            ..
        } = &self.permissions;

        let selection = Selection::new(set, self.name(), self.read_scope());
        let query = query(storage.store.clone(), selection);
        storage
            .lanes
            .query(set, requester.is_trusted(), query)
            .await
    }

    pub(super) fn present(&self, stored: Document) -> Document {
        self.policy.present(stored, &self.permissions.requester)
    }

    pub(super) fn present_if_readable(&self, stored: Document) -> Option<Document> {
        let is_readable = self
            .read_scope()
            .covers(stored.creator.as_ref(), &stored.fields);
        is_readable.then(|| self.present(stored))
    }
}

impl DataPermissions {
    /// Returns the error for something that the requester may not do, such as "read claims".
    pub fn refusal(&self, action: String) -> DataError {
        match self.requester.visitor {
            None => DataError::SignInRequired(action),
            Some(_) => DataError::Forbidden(action),
        }
    }
}
