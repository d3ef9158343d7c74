//! A checked email address.

/// In lower case, with something on both sides of an `@`.
#[derive(Clone, Debug)]
pub struct Email(String);

impl std::str::FromStr for Email {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let email = text.trim().to_lowercase();
        let shaped = email.split_once('@').is_some_and(|(name, host)| {
            !name.is_empty() && !host.is_empty() && !host.contains('@')
        });
        let plain =
            email.len() <= 254 && !email.contains(|c: char| c.is_whitespace() || c.is_control());
        if shaped && plain {
            Ok(Self(email))
        } else {
            Err("this is no email address; give one like name@example.com")
        }
    }
}

impl Email {
    /// Takes back one that was stored.
    pub fn stored(address: String) -> Self {
        Self(address)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl std::fmt::Display for Email {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}
