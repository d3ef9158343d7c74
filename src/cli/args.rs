//! The command line's shape.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use super::live_args::{MirrorArgs, RelayArgs};
use super::money::{CreditsCommand, UsageArgs, usd};
use super::team_args::{KeysCommand, Sharing, TokensCommand, UserCommand};

/// Describe an app, watch an agent write it in a sandbox, and get a URL.
#[derive(Parser)]
#[command(
    version,
    after_help = "Start with:\n  appkiln model add anthropic\n  appkiln build \"a pomodoro timer\"\n\n\
    Commands use the server in APPKILN_URL with APPKILN_TOKEN, else the one that `login` saved, else the local data folder."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub places: Places,
}

#[derive(Args)]
#[command(next_help_heading = "Places")]
pub struct Places {
    /// The settings file [default: ~/.config/appkiln/config.toml, if it exists]
    #[arg(long, global = true, env = "APPKILN_CONFIG", value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// The database and the projects' files [default: ~/.local/share/appkiln]
    #[arg(long, global = true, env = "APPKILN_DATA_DIR", value_name = "DIR")]
    pub data_dir: Option<PathBuf>,
    /// Packages and toolchains [default: ~/.cache/appkiln; for root, /var/cache/appkiln]
    #[arg(long, global = true, env = "APPKILN_CACHE_DIR", value_name = "DIR")]
    pub cache_dir: Option<PathBuf>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Build an app, or change one, and print its URL
    Build(BuildArgs),
    /// Rewrite a rough prompt into a fuller one, and print it
    Enhance {
        prompt: String,
        /// The model to use, if not the default one
        #[arg(long, value_name = "ID")]
        model: Option<String>,
        #[command(flatten)]
        format: Format,
    },
    /// Build each prompt of a JSONL file, and report how a model does
    Eval(EvalArgs),
    /// Show a local agent, a script or a journal on the dashboard, live
    Mirror(MirrorArgs),
    /// Send a journal or an agent's output to a run that exists, with the publish token in APPKILN_TOKEN
    Relay(RelayArgs),
    /// Give another agent tools to build apps with, by the Model Context Protocol on stdin and stdout
    Mcp,
    /// Set up the models that build apps
    #[command(subcommand)]
    Model(super::model::ModelCommand),
    /// Look at, follow, share, cancel and record runs
    #[command(subcommand)]
    Runs(RunsCommand),
    /// List, import, export, publish and share projects
    #[command(subcommand)]
    Projects(ProjectsCommand),
    /// Browse, change and export the documents that an app keeps
    #[command(subcommand)]
    Data(super::data::DataCommand),
    /// Push projects to GitHub or another git server, and pull from it
    #[command(subcommand)]
    Git(super::git::GitCommand),
    /// Give people access to this server
    #[command(subcommand)]
    User(UserCommand),
    /// Ask for an API token (or read it from stdin), and use that server from now on
    Login {
        #[arg(value_parser = super::login::server_url)]
        url: url::Url,
    },
    /// Forget what `login` saved
    Logout,
    /// Make and revoke your API tokens
    #[command(subcommand)]
    Tokens(TokensCommand),
    /// Pay for your runs with your own provider keys
    #[command(subcommand)]
    Keys(KeysCommand),
    /// See balances, and grant credit
    #[command(subcommand)]
    Credits(CreditsCommand),
    /// Show what was spent, by the day
    Usage(UsageArgs),
    /// Show how many runs you have left today
    Quota(Format),
    /// Have other systems told when a run ends or waits for approval. For administrators
    #[command(subcommand)]
    Webhooks(super::webhooks::WebhooksCommand),
    /// List and release the site names that are reserved for their last owners. For administrators
    #[command(subcommand)]
    Names(super::names::NamesCommand),
    /// Show the workers, the queue and the last day's failures. For administrators
    Status(Format),
    #[command(flatten)]
    Host(super::host_args::HostCommand),
    /// Print a script that lets a shell complete these commands
    Completions { shell: clap_complete::Shell },
}

#[derive(Args, Clone, Copy)]
pub struct Format {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Listing {
    /// How many to print, newest first
    #[arg(long, default_value_t = 50, value_name = "N")]
    pub limit: usize,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Args)]
pub struct Owned {
    /// List those that others have opened to you
    #[arg(long)]
    pub shared: bool,
    #[command(flatten)]
    pub listing: Listing,
}

