//! Members' accounts at the identity provider, and what the provider last said of them.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::json;
use sqlx::{AnyConnection, FromRow};

use super::{invitations, users};
use crate::limits;
use crate::protocol::ids::{UserId, now_millis};
use crate::protocol::operations::AuditAction;
use crate::protocol::people::GroupName;
use crate::protocol::team::Email;
use crate::store::db::columns::Flag;
use crate::store::db::millis;
use crate::store::people::groups;
use crate::store::{AuditActor, Store, StoreError};

/// What the provider has just said of one person.
pub struct ProviderProfile {
    pub issuer: String,
    pub subject: String,
    /// An address that the provider has verified, in a domain that is allowed.
    pub email: Email,
    pub name: Option<String>,
    pub groups: BTreeSet<GroupName>,
    /// Whether they are in the administrators' group.
    pub is_admin: bool,
    pub sealed_refresh_token: Option<String>,
    /// When to ask the provider again.
    pub refresh_at: i64,
}

/// How a sign-in at the provider ended.
pub enum ProviderSignIn {
    /// `has_lost_rights` says whether the member has left a group.
    Admitted {
        user: UserId,
        has_lost_rights: bool,
    },
    Disabled,
    /// The address is a member's who is linked to another account at the same provider.
    AddressTaken,
}

/// A member's refresh token.
#[derive(FromRow)]
pub struct RefreshToken {
    #[sqlx(rename = "user_id")]
    pub user: UserId,
    pub issuer: String,
    pub subject: String,
    pub sealed_refresh_token: String,
    /// When it is next due. If that has changed by the end of a refresh, the member has signed in
    /// meanwhile, and the refresh's answer is out of date.
    refresh_at: i64,
}

impl RefreshToken {
    /// Returns what the refresh token of this account at the provider is sealed for.
    pub fn binding(issuer: &str, subject: &str) -> String {
        format!("oidc {issuer} {subject}")
    }
}

impl Store {
    /// Finds, links or creates the member for an account at the provider, and updates their groups.
    ///
    /// The address counts only the first time. From then on the account's subject does, since
    /// addresses change hands.
    pub async fn sign_in_with_provider(
        &self,
        profile: &ProviderProfile,
    ) -> Result<ProviderSignIn, StoreError> {
        let mut transaction = self.begin_exclusive().await?;

        let linked: Option<UserId> =
            sqlx::query_scalar("SELECT user_id FROM identities WHERE issuer = $1 AND subject = $2")
                .bind(&profile.issuer)
                .bind(&profile.subject)
                .fetch_optional(&mut *transaction)
                .await?;
        let user = match linked {
            Some(user) => Some(user),
            None => link_by_address(&mut transaction, profile).await?,
        };
        let Some(user) = user else {
            return Ok(ProviderSignIn::AddressTaken);
        };

        let Flag(is_disabled) = sqlx::query_scalar("SELECT disabled FROM users WHERE id = $1")
            .bind(&user)
            .fetch_one(&mut *transaction)
            .await?;
        if is_disabled {
            return Ok(ProviderSignIn::Disabled);
        }

        let has_lost_rights = follow_profile(&mut transaction, &user, profile).await?;
        transaction.commit().await?;
        Ok(ProviderSignIn::Admitted {
            user,
            has_lost_rights,
        })
    }

    /// Lists every stored refresh token.
    pub async fn refresh_tokens(&self) -> Result<Vec<RefreshToken>, StoreError> {
        let query =
            sqlx::query_as("SELECT * FROM identities WHERE sealed_refresh_token IS NOT NULL");
        Ok(query.fetch_all(&self.readers).await?)
    }

