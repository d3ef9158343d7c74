//! Users, and the secrets that let people in: passwords, sessions, API tokens, invitations and
//! share links. Only their hashes are stored.

pub mod addresses;
pub mod github;

use std::sync::Arc;

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use tokio::sync::Semaphore;

use crate::protocol::ids::{Digest, InvitationId, ShareId, TokenId, UserId, now_millis};
use crate::protocol::team::{ApiToken, Email, Invitation, Share, Subject, TokenScope};
use crate::store::{Actor, Store, StoreError, User};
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
    pub async fn add_token(
        &self,
        actor: &Actor,
        name: String,
        scope: TokenScope,
    ) -> Result<ApiToken, StoreError> {
        let secret = token::new_api_token();
        let hash = Digest::of(&secret);
        let token = ApiToken {
            id: TokenId::generate(),
            name,
            scope,
            created_at: now_millis(),
            made_with: None,
            token: Some(secret),
        };

        self.store.add_token(actor, &token, &hash).await?;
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

    /// Creates an invitation, or a password reset if `reset` is true. Returns it with its secret.
    pub async fn invite(
        &self,
        actor: &Actor,
        email: String,
        admin: bool,
        reset: bool,
    ) -> Result<(Invitation, String), StoreError> {
        let lifetime = if reset {
            limits::PASSWORD_RESET_TTL
        } else {
            limits::INVITATION_TTL
        };
        let expires_at = now_millis() + lifetime.as_millis() as i64;
        let secret = token::new_secret();
        let invitation = Invitation {
            id: InvitationId::generate(),
            email,
            admin,
            reset,
            expires_at,
            url: None,
        };

        self.store
            .add_invitation(actor, &invitation, &Digest::of(&secret))
            .await?;
        Ok((invitation, secret))
    }

    /// Accepts an invitation and sets the user's password. Returns `None` if the secret is not
    /// valid.
    pub async fn accept_invitation(
        &self,
        secret: &str,
        password: Password,
    ) -> Result<Option<User>, StoreError> {
        self.store
            .accept_invitation(&Digest::of(secret), &self.hash(password.0).await)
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
        email: &Email,
        password: Password,
    ) -> Result<bool, StoreError> {
        self.store
            .set_password(email.as_str(), &self.hash(password.0).await)
            .await
    }

    /// Checks a password. If it is right, starts a session and returns the user and the session's
    /// secret.
    pub async fn sign_in(
        &self,
        email: &Email,
        password: String,
    ) -> Result<Option<(User, String)>, StoreError> {
        let Some((user, stored)) = self.store.password_of(email.as_str()).await? else {
            // Do the same work as for a user who exists, so that the time taken does not reveal who
            // does.
            self.hash(password).await;
            return Ok(None);
        };

        let verified_hash = stored.clone();
        let verify = move || {
            PasswordHash::new(&stored).is_ok_and(|stored| {
                Argon2::default()
                    .verify_password(password.as_bytes(), &stored)
                    .is_ok()
            })
        };
        if !self.run_hashing(verify).await {
            return Ok(None);
        }

        let secret = self.start_session(&user.id).await?;

        // A password reset during the check would have ended the user's sessions before this one
        // existed, so make sure that the password is still the same.
        match self.store.password_of(email.as_str()).await? {
            Some((_, current_hash)) if current_hash == verified_hash => Ok(Some((user, secret))),
            _ => Ok(None),
        }
    }

    /// Starts a session for the user, and returns its secret.
    pub async fn start_session(&self, user: &UserId) -> Result<String, StoreError> {
        let secret = token::new_secret();
        let expires_at = now_millis() + limits::SESSION_TTL.as_millis() as i64;
        tracing::info!(security = "signed_in", %user);
        self.store
            .add_session(user, &Digest::of(&secret), expires_at)
            .await?;
        Ok(secret)
    }

    /// Returns the user whose session has this secret, if it is still valid.
    pub async fn session_user(&self, session: &str) -> Result<Option<User>, StoreError> {
        self.store.user_of_session(&Digest::of(session)).await
    }

    /// Ends the session that has this secret.
    pub async fn sign_out(&self, session: &str) -> Result<(), StoreError> {
        self.store.end_session(&Digest::of(session)).await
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
