//! `appkiln tokens`, `appkiln keys` and `appkiln quota`.

use std::process::ExitCode;

use anyhow::{Context, Result};

use super::args::{Format, Places};
use super::connect::{Connection, Need};
use super::team_args::{KeysCommand, TokensCommand};
use super::{host, lists, print};
use crate::client::Client;
use crate::protocol::api::Page;
use crate::protocol::models::Model;
use crate::protocol::team::{ApiToken, NewKey, NewToken, OwnKey, Quota, StorageUse, TokenScope};

pub async fn tokens(places: &Places, command: TokensCommand) -> Result<ExitCode> {
    with_client(places, async |client| match command {
        TokensCommand::Create { name, mirror } => {
            let new = NewToken {
                name,
                scope: if mirror {
                    TokenScope::Mirror
                } else {
                    TokenScope::All
                },
            };
            Ok(print::data(
                &client
                    .post::<ApiToken>(&["tokens"], &new)
                    .await?
                    .token
                    .unwrap_or_default(),
            )?)
        }
        TokensCommand::List(listing) => {
            let row = |token: &ApiToken| {
                [
                    token.id.to_string(),
                    token.name.clone(),
                    print::word(token.scope),
                    print::age(token.created_at),
                ]
            };
            lists::list(
                client,
                "tokens",
                false,
                listing,
                ["TOKEN", "NAME", "SCOPE", "MADE"],
                row,
            )
            .await
        }
        TokensCommand::Revoke { id } => Ok(client
            .delete(&["tokens", &id])
            .await
            .map(|()| print::note("The token is revoked."))?),
    })
    .await
}

pub async fn keys(places: &Places, command: KeysCommand) -> Result<ExitCode> {
    match command {
        KeysCommand::Add { target, name } => {
            with_client(places, async |client| add_key(client, target, name).await).await
        }
        KeysCommand::List(format) => {
            with_client(places, async |client| {
                let keys: Page<OwnKey> = client.get(&["keys"]).await?;
                let row = |key: &OwnKey| {
                    [
                        key.model.clone(),
                        if key.usable {
                            "yes"
                        } else {
                            "no: add it again"
                        }
                        .to_owned(),
                        print::age(key.saved_at),
                    ]
                };

                Ok(if format.json {
                    print::json(&keys)
                } else {
                    print::table(["MODEL", "USABLE", "SAVED"], keys.items.iter().map(row))
                }?)
            })
            .await
        }
        KeysCommand::Remove { model } => {
            with_client(places, async |client| {
                let key = client
                    .get::<Page<OwnKey>>(&["keys"])
                    .await?
                    .items
                    .into_iter()
                    .find(|key| key.model == model);
                let key = key.context(
                    "you have no key for this model; `appkiln keys list` shows those that you have",
                )?;
                Ok(client
                    .delete(&["keys", key.id.as_str()])
                    .await
                    .map(|()| print::note("The key is forgotten."))?)
            })
            .await
        }
        KeysCommand::Rotate => host::rotate_keys(places).await,
    }
}

pub async fn quota(places: &Places, format: Format) -> Result<ExitCode> {
    with_client(places, async |client| {
        let quota: Quota = client.get(&["quota"]).await?;
        if let Some(StorageUse {
            used_bytes,
            limit_bytes,
        }) = quota.storage.as_ref().filter(|_| !format.json)
        {
            let [used, limit] =
                [used_bytes, limit_bytes].map(|bytes| indicatif::HumanBytes(*bytes as u64));
            print::data(&format!("Your projects take {used} of {limit}."))?;
        }

        Ok(match quota.remaining.zip(quota.limit) {
            _ if format.json => print::json(&quota),
            Some((left, limit)) => print::data(&format!(
                "{left} of {limit} runs are left until midnight UTC."
            )),
            None => print::data("This server has no daily quota."),
        }?)
    })
    .await
}

async fn add_key(client: &Client, target: String, name: Option<String>) -> Result<()> {
    let models = client.get::<Page<Model>>(&["models"]).await?.items;
    let is_model = name.is_none() && models.iter().any(|model| model.id == target);
    let api_key = print::ask_secret(&format!("API key for {target}: "))?.unwrap_or_default();
    let (model, provider) = if is_model {
        (Some(target), None)
    } else {
        (None, Some(target))
    };

    let key: OwnKey = client
        .post(
            &["keys"],
            &NewKey {
                model,
                provider,
                name,
                api_key,
            },
        )
        .await?;

    print::note(&format!(
        "The key works, and is saved. Your runs of the model {} use it.",
        key.model
    ));
    Ok(())
}

async fn with_client(
    places: &Places,
    job: impl AsyncFnOnce(&Client) -> Result<()>,
) -> Result<ExitCode> {
    Connection::with(places, Need::Api, async |connection| {
        job(&connection.client).await
    })
    .await
    .map(|()| ExitCode::SUCCESS)
}
