//! The tool that makes a picture or a sound. It costs money, so the run waits for approval.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Action;
use super::common::{
    Allowance, CallInfo, PATH_DESCRIPTION, TagForm, TagSyntax, Tool, ToolResult, ToolSetup,
};
use crate::agent::RunError;
use crate::agent::conversation::Conversation;
use crate::limits;
use crate::protocol::billing::{Quote, QuoteItem, QuoteKind, QuoteState};
use crate::protocol::ids::{Micros, QuoteId};
use crate::protocol::projects::ProjectPath;
use crate::protocol::runs::RunSource;
use crate::protocol::text::to_sentence;

/// A call to make a picture or a sound. The path's extension says which.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MakeAsset {
    #[schemars(description = PATH_DESCRIPTION)]
    pub path: String,
    #[schemars(description = "what the picture shows, or the words to speak")]
    pub prompt: String,
}

/// Expands to the tool's description, given what this server can make.
macro_rules! description {
    ($kinds:literal) => {
        concat!(
            "Makes a file of ",
            $kinds,
            " at a path. It costs money and the user must approve, so ask only for what the \
             request needs, all in one reply."
        )
    };
}

impl Tool for MakeAsset {
    const NAME: &'static str = "make_asset";
    const EVENT_NAME: &'static str = "asset";
    const TAG: TagForm = TagForm {
        name: "asset",
        syntax: TagSyntax::PathAndText(from_tag),
        example: Some(r#"<asset path="…">what the picture shows, or the words to speak</asset>"#),
    };
    const ALLOWANCE: Allowance = Allowance::Tools;

    type Arguments = Self;

    fn description(setup: &ToolSetup<'_>) -> Option<&'static str> {
        if !setup.config.credits.enabled {
            return None;
        }

        let assets = &setup.config.assets;
        match (&assets.images, &assets.speech) {
            (Some(_), Some(_)) => Some(description!(
                "a picture (.png, .jpg, .webp) or of speech (.mp3, .wav)"
            )),
            (Some(_), None) => Some(description!("a picture (.png, .jpg, .webp)")),
            (None, Some(_)) => Some(description!("speech (.mp3, .wav)")),
            (None, None) => None,
        }
    }

    fn from_arguments(arguments: Self) -> Action {
        Action::Asset(arguments)
    }

    fn summary(&self) -> String {
        format!("Making {}", self.path)
    }

    async fn run(
        &self,
        conversation: &mut Conversation<'_>,
        call: CallInfo<'_>,
    ) -> Result<ToolResult, RunError> {
        let context = conversation.context;
        let (path, item) = match self.price(conversation) {
            Ok(priced) => priced,
            Err(reason) => return Ok(not_made(reason)),
        };

        match &context.run.summary.quote {
            Some(quote) if quote.step == call.step && quote.items.contains(&item) => {
                if quote.state != QuoteState::Approved {
                    return Ok(not_made("the user did not approve its cost"));
                }
            }
            _ => {
                let quote = quote_pending_assets(conversation, call.step);
                return Err(RunError::NeedsApproval(Box::new(quote)));
            }
        }

        let models = &conversation.agent.models;
        let asset = models
            .quote_asset(path.as_str(), &self.prompt)
            .map_err(|reason| RunError::failed("model_error", reason))?;
        let (made, settlement) = match asset
            .generate(context.log, call.step)
            .await
            .map_err(RunError::from)
        {
            Ok(paid_call) => paid_call,
            Err(RunError::OutOfMoney(shortfall)) => return Ok(not_made(shortfall)),
            Err(error) => return Err(error),
        };

        let mut result = match made {
            Ok(bytes) => conversation
                .draft
                .write(&path, bytes, call.step)
                .await?
                .into(),
            Err(error) => not_made(error),
        };
        result.settlement = Some(settlement);

        Ok(result)
    }
}

impl MakeAsset {
    /// Returns the checked path and the line of a quote, or why the file cannot be made or saved.
    fn price(&self, conversation: &Conversation<'_>) -> Result<(ProjectPath, QuoteItem), String> {
        let path = ProjectPath::new(&self.path).map_err(|error| error.to_string())?;
        let is_replay = matches!(
            conversation.context.run.input.source,
            RunSource::Recording(_)
        );
        if is_replay || conversation.draft.refuse_if_protected(&path).is_some() {
            return Err("that file is locked or the toolchain's, or this is a replay".into());
        }

        let asset = conversation
            .agent
            .models
            .quote_asset(path.as_str(), &self.prompt)?;
        let item = QuoteItem {
            path: path.to_string(),
            prompt: self.prompt.clone(),
            cost_micros: asset.cost,
        };

        Ok((path, item))
    }
}

fn from_tag(path: &str, body: &str) -> Action {
    Action::Asset(MakeAsset {
        path: path.to_owned(),
        prompt: body.trim().to_owned(),
    })
}

/// Returns one quote for all the assets that the latest reply is still waiting for.
fn quote_pending_assets(conversation: &Conversation<'_>, step: &str) -> Quote {
    let mut items = Vec::new();
    if let Some(last) = conversation.exchanges().last() {
        for call in last.pending_calls() {
            if let Action::Asset(asset) = &call.action
                && let Ok((_, item)) = asset.price(conversation)
            {
                items.push(item);
            }
        }
    }
    items.truncate(limits::QUOTE_ITEMS);

    let description = match &items[..] {
        [only] => format!("Make {} for the app?", only.path),
        _ => format!("Make {} files for the app?", items.len()),
    };

    Quote {
        id: QuoteId::generate(),
        kind: QuoteKind::Assets,
        state: QuoteState::Pending,
        description,
        cost_micros: Micros(items.iter().map(|item| item.cost_micros.0).sum()),
        items,
        expires_at: 0,
        step: step.to_owned(),
    }
}

fn not_made(reason: impl std::fmt::Display) -> ToolResult {
    let explanation = to_sentence(&format!("it was not made: {reason}"));
    ToolResult::unanswered(format!("{explanation} Do without it."))
}
