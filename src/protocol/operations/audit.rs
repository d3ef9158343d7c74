//! The audit trail: who did what, and to what.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use crate::protocol::ids::{AuditId, TokenId};

/// One entry of the audit trail.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AuditEntry {
    pub id: AuditId,
    pub at: i64,
    /// An email address, or `operator` for a command on the server's machine, `provider` for the
    /// identity provider, or `server` for what expired. Null for someone who is not signed in.
    pub actor: Option<String>,
    /// The API token that the actor used, if any.
    pub token_id: Option<TokenId>,
    pub action: AuditAction,
    /// What was acted on: an email address, `group:NAME`, or the id of a project, a run or a model.
    pub subject: String,
    /// The name that the subject had then, if it is a project.
    pub subject_name: Option<String>,
    #[schema(value_type = std::collections::HashMap<String, Value>)]
    pub details: Value,
}

/// Which entries to list. Every filter that is given must match.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct AuditFilter {
    /// Text that the actor contains.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actor: Option<String>,
    /// An action, or the part of one before its dot, such as `site`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action: Option<String>,
    /// Text that the subject, its name or the details contain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// The earliest time, in Unix milliseconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<i64>,
    /// The time before which the entries end, in Unix milliseconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<i64>,
}

/// What an entry records. These names are stored, so none may be changed or removed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub enum AuditAction {
    #[serde(rename = "session.started")]
    SessionStarted,
    #[serde(rename = "session.refused")]
    SessionRefused,
    #[serde(rename = "session.ended")]
    SessionEnded,

    #[serde(rename = "member.created")]
    MemberCreated,
    #[serde(rename = "member.set_up")]
    MemberSetUp,
    #[serde(rename = "member.changed")]
    MemberChanged,
    #[serde(rename = "member.linked")]
    MemberLinked,
    #[serde(rename = "member.password_changed")]
    MemberPasswordChanged,
    #[serde(rename = "member.password_reset")]
    MemberPasswordReset,
    #[serde(rename = "member.reset_requested")]
    MemberResetRequested,
    #[serde(rename = "member.transferred")]
    MemberTransferred,

    #[serde(rename = "invitation.created")]
    InvitationCreated,
    #[serde(rename = "invitation.revoked")]
    InvitationRevoked,

    #[serde(rename = "token.created")]
    TokenCreated,
    #[serde(rename = "token.revoked")]
    TokenRevoked,
    #[serde(rename = "token.expired")]
    TokenExpired,

    #[serde(rename = "group.created")]
    GroupCreated,
    #[serde(rename = "group.renamed")]
    GroupRenamed,
    #[serde(rename = "group.deleted")]
    GroupDeleted,
    #[serde(rename = "group.member_added")]
    GroupMemberAdded,
    #[serde(rename = "group.member_removed")]
    GroupMemberRemoved,

    #[serde(rename = "collaborator.changed")]
    CollaboratorChanged,
    #[serde(rename = "collaborator.removed")]
    CollaboratorRemoved,

    #[serde(rename = "person.changed")]
    PersonChanged,
    #[serde(rename = "person.removed")]
    PersonRemoved,

    #[serde(rename = "guest.invited")]
    GuestInvited,
    #[serde(rename = "guest.registered")]
    GuestRegistered,
    #[serde(rename = "guest.joined")]
    GuestJoined,
    #[serde(rename = "guest.link_requested")]
    GuestLinkRequested,
    #[serde(rename = "guest.password_changed")]
    GuestPasswordChanged,
    #[serde(rename = "guest.signed_in")]
    GuestSignedIn,
    #[serde(rename = "guest.signed_out")]
    GuestSignedOut,

    #[serde(rename = "share.visibility_changed")]
    ShareVisibilityChanged,
    #[serde(rename = "share.link_created")]
    ShareLinkCreated,
    #[serde(rename = "share.link_revoked")]
    ShareLinkRevoked,

    #[serde(rename = "audience.changed")]
    AudienceChanged,

    #[serde(rename = "site.published")]
    SitePublished,
    #[serde(rename = "site.rolled_back")]
    SiteRolledBack,
    #[serde(rename = "site.unpublished")]
    SiteUnpublished,
    #[serde(rename = "site.renamed")]
    SiteRenamed,
    #[serde(rename = "site.name_released")]
    SiteNameReleased,
    #[serde(rename = "site.domain_verified")]
    SiteDomainVerified,
    #[serde(rename = "site.domain_removed")]
    SiteDomainRemoved,

    #[serde(rename = "rules.changed")]
    RulesChanged,

    #[serde(rename = "project.created")]
    ProjectCreated,
    #[serde(rename = "project.imported")]
    ProjectImported,
    #[serde(rename = "project.forked")]
    ProjectForked,
    #[serde(rename = "project.exported")]
    ProjectExported,
    #[serde(rename = "project.pushed")]
    ProjectPushed,
    #[serde(rename = "project.deleted")]
    ProjectDeleted,

    #[serde(rename = "run.deleted")]
    RunDeleted,

    #[serde(rename = "data.exported")]
    DataExported,
    #[serde(rename = "data.changed")]
    DataChanged,
    #[serde(rename = "data.emptied")]
    DataEmptied,
    #[serde(rename = "data.imported")]
    DataImported,
    #[serde(rename = "data.undone")]
    DataUndone,

    #[serde(rename = "key.saved")]
    KeySaved,
    #[serde(rename = "key.removed")]
    KeyRemoved,
    #[serde(rename = "key.rotated")]
    KeyRotated,

    #[serde(rename = "model.added")]
    ModelAdded,
    #[serde(rename = "model.changed")]
    ModelChanged,
    #[serde(rename = "model.removed")]
    ModelRemoved,
    #[serde(rename = "model.default_changed")]
    ModelDefaultChanged,

    #[serde(rename = "prices.updated")]
    PricesUpdated,
    #[serde(rename = "prices.reset")]
    PricesReset,

    #[serde(rename = "budget.changed")]
    BudgetChanged,
    #[serde(rename = "budget.approved")]
    BudgetApproved,
    #[serde(rename = "budget.credits_granted")]
    BudgetCreditsGranted,

    #[serde(rename = "webhook.added")]
    WebhookAdded,
    #[serde(rename = "webhook.removed")]
    WebhookRemoved,

    #[serde(rename = "audit.exported")]
    AuditExported,
}
