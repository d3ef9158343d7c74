//! Chooses the advice in `prompts/skills/` that a request calls for.

use super::instructions::prompt_file;
use crate::agent::conversation::Conversation;
use crate::agent::text::count_fitting;
use crate::agent::{RunError, attached};
use crate::protocol::data::RULES_FILE;
use crate::protocol::runs::AttachedFileKind;
use crate::toolchain::Framework;
use crate::toolchain::data_client::ClientCopy;

/// Advice on one subject.
struct Skill {
    text: &'static str,
    /// The starts of the words in a request that call for it, separated by spaces.
    keywords: &'static str,
}

const DESIGN: Skill = Skill {
    text: prompt_file!("skills/design"),
    keywords: "design redesign look style theme colo dark font layout beautiful pretty modern \
               polish ui page screen section animat mobile responsive",
};
const ACCESSIBILITY: Skill = Skill {
    text: prompt_file!("skills/accessibility"),
    keywords: "accessib a11y wcag aria keyboard reader contrast form modal dialog menu",
};
const SEO: Skill = Skill {
    text: prompt_file!("skills/seo"),
    keywords: "seo landing marketing blog portfolio website homepage restaurant shop sitemap \
               ranking",
};
const PERFORMANCE: Skill = Skill {
    text: prompt_file!("skills/performance"),
    keywords: "perform slow fast speed lag optimi thousand large game canvas chart gallery \
               infinite",
};
const DATA: Skill = Skill {
    text: prompt_file!("skills/data"),
    keywords: "data save saving store stored keep persist shar team everyone colleague member \
               sync live realtime sign log account user visitor submi response collect record \
               track backend server localstorage",
};
const SHORT_DATA: &str = prompt_file!("skills/data-short");

impl Skill {
    fn matches(&self, request: &str) -> bool {
        let request = request.to_lowercase();
        let mut words = request.split(|c: char| !c.is_alphanumeric());
        words.any(|word| {
            self.keywords
                .split(' ')
                .any(|keyword| word.starts_with(keyword))
        })
    }
}

/// Returns as many of the skills that the request calls for as fit in `room`.
pub(super) async fn choose(
    conversation: &Conversation<'_>,
    room: usize,
) -> Result<String, RunError> {
    let is_new = conversation.is_new_project();
    let has_images = !conversation.context.run.input.images.is_empty();
    let is_nextjs = conversation.draft.template.framework == Framework::Next;

    let mut chosen = data_skill(conversation, room).await?;

    let candidates = [
        (DESIGN, is_new || has_images),
        (ACCESSIBILITY, is_new),
        (SEO, is_new && is_nextjs),
        (PERFORMANCE, false),
    ];
    for (skill, is_always_wanted) in candidates {
        let is_wanted = is_always_wanted || skill.matches(conversation.request());
        if is_wanted && chosen.len() + skill.text.len() < room {
            chosen.push_str(skill.text);
            chosen.push('\n');
        }
    }

    Ok(chosen)
}

/// Returns whether the app has shared data, or may be about to.
pub async fn needs_data_skill(conversation: &Conversation<'_>) -> Result<bool, RunError> {
    let context = conversation.context;
    let start = context.files.tree(&conversation.draft.start).await?;
    let is_wanted = conversation.is_new_project()
        || start.get(RULES_FILE).is_some()
        || attached::all(conversation).any(|file| file.kind == AttachedFileKind::Table)
        || DATA.matches(conversation.request());

    let is_path_mode = context.config.preview.origin.is_some();
    Ok(is_wanted && !is_path_mode)
}

/// Returns the advice on shared data if it is needed, in the longest form that fits in `room`, and
/// what the app has stored.
///
/// A project that lacks today's data client, and cannot be given it, is taught the HTTP routes.
pub async fn data_skill(conversation: &Conversation<'_>, room: usize) -> Result<String, RunError> {
    if !needs_data_skill(conversation).await? {
        return Ok(String::new());
    }

    let template = conversation.draft.template;
    let usage = match conversation.draft.client_copy().await? {
        ClientCopy::Missing => prompt_file!("skills/data-http"),
        ClientCopy::Earlier => concat!(
            prompt_file!("skills/data-earlier"),
            prompt_file!("skills/data-http")
        ),
        ClientCopy::Current | ClientCopy::Replaceable if template.has_packages() => {
            prompt_file!("skills/data-react")
        }
        ClientCopy::Current | ClientCopy::Replaceable => prompt_file!("skills/data-plain"),
    };

    let mut forms = [DATA.text, SHORT_DATA].into_iter();
    let Some(advice) = forms.find(|advice| advice.len() + usage.len() + 2 < room) else {
        return Ok(String::new());
    };
    let mut text = format!("{advice}\n{usage}\n");

    if let Some(stored) = conversation.stored_data() {
        let lines = stored.split_inclusive('\n');
        let count = count_fitting(lines.clone().map(str::len), room - text.len());
        text.extend(lines.take(count));
    }

    Ok(text)
}

#[cfg(test)]
mod tests;
