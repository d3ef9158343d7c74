//! Writing documents. Each write is an effect of a commit to its data set's channel, whose lock keeps the limits exact.

use indexmap::IndexMap;
use serde_json::value::RawValue;
use sqlx::any::AnyRow;
use sqlx::{Any, Executor, Row};

use super::index;
use crate::config::Limit;
use crate::limits;
use crate::protocol::data::{
    Collection, DataEvent, DataRefusal, DataSet, Document, DocumentChange, ExactJson, Fields,
    Rights, document_body,
};
use crate::protocol::ids::DocumentId;
use crate::protocol::sites::Visitor;
use crate::store::log::effects::Applying;
use crate::store::{CommitError, Refusal, Store, StoreError, id};

/// The log is trimmed once in so many changes.
const TRIM_EVERY: i64 = 100;

#[derive(Clone, Debug)]
pub struct DataWrite {
    pub collection: Collection,
    pub operation: Operation,
    pub rights: Rights,
    pub max_documents: Limit,
    pub max_mb: Limit,
    /// Strangers may fill only half of each, so that they cannot shut members out.
    pub by_member: bool,
}

/// A `version` is the one that the document must still be at.
#[derive(Clone, Debug)]
pub enum Operation {
    Create {
        fields: Fields,
        creator: Option<Visitor>,
    },
    Update {
        id: DocumentId,
        version: Option<i64>,
        fields: Fields,
        keep_others: bool,
    },
    Delete {
        id: DocumentId,
        version: Option<i64>,
    },
    /// Deletes the oldest `limits::DELETED_AT_ONCE`.
    Clear,
}

pub struct CollectionRow {
    pub name: Collection,
    pub documents: i64,
    pub bytes: i64,
}

impl From<DataRefusal> for CommitError {
    fn from(refusal: DataRefusal) -> Self {
        Refusal::Data(refusal).into()
    }
}

