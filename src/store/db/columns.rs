//! How our types are stored in columns, so that queries can bind them and rows can derive
//! `FromRow`.
//!
//! The schema has only `TEXT`, `BIGINT` and `BYTEA` columns, which both databases share. The traits
//! are implemented here so that `protocol` knows nothing of sqlx.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use sqlx::any::AnyTypeInfo;
use sqlx::encode::IsNull;
use sqlx::error::BoxDynError;
use sqlx::{Any, Database, Decode, Encode, Type};

use crate::protocol::billing::EntryKind;
use crate::protocol::data::{AccessRules, ChangeKind, Collection, Renames};
use crate::protocol::ids::{
    AuditId, BuildId, CallId, ChangeId, ChannelId, DeliveryId, Digest, DocumentId, EntryId, Epoch,
    GroupId, InvitationId, KeyId, MailId, Micros, ProjectId, RunId, Seq, SessionId, ShareId,
    TokenId, UserId, WebhookId, WorkerId,
};
use crate::protocol::log::{Status, Summary, TimedStep, Usage};
use crate::protocol::models::ModelSettings;
use crate::protocol::operations::{AuditAction, Notification};
use crate::protocol::people::{CollaboratorAccess, GroupSource};
use crate::protocol::runs::{RunInput, RunKind};
use crate::protocol::sites::{AppKind, Audience, BuildPurpose};
use crate::protocol::team::{SignInMethod, TokenScope, Visibility};
use crate::protocol::text::{to_json, wire_name};
use crate::store::Payer;

type Value<'r> = <Any as Database>::ValueRef<'r>;
type Arguments = <Any as Database>::ArgumentBuffer;

/// Stores each listed type in a column that sqlx reads as `$stored`, through two conversions.
macro_rules! columns {
    ($stored:ty, $encode:expr, $decode:expr; $($name:ty),+ $(,)?) => {$(
        impl Type<Any> for $name {
            fn type_info() -> AnyTypeInfo {
                <$stored as Type<Any>>::type_info()
            }

            fn compatible(other: &AnyTypeInfo) -> bool {
                <$stored as Type<Any>>::compatible(other)
            }
        }

        impl Encode<'_, Any> for $name {
            fn encode_by_ref(&self, arguments: &mut Arguments) -> Result<IsNull, BoxDynError> {
                let encode: fn(&Self) -> $stored = $encode;
                <$stored as Encode<Any>>::encode(encode(self), arguments)
            }
        }

        impl<'r> Decode<'r, Any> for $name {
            fn decode(value: Value<'r>) -> Result<Self, BoxDynError> {
                let decode: fn($stored) -> serde_json::Result<Self> = $decode;
                Ok(decode(<$stored as Decode<Any>>::decode(value)?)?)
            }
        }
    )+};
}

// Ids and digests are stored as their text.
columns!(
    String, |id| id.as_str().to_owned(), |text| Ok(text.into());
    AuditId, BuildId, CallId, ChangeId, ChannelId, DeliveryId, DocumentId, EntryId, GroupId,
    InvitationId, KeyId, MailId, ProjectId, RunId, SessionId, ShareId, TokenId, UserId, WebhookId,
    WorkerId,
);
columns!(String, |digest| digest.as_str().to_owned(), |text| Ok(Self::from_stored(text)); Digest);

// Counters and money are stored as their number.
columns!(i64, |value| value.0, |number| Ok(Self(number)); Epoch, Micros, Seq);

// Plain enums and checked names are stored as they are spelled in JSON, without the quotes.
columns!(
    String, |value| wire_name(value), |text| serde_json::from_value(text.into());
    AppKind, Audience, AuditAction, BuildPurpose, ChangeKind, CollaboratorAccess, Collection,
    EntryKind, GroupSource, Payer, RunKind, SignInMethod, Status, TokenScope, Visibility,
);

// Structures are stored as JSON.
columns!(
    String, to_json, |text| serde_json::from_str(&text);
    AccessRules, ModelSettings, Notification, Renames, RunInput, Summary, TimedStep, Usage,
);

/// A boolean, stored as 0 or 1. Read it into a `bool` field with `#[sqlx(try_from = "Flag")]`.
pub struct Flag(pub bool);

columns!(i64, |flag| i64::from(flag.0), |number| Ok(Self(number != 0)); Flag);

impl From<Flag> for bool {
    fn from(flag: Flag) -> Self {
        flag.0
    }
}

/// A list or a map that is stored as JSON. Read it with `#[sqlx(try_from = "Json<…>")]`.
pub struct Json<T>(pub T);

impl<T> Type<Any> for Json<T> {
    fn type_info() -> AnyTypeInfo {
        <String as Type<Any>>::type_info()
    }
}

impl<'r, T: DeserializeOwned> Decode<'r, Any> for Json<T> {
    fn decode(value: Value<'r>) -> Result<Self, BoxDynError> {
        let text = <&str as Decode<Any>>::decode(value)?;
        Ok(Self(serde_json::from_str(text)?))
    }
}

impl<T> From<Json<Self>> for Vec<T> {
    fn from(json: Json<Self>) -> Self {
        json.0
    }
}

impl<K, V> From<Json<Self>> for BTreeMap<K, V> {
    fn from(json: Json<Self>) -> Self {
        json.0
    }
}
