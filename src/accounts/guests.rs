//! Guests' passwords and sessions. A guest's session opens one project's app, and nothing else.

use super::{Accounts, Password, new_session};
use crate::limits;
use crate::protocol::ids::{Digest, ProjectId, UserId};
use crate::protocol::team::{Email, SignInMethod};
use crate::store::{Client, Guest, StoreError};

impl Accounts {
    /// Creates a guest whose address nobody has verified. Returns `None` if the address is taken.
    pub async fn register_guest(
        &self,
        project: &ProjectId,
        email: &Email,
        name: Option<String>,
        password: Password,
    ) -> Result<Option<Guest>, StoreError> {
        let guest = Guest {
            id: UserId::generate(),
            project: project.clone(),
            email: email.to_string(),
            name,
            verified: false,
        };

        let hash = self.hash(password.0).await;
        let is_new = self.store.register_guest(&guest, &hash).await?;
        Ok(is_new.then_some(guest))
    }

    /// Uses up a guest's link and sets their password. Returns `None` if the secret is not valid.
    pub async fn accept_guest_link(
        &self,
        secret: &str,
        password: Password,
        name: Option<&str>,
    ) -> Result<Option<Guest>, StoreError> {
        let hash = self.hash(password.0).await;
        self.store
            .accept_guest_link(&Digest::of(secret), &hash, name)
            .await
    }

    /// Starts a guest's session, and returns its secret. Returns `None` if the guest is gone, or if
    /// `checked_password` is no longer the hash of their password.
    pub async fn start_guest_session(
        &self,
        guest: &Guest,
        client: &Client,
        checked_password: Option<&str>,
    ) -> Result<Option<String>, StoreError> {
        // A guest signs out with their pass, so the session must not outlive that.
        let (secret, mut session) = new_session(SignInMethod::Password, client, limits::PASS_TTL);
        session.checked_password = checked_password;

        let is_stored = self.store.add_guest_session(guest, &session).await?;
        Ok(is_stored.then_some(secret))
    }
}
