//! Users, and the secrets that let people in: passwords, sessions, API tokens, invitations and
//! share links. Only their hashes are stored.

pub mod addresses;
pub mod github;
mod guests;
pub mod oidc;

use std::sync::Arc;
use std::time::Duration;

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use tokio::sync::Semaphore;

use crate::protocol::ids::{Digest, ShareId, TokenId, UserId, now_millis};
use crate::protocol::team::{ApiToken, Email, NewToken, Share, SignInMethod, Subject, TokenScope};
use crate::store::{Actor, AuditActor, Client, NewSession, Store, StoreError, User};
use crate::{limits, token};

/// The administrator that the command line acts as on the server's own machine, until setup gives
/// that user a real address.
const LOCAL_USER_EMAIL: &str = "local@localhost";
/// How many passwords are hashed at a time. Each hash takes 19 MiB and a core.
const CONCURRENT_HASHES: usize = 2;

/// Creates and checks credentials.
#[derive(Clone)]
pub struct Accounts {
    store: Store,
    hashing: Arc<Semaphore>,
}

/// A new password whose length has been checked.
pub struct Password(String);

impl Password {
    pub fn new(text: String) -> Result<Self, String> {
        let min = limits::PASSWORD_CHARS.start();
        let max = limits::PASSWORD_CHARS.end();
        if !limits::PASSWORD_CHARS.contains(&text.chars().count()) {
            return Err(format!("a password has {min} to {max} characters"));
        }

        Ok(Self(text))
    }
}

impl Accounts {
    pub fn new(store: Store) -> Self {
        Self {
            store,
            hashing: Arc::new(Semaphore::new(CONCURRENT_HASHES)),
        }
    }

    /// Creates an API token for the user with this address, and creates the user if there is none.
    /// Returns `None` if the user is disabled.
    pub async fn issue_token(
        &self,
        email: &Email,
        admin: bool,
    ) -> Result<Option<String>, StoreError> {
        let token = token::new_api_token();
        let added = self
            .store
            .add_user_token(email.as_str(), admin, &Digest::of(&token))
            .await?;
        Ok(added.then_some(token))
    }

    /// Creates a token for whoever can read the data folder. It is the first administrator's, so
    /// that the command line and the web app show the same projects.
    pub async fn issue_local_token(&self) -> Result<Option<String>, StoreError> {
        let administrator = self.store.first_administrator().await?;
        let email = Email::from_stored(administrator.unwrap_or(LOCAL_USER_EMAIL.to_owned()));
        self.issue_token(&email, true).await
    }

    /// Creates a named API token for `actor`. The result holds the secret.
    pub async fn add_token(&self, actor: &Actor, new: NewToken) -> Result<ApiToken, StoreError> {
        let secret = token::new_api_token();
        let hash = Digest::of(&secret);
        let mut token = ApiToken {
            id: TokenId::generate(),
            name: new.name,
            scope: new.scope,
            expires_at: new.expires_at,
            created_at: now_millis(),
            made_with: None,
            token: Some(secret),
        };

        token.expires_at = self.store.add_token(actor, &token, &hash).await?;
        Ok(token)
    }

    /// Returns the user and the scope of an API token, if it is valid.
    pub async fn authenticate(
        &self,
        token: &str,
    ) -> Result<Option<(User, TokenScope)>, StoreError> {
        self.store.user_of_token(&Digest::of(token)).await
    }

    /// Creates the first administrator, who inherits what was built from this machine's command
    /// line. Returns `None` if there already is one.
    pub async fn set_up(
        &self,
        email: &Email,
        password: Password,
    ) -> Result<Option<User>, StoreError> {
        let hash = self.hash(password.0).await;
        if !self
            .store
            .set_up(email.as_str(), &hash, LOCAL_USER_EMAIL)
            .await?
        {
            return Ok(None);
        }

        let found = self.store.password_of(email.as_str()).await?;
        Ok(found.map(|(user, _hash)| user))
    }

