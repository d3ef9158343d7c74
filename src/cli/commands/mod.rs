//! The tree of commands, and the dispatch to the file that implements each one.
//!
//! Doc comments on clap's items are the text of `--help`.

mod billing;
mod data;
mod help;
mod mcp;
mod mirror;
mod models;
mod operations;
mod people;
mod projects;
mod runs;
mod server;
mod sites;
mod team;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use clap_complete::Shell;

use self::billing::{credits, usage};
use self::mirror::relay;
use self::operations::{audit, mail, status, webhooks};
use self::people::{apps, groups};
use self::projects::git;
use self::runs::{build, enhance, eval};
use self::server::ServerCommand;
use self::sites::names;
use self::team::{keys, login, quota, sessions, tokens, user};
use super::args::Format;
use super::paths::Paths;

const AFTER_HELP: &str = "\
Start with:
  appkiln model add anthropic
  appkiln build \"a pomodoro timer\"

Commands use the server in APPKILN_URL with APPKILN_TOKEN, else the one that `login` saved, else \
the local data folder.";

/// Describe an app, watch an agent write it in a sandbox, and get a URL.
#[derive(Parser)]
#[command(version, after_help = AFTER_HELP)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub paths: Paths,
}

#[derive(Subcommand)]
pub enum Command {
    /// Build an app, or change one, and print its URL
    Build(build::BuildArgs),
    /// Rewrite a rough prompt into a fuller one, and print it
    Enhance(enhance::EnhanceArgs),
    /// Build each prompt of a JSONL file, and report how a model does
    Eval(eval::EvalArgs),
    /// Show a local agent, a script or a journal on the dashboard, live
    Mirror(mirror::MirrorArgs),
    /// Send a journal or an agent's output to a run that exists, with the publish token in
    /// APPKILN_TOKEN
    Relay(relay::RelayArgs),
    /// Give another agent tools to build apps with, by the Model Context Protocol on stdin and
    /// stdout
    Mcp,
    /// Set up the models that build apps
    #[command(subcommand)]
    Model(models::ModelCommand),
    /// Look at, follow, share, cancel and record runs
    #[command(subcommand)]
    Runs(runs::RunsCommand),
    /// List, import, export, publish and share projects
    #[command(subcommand)]
    Projects(projects::ProjectsCommand),
    /// List the published apps that you may open
    Apps(apps::AppsArgs),
    /// Browse, change and export the documents that an app stores
    #[command(subcommand)]
    Data(data::DataCommand),
    /// Push projects to GitHub or another git server, and pull from it
    #[command(subcommand)]
    Git(git::GitCommand),
    /// Give people access to this server
    #[command(subcommand)]
    User(user::UserCommand),
    /// List the groups of members. Administrators also manage them
    #[command(subcommand)]
    Groups(groups::GroupsCommand),
    /// Ask for an API token (or read it from stdin), and use that server from now on
    Login(login::LoginArgs),
    /// Forget what `login` saved
    Logout,
    /// Create and revoke your API tokens
    #[command(subcommand)]
    Tokens(tokens::TokensCommand),
    /// See which browsers are signed in, and sign them out
    #[command(subcommand)]
    Sessions(sessions::SessionsCommand),
    /// Pay for your runs with your own provider keys
    #[command(subcommand)]
    Keys(keys::KeysCommand),
    /// See balances, and grant credit
    #[command(subcommand)]
    Credits(credits::CreditsCommand),
    /// Show what was spent each day
    Usage(usage::UsageArgs),
    /// Show how many runs you have left today
    Quota(Format),
    /// Notify other systems when a run ends or waits for approval. For administrators
    #[command(subcommand)]
    Webhooks(webhooks::WebhooksCommand),
    /// See whether the server's mail gets through. For administrators
    #[command(subcommand)]
    Mail(mail::MailCommand),
    /// Show who did what, and when. For administrators
    Audit(audit::AuditArgs),
    /// List and release the site names that are reserved for their last owners. For administrators
    #[command(subcommand)]
    Names(names::NamesCommand),
    /// Show the workers, the queue and the last day's failures. For administrators
    Status(Format),
    #[command(flatten)]
    Server(ServerCommand),
    /// Print a script that lets a shell complete these commands
    Completions { shell: Shell },
}

impl Command {
    /// Returns whether the command is a long-running server.
    pub fn is_server(&self) -> bool {
        matches!(
            self,
            Self::Server(ServerCommand::Serve(_) | ServerCommand::Edge(_))
        )
    }

    /// Runs the command, and returns the process's exit code.
    pub async fn run(self, paths: &Paths) -> Result<ExitCode> {
        match self {
            // These commands choose their own exit code.
            Self::Build(args) => return build::run(paths, args).await,
            Self::Eval(args) => return eval::run(paths, args).await,
            Self::Mirror(args) => return mirror::run(paths, args).await,
            Self::Runs(command) => return runs::run(paths, command).await,
            Self::Projects(command) => return projects::run(paths, command).await,
            Self::Git(command) => return git::run(paths, command).await,
            Self::Keys(command) => return keys::run(paths, command).await,
            Self::Status(format) => return status::run(paths, format).await,
            Self::Server(command) => return server::run(paths, command).await,

            // These succeed unless they return an error.
            Self::Enhance(args) => enhance::run(paths, args).await?,
            Self::Relay(args) => relay::run(paths, args).await?,
            Self::Mcp => mcp::run(paths).await?,
            Self::Model(command) => models::run(paths, command).await?,
            Self::Apps(args) => apps::run(paths, args).await?,
            Self::Data(command) => data::run(paths, command).await?,
            Self::User(command) => user::run(paths, command).await?,
            Self::Groups(command) => groups::run(paths, command).await?,
            Self::Login(args) => login::login(args).await?,
            Self::Logout => login::logout()?,
            Self::Tokens(command) => tokens::run(paths, command).await?,
            Self::Sessions(command) => sessions::run(paths, command).await?,
            Self::Credits(command) => credits::run(paths, command).await?,
            Self::Usage(args) => usage::run(paths, args).await?,
            Self::Quota(format) => quota::run(paths, format).await?,
            Self::Webhooks(command) => webhooks::run(paths, command).await?,
            Self::Mail(command) => mail::run(paths, command).await?,
            Self::Audit(args) => audit::run(paths, args).await?,
            Self::Names(command) => names::run(paths, command).await?,
            Self::Completions { shell } => help::print_completions(shell, command_tree())?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Parses the process's arguments. After `--help` or a usage error, it exits the process.
pub fn parse_args() -> Cli {
    let matches = command_tree().get_matches();
    Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
}

/// Returns the commands as `--help` and the shells' completions show them. A client-only binary
/// hides the server's commands.
fn command_tree() -> clap::Command {
    Cli::command().mut_subcommands(|command| {
        let hidden = !cfg!(feature = "server") && ServerCommand::has_subcommand(command.get_name());
        help::add_examples(command.hide(hidden), "appkiln")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_has_an_example() {
        for command in command_tree().get_subcommands() {
            let name = command.get_name();
            assert!(command.get_after_help().is_some(), "{name} has none");
        }
    }

    #[test]
    fn every_example_parses() {
        for line in help::EXAMPLES.lines() {
            let without_redirection = line.split(['<', '>']).next().unwrap();
            let words = shlex::split(without_redirection).unwrap();

            if let Err(error) = command_tree().try_get_matches_from(words) {
                panic!("{line}: {error}");
            }
        }
    }
}