impl Applying<'_> {
    /// Gives the document as it then stands.
    pub(crate) async fn write_data(
        &mut self,
        write: &DataWrite,
    ) -> Result<Option<Document>, CommitError> {
        let collection = write.collection.clone();
        let key = collection_id(self.id, &write.collection);
        let (document, change) = match &write.operation {
            Operation::Create { fields, creator } => {
                let (creator, creator_email) = creator
                    .clone()
                    .map(|Visitor { id, email }| (id, email))
                    .unzip();
                let document = Document {
                    id: DocumentId::generate(),
                    fields: fields.clone(),
                    version: 1,
                    created_at: self.now,
                    updated_at: self.now,
                    creator,
                    creator_email,
                };

                self.put(write, &key, &document, None).await?;
                (document, DocumentChange::Created)
            }
            Operation::Update {
                id,
                version,
                fields,
                keep_others,
            } => {
                let (mut document, bytes) = self.current(write, &key, id, *version).await?;
                if !keep_others {
                    document.fields.clear();
                }

                document.fields.extend(fields.clone());
                (document.version, document.updated_at) = (document.version + 1, self.now);
                self.put(write, &key, &document, Some(bytes)).await?;

                (document, DocumentChange::Updated)
            }
            Operation::Delete { id, version } => {
                let (document, bytes) = self.current(write, &key, id, *version).await?;
                sqlx::query("DELETE FROM documents WHERE id = $1")
                    .bind(id.as_str())
                    .execute(&mut *self.db)
                    .await?;
                self.discount(write, &key, &[bytes]).await?;
                (document, DocumentChange::Deleted)
            }
            Operation::Clear => {
                let query = sqlx::query_scalar(
                    "DELETE FROM documents WHERE id IN (SELECT id FROM documents WHERE collection_id = $1 ORDER BY id LIMIT $2)
                     RETURNING bytes",
                );
                let sizes = query
                    .bind(&*key)
                    .bind(limits::DELETED_AT_ONCE)
                    .fetch_all(&mut *self.db)
                    .await?;
                self.discount(write, &key, &sizes).await?;
                return self
                    .announce(DataEvent::Reset { collection })
                    .await
                    .map(|()| None);
            }
        };

        let id = document.id.clone();
        let creator = document.creator.clone();
        self.announce(DataEvent::Document {
            collection,
            id,
            change,
            creator,
        })
        .await?;

        Ok((change != DocumentChange::Deleted).then_some(document))
    }

    /// With the bytes that it counts for, if the writer may change it.
    async fn current(
        &mut self,
        DataWrite { rights, .. }: &DataWrite,
        key: &str,
        id: &DocumentId,
        version: Option<i64>,
    ) -> Result<(Document, i64), CommitError> {
        let row = fetch(&mut *self.db, key, id)
            .await?
            .ok_or(DataRefusal::Missing)?;
        let document = document_row(&row)?;
        match document.creator.as_ref() {
            creator if !rights.read.covers(creator) => Err(DataRefusal::Missing.into()),
            creator if !rights.write.covers(creator) => Err(DataRefusal::NotCreator.into()),
            _ if version.is_some_and(|read| read != document.version) => {
                Err(DataRefusal::Conflict(document.version).into())
            }
            _ => Ok((document, row.try_get("bytes")?)),
        }
    }

    /// `before` is what it counted for, unless it is new.
    async fn put(
        &mut self,
        write: &DataWrite,
        key: &str,
        document: &Document,
        before: Option<i64>,
    ) -> Result<(), CommitError> {
        let body = document_body(&document.fields)?;
        let bytes = (body.len() + document.fields.len() * limits::FIELD_BYTES) as i64;
        self.count(
            write,
            key,
            before.is_none().into(),
            bytes - before.unwrap_or(0),
        )
        .await?;

        let query = sqlx::query(
            "INSERT INTO documents (id, collection_id, version, creator_id, created_at, updated_at, bytes, body)
             VALUES ($1, $2, $3, $4, $5, $5, $6, $7)
             ON CONFLICT (id) DO UPDATE SET version = $3, updated_at = $5, bytes = $6, body = $7",
        );
        let query = query
            .bind(document.id.as_str())
            .bind(key)
            .bind(document.version);
        let query = query
            .bind(document.creator.as_ref().map(ToString::to_string))
            .bind(document.updated_at);
        query
            .bind(bytes)
            .bind(body.into_bytes())
            .execute(&mut *self.db)
            .await?;

        Ok(index::index(self.db, key, document).await?)
    }

    /// Only growth is refused, so a set that is over a lowered limit can still be cut down.
    async fn count(
        &mut self,
        write: &DataWrite,
        key: &str,
        documents: i64,
        bytes: i64,
    ) -> Result<(), CommitError> {
        let query = sqlx::query(
            "INSERT INTO collections (id, channel_id, name, documents, bytes) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (id) DO UPDATE SET documents = collections.documents + $4, bytes = collections.bytes + $5",
        );
        let query = query
            .bind(key)
            .bind(self.id)
            .bind(write.collection.as_str())
            .bind(documents)
            .bind(bytes);
        query.execute(&mut *self.db).await?;
        let query = sqlx::query_as(
            "SELECT COUNT(*), CAST(SUM(documents) AS BIGINT), CAST(SUM(bytes) AS BIGINT) FROM collections WHERE channel_id = $1",
        );
        let totals: (i64, i64, i64) = query.bind(self.id).fetch_one(&mut *self.db).await?;
        let (parts, part) = if write.by_member {
            (1, "its")
        } else {
            (2, "the half that is open to the public of its")
        };

        let over = |limit: Limit, unit: i64, total| {
            limit
                .get()
                .is_some_and(|limit| total > i64::from(limit) * unit / parts)
        };

        let limit = if totals.0 > limits::COLLECTIONS {
            format!("its limit of {} collections", limits::COLLECTIONS)
        } else if documents > 0 && over(write.max_documents, 1, totals.1) {
            format!(
                "{part} limit of {} documents (data.documents)",
                write.max_documents.0
            )
        } else if bytes > 0 && over(write.max_mb, 1 << 20, totals.2) {
            format!(
                "{part} limit of {} MiB of data (data.size_mb)",
                write.max_mb.0
            )
        } else {
            return Ok(());
        };

        Err(DataRefusal::Full(limit).into())
    }

    async fn discount(
        &mut self,
        write: &DataWrite,
        key: &str,
        sizes: &[i64],
    ) -> Result<(), CommitError> {
        if !sizes.is_empty() {
            self.count(
                write,
                key,
                -(sizes.len() as i64),
                -sizes.iter().sum::<i64>(),
            )
            .await?;
        }

        sqlx::query("DELETE FROM collections WHERE id = $1 AND documents = 0")
            .bind(key)
            .execute(&mut *self.db)
            .await?;
        Ok(())
    }

    async fn announce(&mut self, event: DataEvent) -> Result<(), CommitError> {
        self.append(event);
        if self.head.0 % TRIM_EVERY == 0 {
            let query =
                sqlx::query("DELETE FROM events WHERE channel_id = $1 AND seq <= $2").bind(self.id);
            query
                .bind(self.head.0 - limits::DATA_EVENTS)
                .execute(&mut *self.db)
                .await?;
        }

        Ok(())
    }
}