#[derive(Args)]
pub struct BuildArgs {
    /// What to build or change
    #[arg(required_unless_present = "replay", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub prompt: Option<String>,
    /// Change this project, in place of making a new one
    #[arg(long, value_name = "ID")]
    pub project: Option<String>,
    /// vite-react, nextjs or vanilla [default: chosen from the prompt]
    #[arg(long, value_name = "NAME", conflicts_with = "project")]
    pub template: Option<String>,
    /// The model to use, if not the default one
    #[arg(long, value_name = "ID", conflicts_with = "replay")]
    pub model: Option<String>,
    /// The most that the run may spend
    #[arg(long, value_name = "USD", conflicts_with = "replay", value_parser = usd)]
    pub budget: Option<f64>,
    /// An outside agent from the server's settings, or built-in. A new project keeps it
    #[arg(long, value_name = "ID", conflicts_with = "replay")]
    pub builder: Option<String>,
    /// Attach a PNG, JPEG or WebP image; up to three
    #[arg(long, value_name = "FILE", conflicts_with = "replay")]
    pub image: Vec<PathBuf>,
    /// Keep the project's files, but tell the model nothing of earlier messages
    #[arg(long, requires = "project", conflicts_with = "replay")]
    pub new_conversation: bool,
    /// Play a recording in place of calling a model; `example` is the bundled one
    #[arg(long, value_name = "FILE")]
    pub replay: Option<PathBuf>,
    /// Also write the source to this new folder, with the built site in its dist/
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Args)]
pub struct EvalArgs {
    /// One JSON object a line: {"prompt": "…", "name"?: "…", "template"?: "…"}
    pub file: PathBuf,
    /// The model to try, if not the default one. Repeat it to compare several
    #[arg(long, value_name = "ID")]
    pub model: Vec<String>,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Subcommand)]
pub enum RunsCommand {
    /// List your runs
    List(Owned),
    /// Show a run's status, steps and usage
    Show {
        id: String,
        #[command(flatten)]
        format: Format,
    },
    /// Follow a run's progress to its end
    Watch {
        id: String,
        #[command(flatten)]
        format: Format,
    },
    /// Print what a run said and what its programs printed
    Logs {
        id: String,
        /// Go on until the run ends, and exit 0 only if it succeeded
        #[arg(long, short)]
        follow: bool,
        /// Only this step, by its id or name
        #[arg(long, value_name = "S")]
        step: Option<String>,
        #[command(flatten)]
        format: Format,
    },
    /// Stop a run
    Cancel {
        id: String,
        #[command(flatten)]
        format: Format,
    },
    /// List a run's calls and what each cost
    Receipt {
        id: String,
        #[command(flatten)]
        format: Format,
    },
    /// Let a waiting run spend what it has quoted
    Approve {
        id: String,
        #[command(flatten)]
        format: Format,
    },
    /// Turn a waiting run's quote down
    Decline {
        id: String,
        #[command(flatten)]
        format: Format,
    },
    /// Delete a run with its log and its images, for good. A version that it made stays
    Delete { id: String },
    /// Print a recording of a run, for `build --replay`
    Record { id: String },
    /// Open it to the other members, or make and revoke read-only links
    Share(Sharing),
}

#[derive(Subcommand)]
pub enum ProjectsCommand {
    /// List your projects
    List(Owned),
    /// Print a link that lets one browser into its preview, within 15 minutes
    Open { id: String },
    /// Keep the agent from changing files or folders, and print all that are locked
    Lock(Locking),
    /// Let the agent change them again
    Unlock(Locking),
    /// Open it to the other members, or make and revoke read-only links
    Share(Sharing),
    #[command(flatten)]
    Version(super::versions::VersionCommand),
    /// Make a project from an archive, a folder or a git repository, and print its id
    Import(super::import::ImportArgs),
    #[command(flatten)]
    Site(super::sites::SiteCommand),
    /// Set its build-time variables, and print them all
    Variables(Varying),
    /// Delete it with its runs, versions, previews, site and data, for good
    Delete { id: String },
    /// Choose the outside agent that builds it, or built-in
    Builder { id: String, builder: String },
    /// Throw away the changes that a failed or stopped run left
    DropDraft { id: String },
    /// Preview those changes although they fail their checks, and print the URL
    ShowDraft { id: String },
    /// Check and build the latest version again, and print the URL
    Rebuild {
        id: String,
        /// Preview it even if it fails its checks
        #[arg(long)]
        anyway: bool,
    },
}

#[derive(Args)]
pub struct Locking {
    pub id: String,
    #[arg(value_name = "PATH")]
    pub paths: Vec<String>,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Args)]
pub struct Varying {
    pub id: String,
    /// Names start with VITE_ or NEXT_PUBLIC_. Every visitor can read the values
    #[arg(value_name = "NAME=VALUE", value_parser = assignment)]
    pub set: Vec<(String, String)>,
    /// Remove this one
    #[arg(long, value_name = "NAME")]
    pub unset: Vec<String>,
    #[command(flatten)]
    pub format: Format,
}

pub fn assignment(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .ok_or("write it as NAME=VALUE")
}

pub fn by_name<T: serde::de::DeserializeOwned>(name: &str) -> Result<T, serde_json::Error> {
    serde_json::from_value(name.into())
}
