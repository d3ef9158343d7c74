//! Ids, counters and digests, each a type of its own.

use std::fmt;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use utoipa::ToSchema;

use crate::limits;

/// Defines id types. Each id is its type's prefix, the time of its creation, and random bytes.
macro_rules! ids {
    ($($name:ident $prefix:literal),*) => {$(
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize, ToSchema)]
        pub struct $name(String);

        impl $name {
            /// Generates a new id. Ids sort by creation time, so lists can page by id alone.
            pub fn generate() -> Self {
                let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
                let random = hex::encode(random_bytes::<5>());
                Self(format!("{}_{:014x}{random}", $prefix, now.as_micros()))
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl From<String> for $name {
            fn from(id: String) -> Self {
                Self(id)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    )*};
}

ids!(UserId "usr", TokenId "tok", InvitationId "inv", KeyId "key", ShareId "shr");
ids!(SessionId "ses", GroupId "grp", AuditId "aud", MailId "mail");
ids!(ProjectId "prj", BuildId "bld", DocumentId "doc", ChangeId "chg");
ids!(RunId "run", WorkerId "wrk", SpoolId "spool");
ids!(CallId "call", EntryId "ent", QuoteId "quo");
ids!(WebhookId "hook", DeliveryId "msg");

impl AuditId {
    /// Returns an id that sorts before every id that is generated at this time or later, and after
    /// every earlier one. The time is in Unix milliseconds.
    pub fn first_at(millis: i64) -> Self {
        const LAST_MICROSECOND: i64 = (1 << 56) - 1;

        let micros = millis.saturating_mul(1000).clamp(0, LAST_MICROSECOND);
        Self(format!("aud_{micros:014x}"))
    }

    /// Returns when the id was generated, in Unix milliseconds.
    pub fn generated_at(&self) -> i64 {
        let digits = self.0.get("aud_".len()..).and_then(|rest| rest.get(..14));
        let micros = digits.and_then(|digits| i64::from_str_radix(digits, 16).ok());
        micros.unwrap_or_default() / 1000
    }
}

/// The id of an event log. A run's channel has the run's id.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ChannelId(String);

impl ChannelId {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Returns whether the id has the form of a run's id. The run need not exist.
    pub fn may_be_a_run(&self) -> bool {
        self.0.starts_with("run_")
    }
}

impl std::str::FromStr for ChannelId {
    type Err = String;

    fn from_str(id: &str) -> Result<Self, String> {
        let max = limits::CHANNEL_ID_CHARS;
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._:-".contains(&byte);
        if !(1..=max).contains(&id.len()) || !id.bytes().all(is_allowed) {
            return Err(format!(
                "an id has 1 to {max} letters, digits, `.`, `_`, `:` and `-`"
            ));
        }

        Ok(Self(id.to_owned()))
    }
}

impl From<&RunId> for ChannelId {
    fn from(run: &RunId) -> Self {
        Self(run.0.clone())
    }
}

impl From<String> for ChannelId {
    fn from(id: String) -> Self {
        Self(id)
    }
}

/// An event's sequence number in its channel. Numbers start at 1 and have no gaps. As a cursor, 0
/// is the position before the first event.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    ToSchema,
)]
pub struct Seq(pub i64);

/// A channel's fencing token. It rises whenever a run is claimed, handed back or ended, and a write
/// under an older epoch is refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Epoch(pub i64);

/// An amount of money, in millionths of a US dollar.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema,
)]
pub struct Micros(pub i64);

/// The SHA-256 of some bytes, in hex.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
pub struct Digest(String);

impl Digest {
    /// Hashes `bytes`.
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(hex::encode(Sha256::digest(bytes)))
    }

    /// Wraps a digest that was stored as text, without checking it.
    pub fn from_stored(hex: String) -> Self {
        Self(hex)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// Returns `N` bytes from the system's secure random number generator.
pub fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    bytes
}

/// Returns the current time in milliseconds since the Unix epoch.
pub fn now_millis() -> i64 {
    SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default()
        .as_millis() as i64
}
