//! Fills a new site with a copy of the preview's documents and files.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::json;

use super::DataError;
use crate::apps::DataPermissions;
use crate::limits;
use crate::protocol::data::{
    DataQuery, Document, DocumentScope, Filter, ID_TIME_CHARS, SortPosition,
};
use crate::protocol::ids::{ChangeId, Digest};
use crate::protocol::operations::AuditAction;
use crate::protocol::sites::ViewAs;
use crate::protocol::text::to_json;
use crate::store::{Actor, DataChange, Effect, ImportPurpose, Selection, Shelf, StoreError};

static DOCUMENT_ID: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("doc_[0-9a-f]{24}").expect("it is a regular expression"));

/// Copies every collection of `from` that is empty in `to`, all or nothing.
///
/// Ids are unique across data sets, so each copy gets a new one. Wherever a document holds
/// another's id, that is changed to match.
pub async fn copy_documents(
    from: &DataPermissions,
    to: &DataPermissions,
    by: &Actor,
) -> Result<(), DataError> {
    let store = &to.storage.store;
    let filled = store.collections(&to.set).await?;
    let mut collections = store.collections(&from.set).await?;
    collections.retain(|row| filled.iter().all(|other| other.name != row.name));
    if collections.is_empty() {
        return Ok(());
    }

    let documents: i64 = collections.iter().map(|row| row.documents).sum();
    let shelves = collections
        .into_iter()
        .map(|row| to.open(row.name).shelf(ChangeId::generate()));
    let shelves: Vec<_> = shelves.collect();

    let copy = async {
        let mut imports = Vec::new();
        for shelf in &shelves {
            copy_to_shelf(from, to, shelf, shelves[0].change.as_str()).await?;
            imports.push(DataChange::Import {
                shelf: shelf.clone(),
                purpose: ImportPurpose::Copy,
            });
        }

        let details = json!({"app": to.set.app, "from": from.set.app, "documents": documents});
        let entry = by
            .did(AuditAction::DataImported, &to.set.project)
            .with(details);
        to.commit(imports, Some(Effect::Audit(Box::new(entry))))
            .await
    };
    let result = copy.await;

    for shelf in &shelves {
        store.delete_shelf(&shelf.change).await?;
    }
    result.map(drop)
}

/// Deletes what [`copy_documents`] put into a site. That is for a site that has never been live,
/// because its publication ended between the copy and the move.
pub async fn withdraw_copy(site: &DataPermissions) -> Result<(), DataError> {
    for row in site.storage.store.collections(&site.set).await? {
        let shelf = site.open(row.name).shelf(ChangeId::generate());
        site.commit(vec![DataChange::Withdraw(shelf.clone())], None)
            .await?;
        site.storage.store.delete_shelf(&shelf.change).await?;
    }
    Ok(())
}

/// Copies one collection. `salt` makes the new ids, and is the same for all collections.
async fn copy_to_shelf(
    from: &DataPermissions,
    to: &DataPermissions,
    shelf: &Shelf,
    salt: &str,
) -> Result<(), DataError> {
    let selection = Selection::new(&from.set, &shelf.collection, DocumentScope::All);
    let mut query = DataQuery::oldest_first(Filter::default(), limits::SHELVED_AT_ONCE);

    loop {
        let page = from.storage.store.documents(&selection, &query).await?;
        query.after = page
            .items
            .last()
            .map(|last| SortPosition(Vec::new(), last.id.clone()));

        let copies: Result<Vec<_>, _> = page
            .items
            .into_iter()
            .map(|document| copy_of(document, salt))
            .collect();
        to.shelve(shelf, &copies.map_err(StoreError::from)?, Some(&from.set))
            .await?;
        if page.next.is_none() {
            return Ok(());
        }
    }
}

fn copy_of(mut document: Document, salt: &str) -> serde_json::Result<Document> {
    // A new id keeps the time of the old one, and so its place in a list.
    let with_new_ids = |text: &str| {
        let new_id = |found: &Captures<'_>| {
            let (time, random) = found[0].split_at(ID_TIME_CHARS);
            let hash = Digest::of(format!("{salt}{}", &found[0]));
            format!("{time}{}", &hash.as_str()[..random.len()])
        };
        DOCUMENT_ID.replace_all(text, new_id).into_owned()
    };

    document.id = with_new_ids(document.id.as_str()).into();
    document.fields = serde_json::from_str(&with_new_ids(&to_json(&document.fields)))?;
    document.version = 1;

    // A deleted guest and the made-up people of "View as" have no account.
    let made_up = document.creator.as_ref().and_then(ViewAs::visitor_with_id);
    if document.creator_email.is_none() || made_up.is_some() {
        document.creator = None;
        document.creator_email = None;
    }
    Ok(document)
}