    /// Claims refresh tokens that are due, of members who still have a session or an API token. A
    /// token may work only once, so no other node gets it until `lease` has passed.
    pub async fn claim_refresh_tokens(
        &self,
        issuer: &str,
        lease: Duration,
    ) -> Result<Vec<RefreshToken>, StoreError> {
        let now = now_millis();
        let due = sqlx::query_scalar(
            "SELECT user_id FROM identities
             WHERE issuer = $1 AND sealed_refresh_token IS NOT NULL AND refresh_at <= $2
               AND (EXISTS (SELECT 1 FROM sessions
                            WHERE user_id = identities.user_id AND expires_at > $2)
                    OR EXISTS (SELECT 1 FROM api_tokens WHERE user_id = identities.user_id))
             ORDER BY refresh_at LIMIT $3",
        )
        .bind(issuer)
        .bind(now)
        .bind(limits::CONCURRENT_REFRESHES);
        let due: Vec<UserId> = self.with_timeout(due.fetch_all(&self.readers)).await?;

        let mut claimed = Vec::new();
        for user in due {
            let claim = sqlx::query_as(
                "UPDATE identities SET refresh_at = $3
                 WHERE user_id = $1 AND refresh_at <= $2 AND sealed_refresh_token IS NOT NULL
                 RETURNING *",
            )
            .bind(user)
            .bind(now)
            .bind(now + millis(lease));
            claimed.extend::<Vec<_>>(self.with_timeout(claim.fetch_all(&self.writer)).await?);
        }
        Ok(claimed)
    }

    /// Stores the token that the provider gave in place of a claimed one.
    pub async fn replace_refresh_token(
        &self,
        claimed: &RefreshToken,
        sealed: &str,
    ) -> Result<(), StoreError> {
        let query = sqlx::query(
            "UPDATE identities SET sealed_refresh_token = $3
             WHERE user_id = $1 AND refresh_at = $2",
        )
        .bind(&claimed.user)
        .bind(claimed.refresh_at)
        .bind(sealed);

        self.with_timeout(query.execute(&self.writer)).await?;
        Ok(())
    }

    /// Stores what a refresh has found, and returns whether the member has lost any right. With no
    /// `profile`, the provider no longer vouches for them.
    pub async fn finish_refresh(
        &self,
        claimed: &RefreshToken,
        profile: Option<&ProviderProfile>,
    ) -> Result<bool, StoreError> {
        let finish = async {
            let mut transaction = self.begin_exclusive().await?;
            let unchanged = sqlx::query(
                "SELECT user_id FROM identities WHERE user_id = $1 AND refresh_at = $2",
            )
            .bind(&claimed.user)
            .bind(claimed.refresh_at)
            .fetch_optional(&mut *transaction)
            .await?;
            if unchanged.is_none() {
                return Ok(false);
            }

            let has_lost_rights = match profile {
                Some(profile) => follow_profile(&mut transaction, &claimed.user, profile).await?,
                None => {
                    end_sessions(&mut transaction, &claimed.user).await?;
                    withdraw_rights(&mut transaction, &AuditActor::Provider, &claimed.user).await?;
                    true
                }
            };

            transaction.commit().await?;
            Ok(has_lost_rights)
        };
        self.with_timeout(finish).await
    }
}

/// Links the provider's account to the member who has its address, and creates that member if there
/// is none. Returns `None` if they are linked to another account there.
async fn link_by_address(
    db: &mut AnyConnection,
    profile: &ProviderProfile,
) -> sqlx::Result<Option<UserId>> {
    let email = profile.email.as_str();
    let is_invited_admin = invitations::take_invitation(db, email).await?;
    let by = AuditActor::Provider;
    users::insert_user(db, &by, email, is_invited_admin == Some(true)).await?;

    // A link to an earlier provider is replaced, so that a company can change providers.
    let mut linked: Vec<UserId> = sqlx::query_scalar(
        "INSERT INTO identities (user_id, issuer, subject, refresh_at)
         SELECT id, $2, $3, 0 FROM users WHERE email = $1
         ON CONFLICT (user_id)
         DO UPDATE SET issuer = $2, subject = $3, sealed_refresh_token = NULL
         WHERE identities.issuer <> $2
         RETURNING user_id",
    )
    .bind(email)
    .bind(&profile.issuer)
    .bind(&profile.subject)
    .fetch_all(&mut *db)
    .await?;
    let Some(user) = linked.pop() else {
        return Ok(None);
    };

    let details = json!({"issuer": profile.issuer, "subject": profile.subject});
    let entry = by.did(AuditAction::MemberLinked, email).with(details);
    entry.write(db).await?;
    Ok(Some(user))
}

