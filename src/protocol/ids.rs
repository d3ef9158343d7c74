//! Ids, counters and digests, each a type of its own.

use std::fmt;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use utoipa::ToSchema;

macro_rules! ids {
    ($($name:ident $prefix:literal),*) => {$(
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
        pub struct $name(String);

        impl $name {
            /// Ids sort by the time they were made, so lists page by id alone.
            pub fn generate() -> Self {
                let micros = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros();
                Self(format!("{}_{micros:014x}{}", $prefix, hex::encode(random_bytes::<5>())))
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

ids!(UserId "usr", TokenId "tok", ProjectId "prj", RunId "run", BuildId "bld", CallId "call", WorkerId "wrk");
ids!(InvitationId "inv", KeyId "key", ShareId "shr", SpoolId "spool");
ids!(EntryId "ent", QuoteId "quo", DocumentId "doc", WebhookId "hook", DeliveryId "msg");

/// Names an event log. A run's channel has the run's id.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ChannelId(String);

impl ChannelId {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn may_be_a_run(&self) -> bool {
        self.0.starts_with("run_")
    }
}

impl std::str::FromStr for ChannelId {
    type Err = String;

    fn from_str(id: &str) -> Result<Self, String> {
        let max = crate::limits::CHANNEL_ID_CHARS;
        let plain = (1..=max).contains(&id.len())
            && id
                .bytes()
                .all(|c| c.is_ascii_alphanumeric() || b"._:-".contains(&c));
        plain
            .then(|| Self(id.to_owned()))
            .ok_or_else(|| format!("an id has 1 to {max} letters, digits, `.`, `_`, `:` and `-`"))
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

/// An event's place in its channel, from 1 and without gaps. 0 is the place before the first.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema,
)]
pub struct Seq(pub i64);

/// Rises with every claim, hand-back and end of a run; a write under an older one is refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Epoch(pub i64);

/// Millionths of a US dollar.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema,
)]
pub struct Micros(pub i64);

/// The SHA-256 of some bytes, in hex.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
pub struct Digest(String);

impl Digest {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(hex::encode(Sha256::digest(bytes)))
    }

    /// Takes back a digest that was stored as text.
    pub fn stored(hex: String) -> Self {
        Self(hex)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

pub fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    bytes
}

pub fn now_millis() -> i64 {
    SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default()
        .as_millis() as i64
}
