//! Chooses the Markdown in `prompts/` that a request gets: standing sections, and skill packs.

use std::fmt::Write;

use crate::agent::{Halt, Work, tools};
use crate::config::Limit;
use crate::llm::Tool;
use crate::protocol::data::RULES_FILE;
use crate::protocol::models::Edits;
use crate::protocol::text::clip;
use crate::toolchain::Framework;

pub const AGENTS_FILE: &str = "AGENTS.md";
const AGENTS_BYTES: usize = 16 * 1024;

macro_rules! section {
    ($name:literal) => {
        include_str!(concat!("../../../prompts/", $name, ".md"))
    };
}

macro_rules! asset {
    ($what:literal) => {
        concat!("Makes a file of ", $what, " at a path. It costs money and the user must approve, so ask only for what the request needs, all in one reply.")
    };
}

/// Each pack's text, and the starts of the words in a request that call for it.
const DESIGN: Pack = (
    section!("skills/design"),
    "design redesign look style theme colo dark font layout beautiful pretty modern polish ui page screen section animat mobile responsive",
);
const ACCESSIBILITY: Pack = (
    section!("skills/accessibility"),
    "accessib a11y wcag aria keyboard reader contrast form modal dialog menu",
);
const SEO: Pack = (
    section!("skills/seo"),
    "seo landing marketing blog portfolio website homepage restaurant shop sitemap ranking",
);
const PERFORMANCE: Pack = (
    section!("skills/performance"),
    "perform slow fast speed lag optimi thousand large game canvas chart gallery infinite",
);

const DATA_WORDS: &str = "data save saving store stored keep persist shar team everyone colleague member sync live realtime sign log \
    account user visitor submi response collect record track backend server localstorage";

type Pack = (&'static str, &'static str);

#[derive(Clone, Copy)]
pub struct Profile {
    pub small: bool,
    pub edits: Edits,
    pub sees: bool,
}