/// Makes a member's address, name, groups and role what the provider says, and renews its word.
/// Returns whether they have left a group.
async fn follow_profile(
    db: &mut AnyConnection,
    user: &UserId,
    profile: &ProviderProfile,
) -> sqlx::Result<bool> {
    let by = AuditActor::Provider;
    let now = now_millis();
    let trusted_until = now + millis(limits::PROVIDER_TRUST);

    sqlx::query(
        "UPDATE identities
         SET sealed_refresh_token = COALESCE($2, sealed_refresh_token), refresh_at = $3
         WHERE user_id = $1",
    )
    .bind(user)
    .bind(&profile.sealed_refresh_token)
    .bind(profile.refresh_at)
    .execute(&mut *db)
    .await?;

    sqlx::query(
        "UPDATE sessions SET expires_at = $3
         WHERE user_id = $1 AND method = 'sso' AND expires_at > $2 AND created_at + $4 >= $3",
    )
    .bind(user)
    .bind(now)
    .bind(trusted_until)
    .bind(millis(limits::SESSION_TTL))
    .execute(&mut *db)
    .await?;

    sqlx::query("UPDATE users SET name = COALESCE($2, name) WHERE id = $1")
        .bind(user)
        .bind(&profile.name)
        .execute(&mut *db)
        .await?;
    change_address(db, user, profile.email.as_str()).await?;

    let admin_until = if profile.is_admin { trusted_until } else { 0 };
    set_provider_admin(db, &by, user, admin_until).await?;
    groups::follow_provider(db, &by, user, &profile.groups, trusted_until).await
}

/// Gives a member a new address, unless another member has it. Their roles in apps go with them.
async fn change_address(db: &mut AnyConnection, user: &UserId, email: &str) -> sqlx::Result<()> {
    let old: Option<String> = sqlx::query_scalar(
        "SELECT email FROM users
         WHERE id = $1 AND NOT EXISTS (SELECT 1 FROM users WHERE email = $2)",
    )
    .bind(user)
    .bind(email)
    .fetch_optional(&mut *db)
    .await?;
    let Some(old) = old else {
        return Ok(());
    };

    let entry = AuditActor::Provider.did(AuditAction::MemberChanged, &old);
    entry.with(json!({"email": email})).write(&mut *db).await?;
    users::move_address(db, &old, email).await
}

/// Sets until when the provider makes a member an administrator. With 0, it does not.
async fn set_provider_admin(
    db: &mut AnyConnection,
    by: &AuditActor,
    user: &UserId,
    until: i64,
) -> sqlx::Result<()> {
    let (before, Flag(is_local_admin)): (i64, Flag) =
        sqlx::query_as("SELECT provider_admin_until, admin FROM users WHERE id = $1")
            .bind(user)
            .fetch_one(&mut *db)
            .await?;
    sqlx::query("UPDATE users SET provider_admin_until = $2 WHERE id = $1")
        .bind(user)
        .bind(until)
        .execute(&mut *db)
        .await?;

    let is_admin = until > 0;
    if is_admin == (before > 0) {
        return Ok(());
    }

    // A lapse says nothing against them, and whoever they have invited should still be able to
    // join.
    let has_lapsed = matches!(by, AuditActor::Server);
    if !is_admin && !is_local_admin && !has_lapsed {
        invitations::delete_invitations_by(db, user).await?;
    }

    let entry = by.did(AuditAction::MemberChanged, user);
    entry
        .with(json!({"adminByProvider": is_admin}))
        .write(db)
        .await
}

/// Ends all of a member's sessions, however they began, and forgets the refresh token.
async fn end_sessions(db: &mut AnyConnection, user: &UserId) -> sqlx::Result<()> {
    sqlx::query("UPDATE identities SET sealed_refresh_token = NULL WHERE user_id = $1")
        .bind(user)
        .execute(&mut *db)
        .await?;
    let ended = sqlx::query("DELETE FROM sessions WHERE user_id = $1")
        .bind(user)
        .execute(&mut *db)
        .await?
        .rows_affected();
    if ended == 0 {
        return Ok(());
    }

    let entry = AuditActor::Provider.did(AuditAction::SessionEnded, user);
    entry.with(json!({"sessions": ended})).write(db).await
}

/// Takes away the groups and the role that a member has from the provider.
pub async fn withdraw_rights(
    db: &mut AnyConnection,
    by: &AuditActor,
    user: &UserId,
) -> sqlx::Result<()> {
    set_provider_admin(db, by, user, 0).await?;
    groups::follow_provider(db, by, user, &BTreeSet::new(), 0).await?;
    Ok(())
}
