//! Users, and the secrets that let people in: passwords, sessions, API tokens, invitations and share links.
//! Only hashes are stored.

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

/// Whoever can read the data folder acts as this administrator, until the first sign-in gives it a real address.
const LOCAL_USER: &str = "local@localhost";
/// Each hash takes 19 MiB and a core.
const HASHES_AT_ONCE: usize = 2;

#[derive(Clone)]
pub struct Accounts {
    store: Store,
    hashing: Arc<Semaphore>,
}

/// Of a length that a new password may have.
pub struct Password(String);

impl Password {
    pub fn new(text: String) -> Result<Self, String> {
        let least = limits::PASSWORD_CHARS.start();
        let most = limits::PASSWORD_CHARS.end();
        let fits = limits::PASSWORD_CHARS.contains(&text.chars().count());
        fits.then_some(Self(text))
            .ok_or_else(|| format!("a password has {least} to {most} characters"))
    }
}

impl Accounts {
    pub fn new(store: Store) -> Self {
        Self {
            store,
            hashing: Arc::new(Semaphore::new(HASHES_AT_ONCE)),
        }
    }

    /// A new token for the user, who is made if there is none with this address. None for a disabled user.
    pub async fn issue_token(
        &self,
        email: &Email,
        admin: bool,
    ) -> Result<Option<String>, StoreError> {
        let token = token::new_api_token();
        Ok(self
            .store
            .add_user_token(email.as_str(), admin, &Digest::of(&token))
            .await?
            .then_some(token))
    }

    /// For whoever can read the data folder, so that the command line and the web app show the same projects.
    pub async fn issue_local_token(&self) -> Result<Option<String>, StoreError> {
        self.issue_token(
            &Email::stored(
                self.store
                    .first_administrator()
                    .await?
                    .unwrap_or(LOCAL_USER.to_owned()),
            ),
            true,
        )
        .await
    }

    pub async fn add_token(
        &self,
        by: &Actor,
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

        self.store
            .add_token(by, &token, &hash)
            .await
            .map(|()| token)
    }

    pub async fn authenticate(
        &self,
        token: &str,
    ) -> Result<Option<(User, TokenScope)>, StoreError> {
        self.store.user_of_token(&Digest::of(token)).await
    }

    /// Makes the first administrator, who inherits what was built from this machine's command line. None if there is one.
    pub async fn set_up(
        &self,
        email: &Email,
        password: Password,
    ) -> Result<Option<User>, StoreError> {
        if !self
            .store
            .set_up(email.as_str(), &self.hash(password.0).await, LOCAL_USER)
            .await?
        {
            return Ok(None);
        }
        Ok(self
            .store
            .password_of(email.as_str())
            .await?
            .map(|(user, _)| user))
    }

    /// The invitation and its secret.
    pub async fn invite(
        &self,
        by: &Actor,
        email: String,
        admin: bool,
        reset: bool,
    ) -> Result<(Invitation, String), StoreError> {
        let life = if reset {
            limits::RESET_LIFE
        } else {
            limits::INVITATION_LIFE
        };
        let expires_at = now_millis() + life.as_millis() as i64;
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
            .add_invitation(by, &invitation, &Digest::of(&secret))
            .await
            .map(|()| (invitation, secret))
    }

    pub async fn join(&self, secret: &str, password: Password) -> Result<Option<User>, StoreError> {
        self.store
            .join(&Digest::of(secret), &self.hash(password.0).await)
            .await
    }

    /// The link and its secret.
    pub async fn share(
        &self,
        by: &Actor,
        subject: &Subject,
    ) -> Result<(Share, String), StoreError> {
        let secret = format!("{}{}", token::SHARE_PREFIX, token::new_secret());
        let share = Share {
            id: ShareId::generate(),
            created_at: now_millis(),
            url: None,
        };

        self.store
            .add_share(by, subject, &share, &Digest::of(&secret))
            .await
            .map(|()| (share, secret))
    }

    pub async fn open_share(&self, secret: &str) -> Result<Option<Subject>, StoreError> {
        self.store.subject_of_share(&Digest::of(secret)).await
    }

    /// False if there is no such user.
    pub async fn set_password(
        &self,
        email: &Email,
        password: Password,
    ) -> Result<bool, StoreError> {
        self.store
            .set_password(email.as_str(), &self.hash(password.0).await)
            .await
    }

    /// The user and a new session's secret, if the password is theirs.
    pub async fn sign_in(
        &self,
        email: &Email,
        password: String,
    ) -> Result<Option<(User, String)>, StoreError> {
        let Some((user, stored)) = self.store.password_of(email.as_str()).await? else {
            // The same work as for a user who exists, so that the time taken does not tell who does.
            self.hash(password).await;
            return Ok(None);
        };

        let checked = stored.clone();
        let verify = move || {
            PasswordHash::new(&stored).is_ok_and(|stored| {
                Argon2::default()
                    .verify_password(password.as_bytes(), &stored)
                    .is_ok()
            })
        };
        if !self.off_runtime(verify).await {
            return Ok(None);
        }

        let secret = self.start_session(&user.id).await?;
        // A reset during the check ended the user's sessions before this one was among them.
        let unchanged = self
            .store
            .password_of(email.as_str())
            .await?
            .is_some_and(|(_, now)| now == checked);
        Ok(unchanged.then_some((user, secret)))
    }

    /// Gives its secret.
    pub async fn start_session(&self, user: &UserId) -> Result<String, StoreError> {
        let secret = token::new_secret();
        let expires_at = now_millis() + limits::SESSION_LIFE.as_millis() as i64;
        tracing::info!(security = "signed_in", %user);
        self.store
            .add_session(user, &Digest::of(&secret), expires_at)
            .await
            .map(|()| secret)
    }

    pub async fn resume(&self, session: &str) -> Result<Option<User>, StoreError> {
        self.store.user_of_session(&Digest::of(session)).await
    }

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
        self.off_runtime(hash).await
    }

    /// The permit goes with the work, so a caller who leaves does not free it early.
    async fn off_runtime<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> T {
        let permit = self.hashing.clone().acquire_owned().await;
        tokio::task::spawn_blocking(move || (work(), permit).0)
            .await
            .expect("hashing does not panic")
    }
}
