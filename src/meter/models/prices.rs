//! Shows and updates the price list, which applies to every model that has no price of its own.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::{ModelError, Models, litellm};
use crate::protocol::ids::now_millis;
use crate::protocol::models::{
    ListedPrice, ModelFacts, PriceChange, PriceDownload, PriceList, PriceStatus, PriceUpdate,
};
use crate::protocol::text::root_cause;
use crate::store::Actor;
use crate::store::StoreError;
use crate::{fetch, limits};

/// The updated price list as it was last read, with the time of that update.
pub type PriceCache = Arc<Mutex<Option<(i64, Arc<PriceList>)>>>;

impl Models {
    /// Describes the price list that applies.
    pub async fn price_status(&self) -> Result<PriceStatus, StoreError> {
        let updated = self.catalog(None).await?.price_list;
        let list = updated.as_deref().unwrap_or(PriceList::built_in());

        let describe = |(name, facts): (&String, &ModelFacts)| {
            Some(ListedPrice {
                name: name.clone(),
                price: facts.price?,
                context_tokens: facts.context_tokens,
                output_tokens: facts.output_tokens,
            })
        };
        Ok(PriceStatus {
            built_in: updated.is_none(),
            as_of: list.as_of,
            stale: list.is_stale(now_millis()),
            models: list.models.iter().filter_map(describe).collect(),
        })
    }

    /// Downloads a price list, and updates the server's with it.
    pub async fn download_prices(
        &self,
        by: &Actor,
        request: &PriceDownload,
    ) -> Result<PriceUpdate, ModelError> {
        let unreachable = |error: reqwest::Error| ModelError::PricesUnreachable(root_cause(&error));
        let url = request.url.as_deref().unwrap_or(litellm::URL);

        let sent = self
            .http
            .get(url)
            .timeout(limits::PRICE_DOWNLOAD_TIMEOUT)
            .send();
        let response = sent.await.map_err(unreachable)?;
        if !response.status().is_success() {
            let status = format!("HTTP {}", response.status().as_u16());
            return Err(ModelError::PricesUnreachable(status));
        }

        let body = fetch::read_body(response, limits::PRICE_LIST_BYTES).await;
        let Some(body) = body.map_err(unreachable)? else {
            let megabytes = limits::PRICE_LIST_BYTES >> 20;
            return Err(ModelError::Invalid(format!(
                "the price list is larger than {megabytes} MiB"
            )));
        };
        self.update_prices(by, &body, request.accept_lower).await
    }

    /// Updates the price list with a file in LiteLLM's format or in our own. Models that the file
    /// does not name stay as they are.
    ///
    /// LiteLLM lists a promotion's price, sometimes past its end, and budgets would then overspend.
    /// So a lower price of its is taken only with `accept_lower`.
    pub async fn update_prices(
        &self,
        by: &Actor,
        file: &[u8],
        accept_lower: bool,
    ) -> Result<PriceUpdate, ModelError> {
        let (text, ..) = encoding_rs::UTF_8.decode(file);
        let is_litellm = text.trim_start().starts_with('{');
        let models = parse_file(&text, is_litellm)?;

        let updated = self.catalog(None).await?.price_list;
        let present = updated.as_deref().unwrap_or(PriceList::built_in());
        let mut list = present.clone();
        let mut update = PriceUpdate::default();

        // A file with a few models says nothing of how old the other prices are.
        if is_litellm || models.len() * 2 >= PriceList::built_in().models.len() {
            list.as_of = now_millis();
        }

        for (name, mut facts) in models {
            let Some(known) = present.find(&name) else {
                update.added += 1;
                list.models.insert(name, facts);
                continue;
            };

            // Our own limits keep prompts below the size at which they cost more.
            if is_litellm || facts.context_tokens.is_none() {
                facts.context_tokens = known.context_tokens.or(facts.context_tokens);
                facts.output_tokens = known.output_tokens.or(facts.output_tokens);
            }

            // LiteLLM leaves these two out for some of Claude's models.
            if let (Some(old), Some(new)) = (known.price, &mut facts.price) {
                new.web_search = new.web_search.or(old.web_search);
                new.cache_write_1h = new.cache_write_1h.or(old.cache_write_1h);
            }

            if let (Some(old), Some(new)) = (known.price, facts.price)
                && old != new
            {
                let change = PriceChange {
                    name: name.clone(),
                    old,
                    new,
                };
                if is_litellm && !accept_lower && new.is_lower_than(&old) {
                    update.held_back.push(change);
                    continue;
                }
                update.changed.push(change);
            }
            list.models.insert(name, facts);
        }

        // Only the differences are kept, so that a release can still correct the rest.
        let built_in = PriceList::built_in();
        list.models
            .retain(|name, facts| built_in.find(name) != Some(facts));
        list.updated_at = now_millis().max(present.updated_at + 1);
        self.store.save_price_list(by, &list).await?;

        Ok(update)
    }

    /// Returns the price list with its update, if the store has one from the time `updated_at`.
    pub(super) async fn updated_prices(
        &self,
        updated_at: Option<i64>,
    ) -> Result<Option<Arc<PriceList>>, StoreError> {
        let Some(updated_at) = updated_at else {
            return Ok(None);
        };
        if let Some((time, list)) = &*self.prices.lock()
            && *time == updated_at
        {
            return Ok(Some(list.clone()));
        }

        let Some(stored) = self.store.price_list().await? else {
            return Ok(None);
        };
        let time = stored.updated_at;
        let list = Arc::new(stored.with_built_in());
        *self.prices.lock() = Some((time, list.clone()));

        Ok(Some(list))
    }
}

fn parse_file(text: &str, is_litellm: bool) -> Result<BTreeMap<String, ModelFacts>, ModelError> {
    let models = if is_litellm {
        litellm::parse(text).map_err(|error| format!("the price list is not valid JSON: {error}"))
    } else {
        PriceList::parse_table(text).map_err(|line| {
            format!("line {line} of the price list is not of the form `NAME: INPUT OUTPUT`, as in `my-model: 0.5 2`")
        })
    };

    match models {
        Ok(models) if models.is_empty() => {
            Err(ModelError::Invalid("the price list has no prices".into()))
        }
        models => models.map_err(ModelError::Invalid),
    }
}
