//! The fixture of the store's tests, which stand in a `tests.rs` beside each feature.

#[path = "../../tests/it/support/services/postgres.rs"]
mod postgres;

use std::fmt::Debug;
use std::path::PathBuf;
use std::time::Duration;

use sqlx::{AnyPool, AssertSqlSafe};

use self::postgres::Postgres;
use super::db::Dialect;
use super::db::connect::sqlite_url;
use super::db::migrate::migrator;
use super::{
    Actor, Caps, ChannelExpiry, Claimant, Commit, CommitError, Committed, Effect, Fence,
    Idempotency, Job, Lane, NewProjectRow, NewRun, Precondition, ProjectRow, Publication, Refusal,
    Store, StoreError, Undecided,
};
use crate::protocol::ids::{ChannelId, Digest, Epoch, RunId, Seq, UserId, WorkerId, random_bytes};
use crate::protocol::log::{EventBody, RawEvent, Status, StatusChange, StoredEvent};
use crate::protocol::runs::{RunInput, RunSource};

/// Runs each named `async fn(&Fixture)` as two tests: one on SQLite, and one on PostgreSQL.
macro_rules! on_both_databases {
    ($($name:ident),* $(,)?) => {$(
        mod $name {
            use crate::store::testing::Fixture;

            #[tokio::test(flavor = "multi_thread")]
            async fn sqlite() {
                super::$name(&Fixture::sqlite().await).await;
            }

            #[tokio::test(flavor = "multi_thread")]
            async fn postgres() {
                super::$name(&Fixture::postgres().await).await;
            }
        }
    )*};
}
pub(super) use on_both_databases;

/// A database of one test's own, which is deleted when this is dropped.
pub enum Database {
    Sqlite(tempfile::TempDir),
    Postgres(Postgres),
}

impl Database {
    pub fn sqlite() -> Self {
        // The folder's name has characters that a URL must escape.
        Self::Sqlite(tempfile::Builder::new().prefix("a b?%é").tempdir().unwrap())
    }

    pub fn postgres() -> Self {
        Self::Postgres(Postgres::start())
    }

    /// Returns the path of a SQLite database.
    pub fn file(&self) -> PathBuf {
        match self {
            Self::Sqlite(folder) => folder.path().join("db"),
            Self::Postgres(_) => panic!("PostgreSQL has no file"),
        }
    }

    pub fn url(&self) -> String {
        match self {
            Self::Sqlite(_) => sqlite_url(&self.file(), "rwc"),
            Self::Postgres(server) => server.url.clone(),
        }
    }

    pub async fn open(&self) -> Result<Store, StoreError> {
        match self {
            Self::Sqlite(_) => Store::open_sqlite(&self.file()).await,
            Self::Postgres(server) => Store::open_postgres(&server.url).await,
        }
    }

    /// Creates an older schema, runs `sql` on it, and returns the connection pool.
    pub async fn create_at_schema(&self, version: usize, sql: &str) -> AnyPool {
        let dialect = match self {
            Self::Sqlite(_) => Dialect::Sqlite,
            Self::Postgres(_) => Dialect::Postgres,
        };

        sqlx::any::install_default_drivers();
        let pool = AnyPool::connect(&self.url()).await.unwrap();
        migrator(dialect, version).run(&pool).await.unwrap();
        sqlx::raw_sql(AssertSqlSafe(sql))
            .execute(&pool)
            .await
            .unwrap();
        pool
    }
}

/// An open store, with shortcuts for what many tests set up.
pub struct Fixture {
    pub store: Store,
    pub database: Database,
}

impl Fixture {
    pub async fn sqlite() -> Self {
        Self::open(Database::sqlite()).await
    }

    pub async fn postgres() -> Self {
        Self::open(Database::postgres()).await
    }

    pub async fn open(database: Database) -> Self {
        let store = database.open().await.unwrap();
        Self { store, database }
    }

    /// Opens the same database again, as another process would.
    pub async fn reopen(&self) -> Result<Store, StoreError> {
        self.database.open().await
    }

