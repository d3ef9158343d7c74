//! Users, and the three ways to prove being one: an API token, a password and a session. Only hashes are stored.

use std::sync::Arc;

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use tokio::sync::Semaphore;

use crate::protocol::{Digest, now_millis};
use crate::store::{Store, StoreError, User};
use crate::{limits, token};

/// Whoever can read the data folder acts as this administrator, until the first sign-in gives it a real address.
const LOCAL_USER: &str = "local@localhost";
/// Each hash takes 19 MiB and a core.
const HASHES_AT_ONCE: usize = 2;

#[derive(Clone)]
pub struct Accounts {
    store: Store,
    hashing: Arc<Semaphore>,
}

/// In lower case, with something on both sides of an `@`.
#[derive(Clone, Debug)]
pub struct Email(String);

/// Of a length that a new password may have.
pub struct Password(String);

impl std::str::FromStr for Email {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let email = text.trim().to_lowercase();
        let shaped = email
            .split_once('@')
            .is_some_and(|(name, host)| !name.is_empty() && !host.is_empty() && !host.contains('@'));
        let plain = email.len() <= 254 && !email.contains(|c: char| c.is_whitespace() || c.is_control());
        if shaped && plain { Ok(Self(email)) } else { Err("this is no email address; give one like name@example.com") }
    }
}

impl Password {
    pub fn new(text: String) -> Result<Self, String> {
        let (least, most) = (limits::PASSWORD_CHARS.start(), limits::PASSWORD_CHARS.end());
        let fits = limits::PASSWORD_CHARS.contains(&text.chars().count());
        fits.then_some(Self(text)).ok_or_else(|| format!("a password has {least} to {most} characters"))
    }
}

impl Accounts {
    pub fn new(store: Store) -> Self {
        Self { store, hashing: Arc::new(Semaphore::new(HASHES_AT_ONCE)) }
    }

    /// A new token for the user, who is made if there is none with this address.
    pub async fn issue_token(&self, email: &Email, admin: bool) -> Result<String, StoreError> {
        let token = token::new_api_token();
        self.store.add_user_token(&email.0, admin, &Digest::of(&token)).await?;
        Ok(token)
    }

    /// For whoever can read the data folder, so that the command line and the web app show the same projects.
    pub async fn issue_local_token(&self) -> Result<String, StoreError> {
        self.issue_token(&Email(self.store.first_administrator().await?.unwrap_or(LOCAL_USER.to_owned())), true).await
    }

    pub async fn authenticate(&self, token: &str) -> Result<Option<User>, StoreError> {
        self.store.user_of_token(&Digest::of(token)).await
    }

    /// Makes the first administrator, who inherits what was built from this machine's command line. False if there is one.
    pub async fn set_up(&self, email: &Email, password: Password) -> Result<bool, StoreError> {
        self.store.set_up(&email.0, &self.hash(password.0).await, LOCAL_USER).await
    }

    /// False if there is no such user.
    pub async fn set_password(&self, email: &Email, password: Password) -> Result<bool, StoreError> {
        self.store.set_password(&email.0, &self.hash(password.0).await).await
    }

    /// The user and a new session's secret, if the password is theirs.
    pub async fn sign_in(&self, email: &Email, password: String) -> Result<Option<(User, String)>, StoreError> {
        let Some((user, stored)) = self.store.password_of(&email.0).await? else {
            // The same work as for a user who exists, so that the time taken does not tell who does.
            self.hash(password).await;
            return Ok(None);
        };
        let verify = move || {
            PasswordHash::new(&stored)
                .is_ok_and(|stored| Argon2::default().verify_password(password.as_bytes(), &stored).is_ok())
        };
        if !self.off_runtime(verify).await {
            return Ok(None);
        }
        let secret = token::new_secret();
        self.store
            .add_session(&user.id, &Digest::of(&secret), now_millis() + limits::SESSION_LIFE.as_millis() as i64)
            .await?;
        Ok(Some((user, secret)))
    }

    pub async fn resume(&self, session: &str) -> Result<Option<User>, StoreError> {
        self.store.user_of_session(&Digest::of(session)).await
    }

    pub async fn sign_out(&self, session: &str) -> Result<(), StoreError> {
        self.store.end_session(&Digest::of(session)).await
    }

    async fn hash(&self, password: String) -> String {
        let hash = move || {
            Argon2::default().hash_password(password.as_bytes()).expect("the default parameters are valid").to_string()
        };
        self.off_runtime(hash).await
    }

    /// The permit goes with the work, so a caller who leaves does not free it early.
    async fn off_runtime<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> T {
        let permit = self.hashing.clone().acquire_owned().await;
        tokio::task::spawn_blocking(move || (work(), permit).0).await.expect("hashing does not panic")
    }
}