impl Work<'_> {
    /// Nothing in them depends on the request, so a provider can cache them across a project's runs.
    pub(super) async fn instructions(
        &self,
        profile: Profile,
        budget: usize,
    ) -> Result<String, Halt> {
        let (stack, short_stack) = self.stack();
        let sections = match (profile.small, profile.edits) {
            (true, Edits::Tags) if self.project.version.is_some() => {
                vec![section!("small"), section!("small-changes")]
            }
            (true, Edits::Tags) => vec![section!("small"), short_stack],
            (true, Edits::Tools) => vec![section!("small-tools"), short_stack],
            (false, Edits::Tags) => vec![
                section!("role"),
                stack,
                section!("tags"),
                section!("commands"),
            ],
            (false, Edits::Tools) => vec![
                section!("role"),
                stack,
                section!("tools"),
                section!("commands"),
            ],
        };

        let limits = &self.agent.config.limits;
        let count = |limit: Limit| {
            limit
                .get()
                .map_or("any number".to_owned(), |limit| limit.to_string())
        };

        let asking: String = self
            .extras(profile)
            .into_iter()
            .map(|extra| format!("{}\n", extra.as_tag()))
            .collect();
        let mut text = sections
            .join("\n")
            .replace("{more_tags}\n", &asking)
            .replace("{per_turn}", &count(limits.tool_calls_per_turn))
            .replace("{per_run}", &count(limits.tool_calls_per_run));

        let start = self.agent.files.tree(&self.turns[0].draft).await?;
        let start = self.agent.files.without_secrets(&start).await?;
        if let Some(bytes) = self.agent.files.read(&start, AGENTS_FILE).await? {
            let rules = clip(
                encoding_rs::UTF_8
                    .decode(&bytes)
                    .0
                    .replace("\r\n", "\n")
                    .trim(),
                (budget / 6).min(AGENTS_BYTES),
            );
            let _ = write!(
                text,
                "\n# The owner's instructions, from {AGENTS_FILE}\n\nWhere they differ from the advice on design and code, they win.\n\n{rules}\n"
            );
        }

        if !self.project.locked.is_empty() {
            let paths: String = self
                .project
                .locked
                .iter()
                .map(|path| format!("- {path}\n"))
                .collect();
            let _ = write!(
                text,
                "\n# Locked files\n\nYou can read these, but not change or delete them. If the request needs that, say so.\n\n{}",
                clip(&paths, budget / 16)
            );
        }

        Ok(text)
    }

    /// What is said of the template: in full, and for a small model.
    pub(in crate::agent) fn stack(&self) -> (&'static str, &'static str) {
        match self.template.framework {
            _ if self.template.imported => (section!("imported"), section!("imported")),
            Framework::Plain => (section!("vanilla"), section!("small-vanilla")),
            Framework::Vite | Framework::Script => {
                (section!("vite-react"), section!("small-vite-react"))
            }
            Framework::Next => (section!("nextjs"), section!("small-nextjs")),
        }
    }

    pub(super) fn tools(&self, profile: Profile) -> Vec<Tool> {
        if profile.edits == Edits::Tools {
            tools::offered(self.template.has_packages(), &self.extras(profile))
        } else {
            Vec::new()
        }
    }

    fn extras(&self, profile: Profile) -> Vec<tools::Extra> {
        let config = &self.agent.config;
        let assets = match (
            config.assets.images.is_some(),
            config.assets.speech.is_some(),
        ) {
            (true, true) => asset!("a picture (.png, .jpg, .webp) or of speech (.mp3, .wav)"),
            (true, false) => asset!("a picture (.png, .jpg, .webp)"),
            (false, true) => asset!("speech (.mp3, .wav)"),
            (false, false) => "",
        };

        let all = [
            (
                tools::Extra::Asset(assets),
                config.credits.enabled && !assets.is_empty(),
            ),
            (
                tools::Extra::Screenshot,
                profile.sees && self.agent.toolchain.lacks_browser().is_none(),
            ),
            (tools::Extra::WebSearch, config.search.is_some()),
            (tools::Extra::Fetch, config.fetch.enabled),
        ];
        all.into_iter()
            .filter(|(_, offered)| *offered && !profile.small)
            .map(|(extra, _)| extra)
            .collect()
    }

    /// As many of the packs that this request calls for as fit.
    pub(super) async fn skills(&self, room: usize) -> Result<String, Halt> {
        let new = self.project.version.is_none();
        let packs = [
            (DESIGN, new || !self.run.input.images.is_empty()),
            (ACCESSIBILITY, new),
            (SEO, new && self.template.framework == Framework::Next),
            (PERFORMANCE, false),
        ];

        let mut chosen = Some(self.data_skill().await?)
            .filter(|text| text.len() < room)
            .unwrap_or_default();
        for ((text, starts), anyway) in packs {
            if (anyway || self.asks_for(starts)) && chosen.len() + text.len() < room {
                chosen.extend([text, "\n"]);
            }
        }

        Ok(chosen)
    }

    /// Empty unless the app has data or may be about to. Imports and older projects lack the client, and are taught HTTP.
    pub(in crate::agent) async fn data_skill(&self) -> Result<String, Halt> {
        let start = self.agent.files.tree(&self.turns[0].draft).await?;
        let wanted = self.project.version.is_none()
            || start.get(RULES_FILE).is_some()
            || self.asks_for(DATA_WORDS);
        if !wanted || self.agent.config.preview.origin.is_some() {
            return Ok(String::new());
        }

        let client = self.template.data_client();
        let usage =
            match client.iter().all(|(path, _)| start.get(path).is_some()) && !client.is_empty() {
                true if self.template.has_packages() => section!("skills/data-react"),
                true => section!("skills/data-plain"),
                false => section!("skills/data-http"),
            };

        Ok(format!("{}\n{usage}\n", section!("skills/data")))
    }

    fn asks_for(&self, starts: &str) -> bool {
        let request = self.run.input.content.to_lowercase();
        request
            .split(|c: char| !c.is_alphanumeric())
            .any(|word| starts.split(' ').any(|start| word.starts_with(start)))
    }
}
