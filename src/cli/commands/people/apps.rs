//! `appkiln apps`: lists the published apps that the user may open.

use anyhow::Result;
use clap::Args;

use crate::cli::args::ListArgs;
use crate::cli::connection::with_client;
use crate::cli::host_args::Need;
use crate::cli::output::describe;
use crate::cli::output::list::{Row, print_matching};
use crate::cli::paths::Paths;
use crate::protocol::people::DirectoryApp;
use crate::protocol::text::{single_line, wire_name};

#[derive(Args)]
pub struct AppsArgs {
    /// Text that an app's name, address or owner contains
    search: Option<String>,
    #[command(flatten)]
    list: ListArgs,
}

/// Runs `appkiln apps`.
pub async fn run(paths: &Paths, args: AppsArgs) -> Result<()> {
    let (search, empty_message) = match &args.search {
        Some(text) => (text.as_str(), "No app that you may open matches that."),
        None => ("", "There are no published apps that you may open."),
    };

    with_client(paths, Need::Api, async |client| {
        let query = [("q", search)];
        print_matching::<DirectoryApp, _>(client, &["apps"], &query, args.list, empty_message).await
    })
    .await
}

impl Row<5> for DirectoryApp {
    const PLURAL: &str = "apps";
    const HEADER: [&str; 5] = ["NAME", "URL", "OWNER", "AUDIENCE", "PUBLISHED"];

    fn cursor(&self) -> String {
        self.id.to_string()
    }

    fn cells(&self) -> [String; 5] {
        [
            single_line(&self.name, 40),
            self.url.clone(),
            self.owner.clone(),
            wire_name(self.audience),
            describe::age(self.published_at),
        ]
    }
}
