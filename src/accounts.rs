//! Users and their API tokens. Only a token's hash is stored.

use crate::protocol::Digest;
use crate::store::{Store, StoreError, User};
use crate::token;

/// Whoever can read the data folder acts as this administrator.
pub const LOCAL_USER: &str = "local@localhost";

#[derive(Clone)]
pub struct Accounts(pub Store);

/// In lower case, with something on both sides of an `@`.
#[derive(Clone, Debug)]
pub struct Email(String);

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

impl Email {
    pub fn local() -> Self {
        Self(LOCAL_USER.to_owned())
    }
}

impl Accounts {
    /// A new token for the user, who is made if there is none with this address.
    pub async fn issue_token(&self, email: &Email, admin: bool) -> Result<String, StoreError> {
        let token = token::new_api_token();
        self.0.add_user_token(&email.0, admin, &Digest::of(&token)).await?;
        Ok(token)
    }

    pub async fn authenticate(&self, token: &str) -> Result<Option<User>, StoreError> {
        self.0.user_of_token(&Digest::of(token)).await
    }
}
