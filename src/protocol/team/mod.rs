//! Members of the server and their credentials.

mod email;
mod member;

pub use self::email::Email;
pub use self::member::{
    Access, Account, ApiToken, Invitation, InvitationToken, Join, Member, MemberChange,
    NewInvitation, NewKey, NewToken, OwnKey, PasswordChange, Quota, RunChange, Session, Setup,
    Share, SignIn, StorageUse, Subject, TokenScope, Transfer, Transferred, Visibility,
};
