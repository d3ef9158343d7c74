//! Fetches the web pages that a message names, before the model's first turn.

use futures_util::future::join_all;

use crate::agent::RunError;
use crate::agent::conversation::Conversation;
use crate::agent::tools::fetch_url::{self, FetchUrl};
use crate::agent::tools::{self, Action};
use crate::agent::turn::Record;
use crate::limits;
use crate::protocol::log::{EventBody, State};
use crate::protocol::text::single_line;

const STEP: &str = "pages";

/// Fetches the pages and stores them as a turn, unless the conversation has already begun.
pub async fn fetch(conversation: &mut Conversation<'_>) -> Result<(), RunError> {
    let context = conversation.context;
    if !context.config.fetch.enabled || conversation.turns.len() > 1 {
        return Ok(());
    }

    // A message that quotes an error from the preview names the app's own files.
    let mut urls = fetch_url::named_urls(conversation.request());
    urls.retain(|url| !context.config.is_app_url(url));
    if urls.is_empty() {
        return Ok(());
    }
    let skipped = urls.len().saturating_sub(limits::PAGES_PER_MESSAGE);
    urls.truncate(limits::PAGES_PER_MESSAGE);

    context.log.start_step(STEP, "Read the pages", None, None);
    context.log_progress(STEP, "Reading the pages that the message names");
    let fetches = urls
        .iter()
        .map(|url| fetch_url::fetch_page(conversation, url.as_str()));
    let outcomes = join_all(fetches).await;

    let mut pages = Vec::new();
    for (index, (url, outcome)) in urls.iter().zip(outcomes).enumerate() {
        let action = Action::Fetch(FetchUrl {
            url: url.to_string(),
        });
        let mut event = tools::running_event(&action, format!("0.{}", index + 1));
        event.state = State::from_success(!outcome.failed());
        if outcome.failed() {
            event.output = Some(outcome.text.clone());
        }
        context.log.push(EventBody::Tool(event).in_step(STEP));

        pages.push(format!(
            "## {}\n{}",
            single_line(url.as_str(), 500),
            outcome.text
        ));
    }
    if skipped > 0 {
        pages.push(format!(
            "[{skipped} more addresses were not read. Fetch those that you need.]"
        ));
    }

    context.log.end_step(STEP, State::Succeeded);
    conversation.store(Record::Pages { pages }, None).await
}
