//! Empty data sets for the browser check, each in a SQLite database of its own.
//!
//! Since such a database shares nothing with the server's, no check can touch real documents or
//! count against a real limit, however it ends.

use std::path::Path;
use std::sync::Arc;
use std::{future, io};

use tokio::fs;
use tokio::sync::OnceCell;
use tokio_util::task::AbortOnDropHandle;

use super::storage::DataStorage;
use crate::blob::{BlobError, Blobs};
use crate::bus::Bus;
use crate::config::Config;
use crate::events::Events;
use crate::protocol::data::DataSet;
use crate::protocol::ids::Digest;
use crate::protocol::sites::{AppKind, Visitor};
use crate::store::{
    Actor, CommitError, NewProjectRow, ProjectOrigin, Store, StoreError, Undecided,
};

const MEMBER_EMAIL: &str = "visitor@example.invalid";

/// Makes throwaway data sets.
pub struct ThrowawayDataSets {
    config: Arc<Config>,
    /// Made on first use. Copying it is much quicker than running the migrations again.
    blank: OnceCell<BlankDatabase>,
}

/// One data set, which lasts until this is dropped and its folder is deleted.
pub struct ThrowawayData {
    pub set: DataSet,
    /// The only member that the database knows, who owns the project.
    pub member: Visitor,
    pub storage: Arc<DataStorage>,
    _committer: AbortOnDropHandle<()>,
}

/// Why a throwaway data set could not be made.
#[derive(Debug, thiserror::Error)]
pub enum ThrowawayError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Blob(#[from] BlobError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Commit(#[from] CommitError),
}

/// The file of a database that has one member and one project, and no documents.
struct BlankDatabase {
    bytes: Vec<u8>,
    set: DataSet,
    member: Visitor,
}

impl ThrowawayDataSets {
    pub fn new(config: Arc<Config>) -> Self {
        Self {
            config,
            blank: OnceCell::new(),
        }
    }

    /// Makes an empty data set, with all its files in `folder`. The caller deletes the folder.
    pub async fn create(&self, folder: &Path) -> Result<ThrowawayData, ThrowawayError> {
        let blank = self
            .blank
            .get_or_try_init(|| BlankDatabase::create(folder))
            .await?;
        let file = folder.join("data.db");
        fs::write(&file, &blank.bytes).await?;

        let blobs = Blobs::folder(&folder.join("files"))?;
        let store = Store::open_sqlite(&file).await?;
        let (events, committer) = Events::new(store.clone(), Bus::default());
        let committer = tokio::spawn(committer.run(future::pending()));

        Ok(ThrowawayData {
            set: blank.set.clone(),
            member: blank.member.clone(),
            storage: DataStorage::new(self.config.clone(), store, events, blobs),
            _committer: AbortOnDropHandle::new(committer),
        })
    }
}

impl BlankDatabase {
    async fn create(folder: &Path) -> Result<Self, ThrowawayError> {
        let setup_file = folder.join("setup.db");
        let store = Store::open_sqlite(&setup_file).await?;

        // The store adds a user only together with a token, which nothing ever asks for here.
        let unused = Digest::of("unused");
        store.add_user_token(MEMBER_EMAIL, false, &unused).await?;
        let Some(owner) = store.member(MEMBER_EMAIL).await? else {
            return Err(io::Error::other("its member was not stored").into());
        };

        let project = NewProjectRow {
            owner: Actor::without_token(&owner.id),
            origin: ProjectOrigin::Template,
            name: String::new(),
            template: String::new(),
            preview_name: String::new(),
            tree: unused,
            undecided: Undecided::default(),
            builder: None,
            idempotency: None,
        };
        let project = store.add_project(&project).await?;

        let file = folder.join("blank.db");
        Store::snapshot(&setup_file, &file).await?;
        store.close().await;

        Ok(Self {
            bytes: fs::read(file).await?,
            set: DataSet {
                project: project.id,
                app: AppKind::Preview,
            },
            member: Visitor {
                id: owner.id,
                name: "Visitor".to_owned(),
                email: owner.email,
                member: true,
                roles: Vec::new(),
                is_trusted: true,
                is_owner: true,
                is_verified: true,
            },
        })
    }
}
