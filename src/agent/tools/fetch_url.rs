//! The tool that reads a web page, provided that the model did not make up its address.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::{Position, Url};

use super::Action;
use super::common::{
    Allowance, CallInfo, TagAttributes, TagForm, TagSyntax, Tool, ToolResult, ToolSetup,
    quote_untrusted,
};
use crate::agent::RunError;
use crate::agent::conversation::Conversation;
use crate::agent::turn::{Outcome, Record, Verdict};
use crate::limits;
use crate::protocol::text::{excerpt, to_sentence};

/// A call to read a public web page as text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FetchUrl {
    #[schemars(description = "Such as: https://example.com")]
    pub url: String,
}

impl Tool for FetchUrl {
    const NAME: &'static str = "fetch_url";
    const EVENT_NAME: &'static str = "fetch";
    const TAG: TagForm = TagForm {
        name: "fetch",
        syntax: TagSyntax::Attributes(from_tag),
        example: Some(r#"<fetch url="https://example.com"/>"#),
    };
    const ALLOWANCE: Allowance = Allowance::Tools;
    const LOGS_START: bool = true;

    type Arguments = Self;

    fn description(setup: &ToolSetup<'_>) -> Option<&'static str> {
        setup.config.fetch.enabled.then_some(
            "Reads a public web page as text. The address must stand, whole, in the request, a \
             search result or a page that you have read.",
        )
    }

    fn from_arguments(arguments: Self) -> Action {
        Action::Fetch(arguments)
    }

    fn summary(&self) -> String {
        format!("Opening {}", self.url)
    }

    async fn run(
        &self,
        conversation: &mut Conversation<'_>,
        _: CallInfo<'_>,
    ) -> Result<ToolResult, RunError> {
        Ok(fetch_page(conversation, &self.url).await.into())
    }
}

fn from_tag(attributes: &TagAttributes<'_>) -> Option<Action> {
    let url = attributes.get("url")?.to_owned();
    Some(Action::Fetch(FetchUrl { url }))
}

/// Returns the page at `address` as the model is given it, or why it was not read.
pub async fn fetch_page(conversation: &Conversation<'_>, address: &str) -> Outcome {
    match read_page(conversation, address).await {
        Ok(text) => {
            let max_chars = limits::PAGE_CHARS.min(conversation.max_result_chars);
            Outcome::new(
                Verdict::Answered,
                quote_untrusted(&excerpt(&text, max_chars)),
            )
        }
        Err(reason) => {
            let text = to_sentence(&format!("the page was not read: {reason}"));
            Outcome::new(Verdict::Unanswered, text)
        }
    }
}

async fn read_page(conversation: &Conversation<'_>, address: &str) -> Result<String, String> {
    if !conversation.context.config.fetch.enabled {
        return Err("this server has no web access".to_owned());
    }
    let Ok(url) = Url::parse(address.trim()) else {
        return Err("it is no URL. Give it whole, with https://".to_owned());
    };
    if !was_given(conversation, &url) {
        let reason = "you may read only an address that stands, whole, in the user's message, a \
                      search result or a page that you have read";
        return Err(reason.to_owned());
    }

    let page = conversation.agent.reader.read(url).await;
    page.map_err(|error| error.to_string())
}

/// Returns whether `url` came from the user or from the web.
///
/// An address that the model wrote itself could carry the project's text away, on the instructions
/// of a page that it has read.
fn was_given(conversation: &Conversation<'_>, url: &Url) -> bool {
    let in_message =
        |message: &str| contains_url(message, url) || contains_bare_address(message, url);
    if in_message(conversation.request()) || conversation.history.requests().any(in_message) {
        return true;
    }

    for turn in &conversation.turns {
        if let Record::Pages { pages } = &turn.record
            && pages.iter().any(|page| contains_url(page, url))
        {
            return true;
        }
    }

    for exchange in conversation.exchanges() {
        for (call, outcome) in exchange.results() {
            let is_from_web = matches!(call.action, Action::Fetch(_) | Action::WebSearch(_));
            if is_from_web && !outcome.failed() && contains_url(&outcome.text, url) {
                return true;
            }
        }
    }

    false
}

/// Returns the distinct URLs in a message, apart from the XML namespaces in pasted markup.
pub fn named_urls(message: &str) -> Vec<Url> {
    let mut urls = Vec::new();
    for url in urls_in(message) {
        if url.host_str() != Some("www.w3.org") && !urls.contains(&url) {
            urls.push(url);
        }
    }

    urls
}

fn urls_in(text: &str) -> impl Iterator<Item = Url> {
    words(text).filter_map(|word| {
        let start = ["http://", "https://"]
            .into_iter()
            .filter_map(|scheme| word.find(scheme))
            .min()?;
        Url::parse(trim_punctuation(&word[start..])).ok()
    })
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || "<>\"`[]，。".contains(c))
}

/// Trims from the end of a word what belongs to the sentence around it, such as a bracket that the
/// word did not open.
fn trim_punctuation(mut word: &str) -> &str {
    loop {
        word = word.trim_end_matches(['.', ',', ';', ':', '!', '?', '\'', '*', '”', '’']);

        let has_extra_bracket = word.matches(')').count() > word.matches('(').count();
        match word.strip_suffix(')') {
            Some(shorter) if has_extra_bracket => word = shorter,
            _ => return word,
        }
    }
}

/// Returns whether `text` holds the whole of `url`. The fragment may differ, since it is never
/// sent.
fn contains_url(text: &str, url: &Url) -> bool {
    urls_in(text).any(|found| found[..Position::AfterQuery] == url[..Position::AfterQuery])
}

/// Returns whether `message` holds `url` without its scheme, as in `example.com/pricing`.
fn contains_bare_address(message: &str, url: &Url) -> bool {
    words(message)
        .filter(|word| word.contains('.') && !word.contains('@'))
        .any(|word| {
            let address = trim_punctuation(word.trim_start_matches(['(', '\'', '“', '‘']));
            contains_url(&format!("{}://{address}", url.scheme()), url)
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_read_out_of_sentences_and_markdown() {
        let message = "Like https://a.example/x?q=1, [this](https://b.example/y). \
                       See (https://c.example/R_(z) and <https://a.example/x?q=1>.";
        let found: Vec<_> = named_urls(message).into_iter().map(String::from).collect();
        assert_eq!(
            found,
            [
                "https://a.example/x?q=1",
                "https://b.example/y",
                "https://c.example/R_(z)"
            ]
        );
    }

    #[test]
    fn an_address_counts_as_given_only_whole() {
        let page = "> Docs (https://a.example/docs?v=2), Rust (https://b.example/R_(z)).";
        let holds = |url| contains_url(page, &Url::parse(url).unwrap());

        for given in [
            "https://a.example/docs?v=2",
            "https://A.example/docs?v=2#top",
            "https://b.example/R_(z)",
        ] {
            assert!(holds(given), "{given}");
        }

        for made_up in [
            "https://a.example/docs?v=2&text=x",
            "https://a.example/docs",
            "https://a.example/doc",
            "https://x.a.example/docs?v=2",
            "https://x@a.example/docs?v=2",
            "https://a.example:8443/docs?v=2",
        ] {
            assert!(!holds(made_up), "{made_up}");
        }
        assert!(contains_bare_address(
            "Like (stripe.com/pricing), please",
            &Url::parse("https://stripe.com/pricing").unwrap()
        ));
    }
}
