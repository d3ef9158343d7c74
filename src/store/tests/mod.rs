//! Each store test runs on SQLite, by each of its two writing connections, and on PostgreSQL. This file is their fixture.

mod commits;
mod packs;
#[path = "../../../tests/it/support/services/postgres.rs"]
mod postgres;
mod rows;
mod runs;
mod team;

use std::time::Duration;

use super::*;
use crate::protocol::data::*;
use crate::protocol::ids::*;
use crate::protocol::log::*;
use crate::protocol::models::*;
use crate::protocol::projects::*;
use crate::protocol::runs::*;
use crate::protocol::sites::*;
use crate::protocol::team::*;

macro_rules! on_all {
    ($($name:ident),* $(,)?) => {$(
        mod $name {
            #[tokio::test(flavor = "multi_thread")]
            async fn sqlite() {
                super::$name(&super::Fixture::sqlite().await).await;
            }

            #[tokio::test(flavor = "multi_thread")]
            async fn sqlite_through_the_pool() {
                let mut db = super::Fixture::sqlite().await;
                db.store.direct = None;
                super::$name(&db).await;
            }

            #[tokio::test(flavor = "multi_thread")]
            async fn postgres() {
                super::$name(&super::Fixture::postgres().await).await;
            }
        }
    )*};
}
use on_all;

pub struct Fixture {
    pub store: Store,
    folder: tempfile::TempDir,
    postgres: Option<postgres::Postgres>,
}

impl Fixture {
    pub async fn sqlite() -> Self {
        let folder = tempfile::Builder::new().prefix("a b?%é").tempdir().unwrap();
        Self {
            store: Store::sqlite(&folder.path().join("db")).await.unwrap(),
            folder,
            postgres: None,
        }
    }

    async fn postgres() -> Self {
        let server = postgres::Postgres::start();
        Self {
            store: Store::postgres(&server.url).await.unwrap(),
            folder: tempfile::tempdir().unwrap(),
            postgres: Some(server),
        }
    }

    /// The same database, as another process has it.
    pub async fn reopen(&self) -> Result<Store, StoreError> {
        match &self.postgres {
            Some(server) => Store::postgres(&server.url).await,
            None => Store::sqlite(&self.folder.path().join("db")).await,
        }
    }

    async fn user(&self, email: &str) -> UserId {
        let token = Digest::of(random_bytes::<8>());
        self.store
            .add_user_token(email, false, &token)
            .await
            .unwrap();
        self.store
            .user_of_token(&token)
            .await
            .unwrap()
            .unwrap()
            .0
            .id
    }

    async fn project(&self, email: &str) -> ProjectRow {
        self.store
            .add_project(&new_project(self.user(email).await, None))
            .await
            .unwrap()
    }

    pub async fn queued(&self) -> RunId {
        let admission = admission(&self.project("a@example.com").await, Caps::default(), None);
        let id = RunId::from(admission.channel.as_str().to_owned());
        self.one(admission).await.unwrap();
        id
    }

    /// A run that a worker has, at epoch 1.
    pub async fn running(&self) -> RunId {
        let run = self.queued().await;
        self.effects(&run, 0, vec![claim(60_000)]).await.unwrap();
        run
    }

    async fn one(&self, commit: Commit) -> Result<Committed, CommitError> {
        self.store.apply(&[commit]).await.pop().unwrap()
    }

    async fn effects(
        &self,
        run: &RunId,
        epoch: i64,
        effects: Vec<Effect>,
    ) -> Result<Committed, CommitError> {
        self.one(Commit {
            channel: run.into(),
            fence: Fence::At(Epoch(epoch)),
            events: Vec::new(),
            effects,
        })
        .await
    }

    /// The whole log, having checked that it has no gap.
    pub async fn log(&self, run: &RunId) -> Vec<Body> {
        let events = self
            .store
            .events(&run.into(), Seq(0), 100_000)
            .await
            .unwrap();
        assert!(
            events
                .iter()
                .map(|event| event.seq.0)
                .eq(1..=events.len() as i64)
        );
        assert_eq!(
            self.store
                .channel(&run.into())
                .await
                .unwrap()
                .map_or(0, |channel| channel.head.0),
            events.len() as i64
        );

        events
            .iter()
            .map(|event| event.typed().unwrap().body)
            .collect()
    }

    async fn project_of(&self, run: &RunId) -> ProjectRow {
        self.store
            .project(&self.store.run(run).await.unwrap().unwrap().project.unwrap())
            .await
            .unwrap()
            .unwrap()
    }
}

pub fn say(run: &RunId, epoch: i64, text: &str) -> Commit {
    Commit {
        channel: run.into(),
        fence: Fence::At(Epoch(epoch)),
        events: vec![Body::Text { text: text.into() }.into()],
        effects: Vec::new(),
    }
}

pub fn end(run: &RunId, status: Status) -> Commit {
    Commit {
        channel: run.into(),
        fence: Fence::Open,
        events: Vec::new(),
        effects: vec![Effect::End(StatusChange::to(status))],
    }
}

fn claim(millis: u64) -> Effect {
    Effect::Claim {
        worker: WorkerId::generate(),
        lease: Duration::from_millis(millis),
    }
}

fn key(key: &str, request: &str) -> Option<Idempotency> {
    Some(Idempotency {
        key: key.into(),
        request: Digest::of(request),
    })
}

fn new_project(owner: UserId, idempotency: Option<Idempotency>) -> NewProjectRow {
    let preview_name = hex::encode(random_bytes::<8>());
    NewProjectRow {
        owner,
        name: "App".into(),
        template: "vanilla".into(),
        preview_name,
        tree: Digest::of("template"),
        open: Open {
            template: true,
            name: true,
        },
        builder: None,
        idempotency,
    }
}

fn admission(project: &ProjectRow, caps: Caps, idempotency: Option<Idempotency>) -> Commit {
    let input = RunInput::new("a NUL \0 and é".into(), Source::Model("m".into()));
    let run = NewRun {
        name: "Run".into(),
        by: Actor {
            user: project.owner.clone(),
            token: None,
        },
        budget: None,
        project: Some(project.id.clone()),
        input,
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

fn refusal<T: std::fmt::Debug>(result: Result<T, CommitError>) -> Refusal {
    match result {
        Err(CommitError::Refused(refusal)) => refusal,
        other => panic!("not refused: {other:?}"),
    }
}