    /// Returns the user with this address, who is created if needed.
    pub async fn user(&self, email: &str) -> UserId {
        let token = Digest::of(random_bytes::<8>());
        self.store
            .add_user_token(email, false, &token)
            .await
            .unwrap();

        let (user, _) = self.store.user_of_token(&token).await.unwrap().unwrap();
        user.id
    }

    /// Stores a session whose cookie is `secret`.
    pub async fn add_session(
        &self,
        user: &UserId,
        secret: &str,
        expires_at: i64,
    ) -> Result<bool, StoreError> {
        let session = super::NewSession {
            hash: Digest::of(secret),
            method: crate::protocol::team::SignInMethod::Link,
            client: &super::Client::default(),
            checked_password: None,
            expires_at,
        };
        self.store.add_session(user, &session).await
    }

    /// Creates a project for the user with this address.
    pub async fn project(&self, email: &str) -> ProjectRow {
        let project = new_project(self.user(email).await, None);
        self.store.add_project(&project).await.unwrap()
    }

    pub async fn project_of(&self, run: &RunId) -> ProjectRow {
        let run = self.store.run(run).await.unwrap().unwrap();
        self.store
            .project(&run.project.unwrap())
            .await
            .unwrap()
            .unwrap()
    }

    /// Admits a run, in a new project of the user with this address.
    pub async fn queued_by(&self, email: &str) -> RunId {
        let commit = admission(&self.project(email).await, Caps::default(), None);
        let run = RunId::from(commit.channel.as_str().to_owned());
        self.commit(commit).await.unwrap();
        run
    }

    pub async fn queued(&self) -> RunId {
        self.queued_by("a@example.com").await
    }

    /// Returns a new run that a worker has, at epoch 1. Its log has three events.
    pub async fn running(&self) -> RunId {
        let run = self.queued().await;
        self.effects(&run, 0, vec![claim(60_000)]).await.unwrap();
        run
    }

    /// Applies one commit alone.
    pub async fn commit(&self, commit: Commit) -> Result<Committed, CommitError> {
        self.store.apply(&[commit]).await.remove(0)
    }

    /// Applies effects to a run, as the worker at `epoch`.
    pub async fn effects(
        &self,
        run: &RunId,
        epoch: i64,
        effects: Vec<Effect>,
    ) -> Result<Committed, CommitError> {
        let fence = Fence::At(Epoch(epoch));
        self.commit(Commit {
            channel: run.into(),
            fence,
            events: Vec::new(),
            effects,
        })
        .await
    }

    pub async fn free_jobs(&self, lane: Lane) -> Vec<Job> {
        let before_every_run = RunId::from(String::new());
        self.store
            .free_jobs(lane, Claimant::After(&before_every_run), 100)
            .await
            .unwrap()
    }

    /// Returns all of a channel's events, after checking that they have no gap and reach its head.
    pub async fn events(&self, channel: &str) -> Vec<StoredEvent> {
        let id = ChannelId::from(channel.to_owned());
        let events = self.store.events(&id, Seq(0), 100_000).await.unwrap();
        let head = self
            .store
            .channel(&id)
            .await
            .unwrap()
            .map_or(0, |channel| channel.head.0);

        assert_eq!(seqs(&events), Vec::from_iter(1..=head));
        events
    }

    /// Returns the bodies of all of a run's events, after the checks of [`Self::events`].
    pub async fn log(&self, run: &RunId) -> Vec<EventBody> {
        let events = self.events(run.as_str()).await;
        events
            .iter()
            .map(|event| event.parse().unwrap().body)
            .collect()
    }

    pub async fn count_rows(&self, table: &str) -> i64 {
        let query = sqlx::query_scalar(AssertSqlSafe(format!("SELECT COUNT(*) FROM {table}")));
        query.fetch_one(&self.store.readers).await.unwrap()
    }

