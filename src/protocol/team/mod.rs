//! The server's members, their credentials, and who may see what.

mod access;
mod credential;
mod email;
mod member;
mod quota;
mod session;

pub use self::access::{Access, RunChange, Share, Subject, Visibility};
pub use self::credential::{ApiToken, NewKey, NewToken, OwnKey, TokenScope};
pub use self::email::Email;
pub use self::member::{
    Invitation, InvitationToken, Join, Member, MemberChange, NewInvitation, ResetRequest, Transfer,
    Transferred,
};
pub use self::quota::{Quota, StorageUse};
pub use self::session::{
    Account, AccountChange, ActiveSession, PasswordChange, Session, Setup, SignIn, SignInMethod,
};
