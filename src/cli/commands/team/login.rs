//! `appkiln login` and `appkiln logout`: choose the remote server that commands use.

use anyhow::{Context, Result, ensure};
use clap::Args;
use url::Url;

use crate::cli::args::parse_http_url;
use crate::cli::output::{self, prompt};
use crate::cli::saved_login::SavedLogin;
use crate::client::Client;
use crate::protocol::team::Session;

const UNKNOWN_TOKEN: &str = "the server does not know this token; nothing was saved";

#[derive(Args)]
pub struct LoginArgs {
    #[arg(value_parser = parse_http_url)]
    url: Url,
}

/// Asks for an API token, checks it with the server, and saves both.
pub async fn login(args: LoginArgs) -> Result<()> {
    // People paste the address of whichever page they are on, so its path is dropped.
    let url = args.url.join("/")?;

    output::note(&format!("Make a token at {url}account, and paste it here."));
    let token = prompt::ask_secret("Token: ")?.unwrap_or_default();
    let token = token.trim().to_owned();
    ensure!(
        token.bytes().all(|byte| byte.is_ascii_graphic()),
        UNKNOWN_TOKEN
    );

    let client = Client::new(url.clone(), token.clone())?;
    let session: Session = client.get(&["session"]).await?;
    let user = session.user.context(UNKNOWN_TOKEN)?;

    let login = SavedLogin { url, token };
    login.save()?;
    output::note(&format!(
        "Commands now use {} as {}. `appkiln logout` undoes that.",
        login.url, user.email
    ));
    Ok(())
}

/// Deletes the saved login. Its token is not revoked.
pub fn logout() -> Result<()> {
    if SavedLogin::delete()? {
        output::note(
            "The token is forgotten here. It works elsewhere until you revoke it under Account.",
        );
    } else {
        output::note("There was no saved login.");
    }
    Ok(())
}