    pub async fn execute(&self, sql: &str) {
        sqlx::raw_sql(AssertSqlSafe(sql))
            .execute(&self.store.writer)
            .await
            .unwrap();
    }
}

pub fn seqs(events: &[StoredEvent]) -> Vec<i64> {
    events.iter().map(|event| event.seq.0).collect()
}

pub fn text(text: &str) -> EventBody {
    EventBody::Text { text: text.into() }
}

/// Returns a commit that appends one text event, as the worker at `epoch`.
pub fn say(run: &RunId, epoch: i64, words: &str) -> Commit {
    Commit {
        channel: run.into(),
        fence: Fence::At(Epoch(epoch)),
        events: vec![text(words).into()],
        effects: Vec::new(),
    }
}

/// Returns a commit that ends a run.
pub fn end(run: &RunId, status: Status) -> Commit {
    Commit {
        channel: run.into(),
        fence: Fence::Open,
        events: Vec::new(),
        effects: vec![Effect::End(StatusChange::new(status))],
    }
}

/// Returns the terms for a foreign channel with no cap, which lives for `life_seconds`, and expires
/// at once after a terminal status.
pub fn foreign_terms(life_seconds: u64) -> Publication {
    let expiry = ChannelExpiry {
        finishes: false,
        life: Duration::from_secs(life_seconds),
        finished_life: Duration::ZERO,
    };
    Publication {
        batch: None,
        max_bytes: i64::MAX,
        foreign: Some(expiry),
    }
}

/// Returns a commit that publishes events.
pub fn publish(channel: &str, events: Vec<RawEvent>, terms: Publication) -> Commit {
    Commit {
        channel: channel.to_owned().into(),
        fence: Fence::Published(terms),
        events,
        effects: Vec::new(),
    }
}

pub fn claim(lease_millis: u64) -> Effect {
    Effect::Claim {
        worker: WorkerId::generate(),
        lease: Duration::from_millis(lease_millis),
    }
}

pub fn first_version(tree: &str) -> Effect {
    Effect::AddVersion {
        number: 1,
        tree: Digest::of(tree),
        kept: None,
    }
}

pub fn turn(draft: &str) -> Effect {
    Effect::StoreTurn {
        body: b"\0\xff".into(),
        draft: Digest::of(draft),
    }
}

pub fn idempotency(key: &str, request: &str) -> Option<Idempotency> {
    Some(Idempotency {
        key: key.into(),
        request: Digest::of(request),
    })
}

pub fn actor(user: &UserId) -> Actor {
    Actor {
        user: user.clone(),
        token: None,
    }
}

pub fn new_project(owner: UserId, idempotency: Option<Idempotency>) -> NewProjectRow {
    NewProjectRow {
        owner: actor(&owner),
        origin: super::ProjectOrigin::Template,
        name: "App".into(),
        template: "vanilla".into(),
        preview_name: hex::encode(random_bytes::<8>()),
        tree: Digest::of("template"),
        undecided: Undecided {
            template: true,
            name: true,
        },
        builder: None,
        idempotency,
    }
}

/// Returns a commit that admits a new run to a project, for its owner.
pub fn admission(project: &ProjectRow, caps: Caps, idempotency: Option<Idempotency>) -> Commit {
    let run = NewRun {
        name: "Run".into(),
        by: actor(&project.owner),
        budget: None,
        project: Some(project.id.clone()),
        input: RunInput::new("a NUL \0 and é".into(), RunSource::Model("m".into())),
        idempotency,
        caps,
        precondition: Precondition::None,
    };

    Commit {
        channel: (&RunId::generate()).into(),
        fence: Fence::New,
        events: Vec::new(),
        effects: vec![Effect::Admit(Box::new(run))],
    }
}

/// Returns the refusal in a result, and panics if there is none.
#[track_caller]
pub fn refusal<T: Debug>(result: Result<T, CommitError>) -> Refusal {
    match result {
        Err(CommitError::Refused(refusal)) => refusal,
        other => panic!("not refused: {other:?}"),
    }
}
