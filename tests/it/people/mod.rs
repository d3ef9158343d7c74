//! Single sign-on, groups, collaborators, an app's people and guests, mail, and the audit trail.

mod audit;
mod chosen;
mod collaborators;
mod commands;
mod guests;
mod mail;
mod sso;
