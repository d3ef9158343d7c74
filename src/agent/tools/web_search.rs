//! The tool that searches the web.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Action;
use super::common::{
    Allowance, CallInfo, TagForm, TagSyntax, Tool, ToolResult, ToolSetup, quote_untrusted,
};
use crate::agent::RunError;
use crate::agent::conversation::Conversation;
use crate::fetch;
use crate::protocol::text::single_line;

const MAX_QUERY_CHARS: usize = 400;

/// A call to the search service that the settings name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WebSearch {
    #[schemars(description = "Such as: a few words")]
    pub query: String,
}

impl Tool for WebSearch {
    const NAME: &'static str = "web_search";
    const EVENT_NAME: &'static str = "web_search";
    const TAG: TagForm = TagForm {
        name: "web_search",
        syntax: TagSyntax::Text(from_tag),
        example: Some("<web_search>a few words</web_search>"),
    };
    const ALLOWANCE: Allowance = Allowance::Tools;
    const LOGS_START: bool = true;
    const LOGS_OUTPUT: bool = true;

    type Arguments = Self;

    fn description(setup: &ToolSetup<'_>) -> Option<&'static str> {
        let description = "Searches the web. Use it for facts or documentation that you lack.";
        setup.config.search.is_some().then_some(description)
    }

    fn from_arguments(arguments: Self) -> Action {
        Action::WebSearch(arguments)
    }

    fn summary(&self) -> String {
        format!("Searching the web for “{}”", self.query)
    }

    async fn run(
        &self,
        conversation: &mut Conversation<'_>,
        call: CallInfo<'_>,
    ) -> Result<ToolResult, RunError> {
        let context = conversation.context;
        let Some(settings) = &context.config.search else {
            return Ok(ToolResult::unanswered(
                "This server has no web search. Go on without it.",
            ));
        };

        let http = &conversation.agent.models.http;
        let query = single_line(&self.query, MAX_QUERY_CHARS);
        let idempotency_key = format!("{}:{}", context.run.id, call.id);

        Ok(
            match fetch::search(http, settings, &query, &idempotency_key).await {
                Ok(results) => ToolResult::answered(quote_untrusted(&results)),
                Err(error) => {
                    ToolResult::unanswered(format!("The search failed: {error}. Go on without it."))
                }
            },
        )
    }
}

fn from_tag(body: &str) -> Action {
    let query = body.trim().to_owned();
    Action::WebSearch(WebSearch { query })
}
