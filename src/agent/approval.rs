//! What a run asks its owner to pay for: going on past its budget, and pictures and sounds.

use super::act::Done;
use super::action::Action;
use super::turn::{self, Verdict};
use super::{Halt, KEPT, Work, turn_step};
use crate::protocol::billing::{Quote, QuoteItem, QuoteKind, QuoteState};
use crate::protocol::ids::{Micros, QuoteId};
use crate::protocol::log::State;
use crate::protocol::projects::ProjectPath;
use crate::protocol::runs::Source;
use crate::protocol::text::sentence;
use crate::store::{Effect, Purse, Shortfall};

const CENT: i64 = 10_000;

impl Work<'_> {
    /// A budget that cannot pay for the next call is a question. It is raised by as much again, and never past the highest.
    pub(super) async fn ask_for_more(&self, shortfall: Shortfall) -> Halt {
        let config = &self.agent.config;
        let budget = match self.agent.store.spend(&(&self.run.id).into()).await {
            Ok(spend) => spend
                .budget_micros
                .unwrap_or(config.budgets.default_budget()),
            Err(error) => return error.into(),
        };

        let lacking = shortfall.needed.0 - shortfall.left.0;
        let in_cents = (lacking * 2 + CENT - 1) / CENT * CENT;
        let first_budget = self
            .run
            .input
            .budget
            .unwrap_or(config.budgets.default_budget());
        let more = first_budget
            .0
            .max(in_cents)
            .min(config.budgets.highest().0 - budget.0);
        if shortfall.purse != Purse::Run || more < lacking {
            return Halt::Short(shortfall);
        }

        let step = turn_step(turn::exchanges(&self.turns).len() + 1);
        self.log.end_step(&step, State::Cancelled);
        let description = format!(
            "The next call may cost {}, and the run's budget of {budget} has {} left. Go on with up to {} more?",
            shortfall.needed,
            shortfall.left,
            Micros(more)
        );

        Halt::Wait(quote(
            QuoteKind::Budget,
            description,
            Micros(more),
            Vec::new(),
            step,
        ))
    }

    /// For a run that comes back from waiting with no more money.
    pub(super) fn heed_declined_budget(&self) -> Result<(), Halt> {
        match self
            .run
            .summary
            .quote
            .as_ref()
            .filter(|quote| quote.kind == QuoteKind::Budget)
            .map(|quote| quote.state)
        {
            None | Some(QuoteState::Approved) => Ok(()),
            Some(_) => Err(Halt::fail(
                "budget_spent",
                format!(
                    "The run's budget could not pay for the next call, and no more was approved. {KEPT}"
                ),
            )),
        }
    }

    /// One quote covers all that a reply asks for. The effect settles the call.
    pub(super) async fn make_asset(
        &mut self,
        path: &str,
        prompt: &str,
        step: &str,
    ) -> Result<(Done, Option<Effect>), Halt> {
        let without = |why: &str| {
            Done::new(
                Verdict::Unanswered,
                format!(
                    "{} Do without it.",
                    sentence(&format!("it was not made: {why}"))
                ),
            )
        };

        let (path, item) = match self.price(path, prompt) {
            Ok(priced) => priced,
            Err(why) => return Ok((without(&why), None)),
        };

        let decided = self
            .run
            .summary
            .quote
            .as_ref()
            .filter(|quote| quote.step == step && quote.items.contains(&item));
        match decided.map(|quote| quote.state) {
            None => return Err(Halt::Wait(self.quote_assets(step))),
            Some(QuoteState::Approved) => {}
            Some(_) => return Ok((without("the user did not approve its cost"), None)),
        }

        let asset = self
            .agent
            .models
            .asset(path.as_str(), prompt)
            .map_err(|why| Halt::fail("model_error", why))?;
        let (made, settlement) = match asset.make(self.log, step).await.map_err(Halt::from) {
            Err(Halt::Short(shortfall)) => return Ok((without(&shortfall.to_string()), None)),
            made => made?,
        };
        let done = match made {
            Ok(bytes) => self.write(&path, bytes, step).await?,
            Err(error) => without(&error.to_string()),
        };

        Ok((done, Some(settlement)))
    }

    fn quote_assets(&self, step: &str) -> Box<Quote> {
        let exchanges = turn::exchanges(&self.turns);
        let calls = exchanges
            .last()
            .map_or(&[][..], |last| &last.reply.calls[last.outcomes.len()..]);
        let priced = calls.iter().filter_map(|call| match &call.action {
            Action::Asset { path, prompt } => self.price(path, prompt).ok(),
            _ => None,
        });
        let items: Vec<_> = priced
            .map(|(_, item)| item)
            .take(crate::limits::QUOTE_ITEMS)
            .collect();
        let description = format!(
            "Make {} for the app?",
            if let [one] = &items[..] {
                one.path.clone()
            } else {
                format!("{} files", items.len())
            }
        );

        quote(
            QuoteKind::Assets,
            description,
            Micros(items.iter().map(|item| item.cost_micros.0).sum()),
            items,
            step.to_owned(),
        )
    }

    /// Nothing is quoted that could not be saved.
    fn price(&self, path: &str, prompt: &str) -> Result<(ProjectPath, QuoteItem), String> {
        let path = ProjectPath::new(path).map_err(|error| error.to_string())?;
        if self.forbids(&path).is_some() || matches!(self.run.input.source, Source::Recording(_)) {
            return Err("that file is locked or the toolchain's, or this is a replay".into());
        }

        let cost_micros = self.agent.models.asset(path.as_str(), prompt)?.cost;
        let item = QuoteItem {
            path: path.to_string(),
            prompt: prompt.to_owned(),
            cost_micros,
        };

        Ok((path, item))
    }
}

fn quote(
    kind: QuoteKind,
    description: String,
    cost_micros: Micros,
    items: Vec<QuoteItem>,
    step: String,
) -> Box<Quote> {
    Box::new(Quote {
        id: QuoteId::generate(),
        kind,
        state: QuoteState::Pending,
        description,
        cost_micros,
        items,
        expires_at: 0,
        step,
    })
}