    /// Accepts an invitation and sets the user's password. Returns `None` if the secret is not
    /// valid.
    pub async fn accept_invitation(
        &self,
        secret: &str,
        password: Password,
        name: Option<&str>,
    ) -> Result<Option<User>, StoreError> {
        self.store
            .accept_invitation(&Digest::of(secret), &self.hash(password.0).await, name)
            .await
    }

    /// Creates a share link, and returns it with its secret.
    pub async fn create_share(
        &self,
        actor: &Actor,
        subject: &Subject,
    ) -> Result<(Share, String), StoreError> {
        let secret = format!("{}{}", token::SHARE_PREFIX, token::new_secret());
        let share = Share {
            id: ShareId::generate(),
            created_at: now_millis(),
            url: None,
        };

        self.store
            .add_share(actor, subject, &share, &Digest::of(&secret))
            .await?;
        Ok((share, secret))
    }

    /// Returns what a share link opens, if its secret is valid.
    pub async fn open_share(&self, secret: &str) -> Result<Option<Subject>, StoreError> {
        self.store.subject_of_share(&Digest::of(secret)).await
    }

    /// Sets a user's password. Returns false if there is no such user.
    pub async fn set_password(
        &self,
        by: &AuditActor,
        email: &Email,
        password: Password,
    ) -> Result<bool, StoreError> {
        self.store
            .set_password(by, email.as_str(), &self.hash(password.0).await)
            .await
    }

    /// Returns whether a password is the one whose hash is `stored`. With no account to check it
    /// against it does the same work, so that the time taken does not reveal who has one.
    pub async fn is_password(&self, stored: Option<&str>, password: String) -> bool {
        let Some(stored) = stored.map(str::to_owned) else {
            self.hash(password).await;
            return false;
        };

        let verify = move || {
            PasswordHash::new(&stored).is_ok_and(|stored| {
                Argon2::default()
                    .verify_password(password.as_bytes(), &stored)
                    .is_ok()
            })
        };
        self.run_hashing(verify).await
    }

    /// Starts a member's session, and returns its secret. Returns `None` if they are disabled, or
    /// if `checked_password` is no longer the hash of their password.
    pub async fn start_session(
        &self,
        user: &UserId,
        method: SignInMethod,
        client: &Client,
        checked_password: Option<&str>,
    ) -> Result<Option<String>, StoreError> {
        let life = match method {
            SignInMethod::Sso => limits::PROVIDER_TRUST,
            _ => limits::SESSION_TTL,
        };
        let (secret, mut session) = new_session(method, client, life);
        session.checked_password = checked_password;

        let is_stored = self.store.add_session(user, &session).await?;
        Ok(is_stored.then_some(secret))
    }

    /// Returns the user whose session has this secret, if it is still valid.
    pub async fn session_user(&self, session: &str) -> Result<Option<User>, StoreError> {
        self.store.user_of_session(&Digest::of(session)).await
    }

    /// Ends the session that has this secret.
    pub async fn sign_out(&self, session: &str) -> Result<(), StoreError> {
        self.store.sign_out(&Digest::of(session)).await
    }

    async fn hash(&self, password: String) -> String {
        let hash = move || {
            Argon2::default()
                .hash_password(password.as_bytes())
                .expect("the default parameters are valid")
                .to_string()
        };
        self.run_hashing(hash).await
    }

    /// Runs password hashing on a blocking thread, a few at a time.
    async fn run_hashing<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> T {
        let permit = self.hashing.clone().acquire_owned().await;
        let task = tokio::task::spawn_blocking(move || {
            // The thread holds the permit, so a caller that is cancelled does not free it early.
            let _permit = permit;
            work()
        });

        task.await.expect("hashing does not panic")
    }
}

/// Returns the secret of a new session, and what is stored of it.
fn new_session(method: SignInMethod, client: &Client, life: Duration) -> (String, NewSession<'_>) {
    let secret = token::new_secret();
    let session = NewSession {
        hash: Digest::of(&secret),
        method,
        client,
        checked_password: None,
        expires_at: now_millis() + life.as_millis() as i64,
    };
    (secret, session)
}
