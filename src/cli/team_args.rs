//! The shape of the commands about people and what is theirs.

use clap::{Args, Subcommand, ValueEnum};

use super::args::{Format, Listing, by_name};
use crate::protocol::team::{Email, Visibility};

#[derive(Subcommand)]
pub enum UserCommand {
    /// On the server: make the user if need be, and print a new API token
    Add {
        email: Email,
        /// Let the user manage members and models
        #[arg(long)]
        admin: bool,
    },
    /// On the server: ask for a password for the web app (or read it from stdin), and end the user's sessions
    Password { email: Email },
    #[command(flatten)]
    Member(MemberCommand),
}

#[derive(Subcommand)]
pub enum MemberCommand {
    /// Print a link at which someone joins
    Invite {
        email: Email,
        /// Let the user manage members and models
        #[arg(long)]
        admin: bool,
    },
    /// List the users
    List(Listing),
    /// Make a user an administrator or a member
    Role { email: Email, role: MemberRole },
    /// Drop a user's password and tokens, and print a link at which they set a new password
    Reset { email: Email },
    /// Lock a user out, cancel their runs, and revoke their tokens and share links
    Disable { email: Email },
    /// Let a disabled user sign in again
    Enable { email: Email },
    /// Hand a disabled user's projects to someone else
    Transfer { from: Email, to: Email },
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum MemberRole {
    Admin,
    Member,
}

#[derive(Subcommand)]
pub enum TokensCommand {
    /// Print a new API token
    Create {
        name: String,
        /// Limit it to mirroring
        #[arg(long)]
        mirror: bool,
    },
    /// List your API tokens
    List(Listing),
    /// Revoke one
    Revoke { id: String },
}

#[derive(Subcommand)]
pub enum KeysCommand {
    /// Ask for a key (or read it from stdin), try it, and use it for your runs
    Add {
        /// One of the server's models, or a provider: anthropic, openai, gemini or openrouter
        #[arg(value_name = "MODEL_OR_PROVIDER")]
        target: String,
        /// With a provider: its id for the model, if not its default
        #[arg(long, value_name = "MODEL")]
        name: Option<String>,
    },
    /// List the models that you have a key for
    List(Format),
    /// Forget your key for a model
    Remove { model: String },
    /// On the server: seal every stored key under the current secret_key
    Rotate,
}

#[derive(Args)]
pub struct Sharing {
    pub id: String,
    /// What all members may do: private, view or edit
    #[arg(long, value_name = "RIGHT", value_parser = by_name::<Visibility>)]
    pub members: Option<Visibility>,
    /// Print a new link with which anyone can read it
    #[arg(long)]
    pub link: bool,
    /// Revoke a link
    #[arg(long, value_name = "LINK_ID")]
    pub revoke: Option<String>,
    #[command(flatten)]
    pub format: Format,
}