impl Store {
    pub async fn document(
        &self,
        set: &DataSet,
        collection: &Collection,
        id: &DocumentId,
    ) -> Result<Option<Document>, StoreError> {
        let key = collection_id(set.channel().as_str(), collection);
        fetch(&self.readers, &key, id)
            .await?
            .as_ref()
            .map(document_row)
            .transpose()
    }

    /// Deletes the data of deleted projects, a little at a time so that other writers get their turns.
    pub async fn purge_data(&self) -> Result<(), StoreError> {
        let query =
            sqlx::query_scalar("SELECT id FROM channels WHERE closed = 1 AND id LIKE 'data/%'");
        let closed: Vec<String> = query.fetch_all(&self.readers).await?;
        for channel in &closed {
            for sql in [
                "DELETE FROM documents WHERE id IN (
                     SELECT documents.id FROM collections JOIN documents ON collection_id = collections.id WHERE channel_id = $1 LIMIT $2)",
                "DELETE FROM events WHERE channel_id = $1 AND seq IN (SELECT seq FROM events WHERE channel_id = $1 LIMIT $2)",
            ] {
                let some = || sqlx::query(sql).bind(channel.as_str()).bind(limits::DELETED_AT_ONCE);
                while some().execute(&self.writer).await?.rows_affected() > 0 {}
            }
            sqlx::query("DELETE FROM channels WHERE id = $1")
                .bind(channel.as_str())
                .execute(&self.writer)
                .await?;
        }

        Ok(())
    }

    /// Those that have documents.
    pub async fn collections(&self, set: &DataSet) -> Result<Vec<CollectionRow>, StoreError> {
        let query = sqlx::query("SELECT * FROM collections WHERE channel_id = $1")
            .bind(set.channel().as_str());
        let collection = |row: &AnyRow| {
            let name = crate::store::from_word(row, "name")?;
            Ok(CollectionRow {
                name,
                documents: row.try_get("documents")?,
                bytes: row.try_get("bytes")?,
            })
        };

        query
            .fetch_all(&self.readers)
            .await?
            .iter()
            .map(collection)
            .collect()
    }
}

pub(crate) fn collection_id(channel: &str, collection: &Collection) -> String {
    format!("{channel}/{collection}")
}

async fn fetch(
    db: impl Executor<'_, Database = Any>,
    key: &str,
    id: &DocumentId,
) -> sqlx::Result<Option<AnyRow>> {
    let query = sqlx::query(
        "SELECT documents.*, email FROM documents LEFT JOIN users ON users.id = creator_id
         WHERE documents.id = $2 AND collection_id = $1",
    );
    query.bind(key).bind(id.as_str()).fetch_optional(db).await
}

pub(crate) fn document_row(row: &AnyRow) -> Result<Document, StoreError> {
    let body: IndexMap<String, Box<RawValue>> =
        serde_json::from_slice(&row.try_get::<Vec<u8>, _>("body")?)?;

    Ok(Document {
        id: id(row, "id")?,
        fields: body
            .into_iter()
            .map(|(name, text)| (name, ExactJson::stored(text)))
            .collect(),
        version: row.try_get("version")?,
        created_at: row.try_get("created_at")?,
        updated_at: row.try_get("updated_at")?,
        creator: row
            .try_get::<Option<String>, _>("creator_id")?
            .map(Into::into),
        creator_email: row.try_get("email")?,
    })
}
