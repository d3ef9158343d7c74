//! A checked email address.

/// An email address in lower case, with something on both sides of its `@`.
#[derive(Clone, Debug)]
pub struct Email(String);

impl std::str::FromStr for Email {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let email = text.trim().to_lowercase();
        let has_both_parts = email.split_once('@').is_some_and(|(name, host)| {
            !name.is_empty() && !host.is_empty() && !host.contains('@')
        });
        let is_printable =
            email.len() <= 254 && !email.contains(|c: char| c.is_whitespace() || c.is_control());
        if has_both_parts && is_printable {
            Ok(Self(email))
        } else {
            Err("this is no email address; give one like name@example.com")
        }
    }
}

impl Email {
    /// Wraps an address that was checked before it was stored.
    pub fn from_stored(address: String) -> Self {
        Self(address)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Returns what follows the `@`.
    pub fn domain(&self) -> &str {
        self.0.split_once('@').map_or("", |(_, domain)| domain)
    }
}

impl std::fmt::Display for Email {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}
