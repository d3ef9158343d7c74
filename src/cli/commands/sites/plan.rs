//! What `appkiln projects publish` says and asks before it publishes.

use std::io::{self, IsTerminal};

use anyhow::{Result, bail};

use crate::cli::output::{describe, note, prompt};
use crate::protocol::sites::{PublishPlan, StartingData};
use crate::protocol::text::to_sentence;

/// Prints who will see what, and what needs the owner's attention.
pub fn print(project: &str, plan: &PublishPlan) {
    if !plan.access.is_empty() {
        note(&describe::access("on the site", &plan.access));
    }

    for role in &plan.unheld_roles {
        note(&format!(
            "! Nobody has the role {role} yet. To give it: appkiln projects people {project} \
             --add EMAIL --role {role}"
        ));
    }
    for opening in &plan.openings {
        note(&format!("! {}", to_sentence(&opening.message)));
    }
    print_misfits(plan);
}

/// Prints which stored documents do not fit the version.
pub fn print_misfits(plan: &PublishPlan) {
    for misfit in &plan.misfits {
        note(&format!("! {}", misfit.message));
    }
}

/// Asks whether the site starts with the preview's data, if that is a choice and there is somebody
/// to ask.
pub fn ask_for_data(plan: &PublishPlan) -> Result<StartingData> {
    if !plan.offers_data() {
        return Ok(StartingData::Empty);
    }

    let documents = match plan.preview_documents {
        1 => "1 document".to_owned(),
        count => format!("{count} documents"),
    };
    if !io::stdin().is_terminal() {
        note(&format!(
            "The site starts empty, without the preview's {documents}, since `--data preview` was \
             not given."
        ));
        return Ok(StartingData::Empty);
    }

    let question = format!(
        "Start the site empty, or with a copy of the preview's {documents}? [EMPTY/preview] "
    );
    loop {
        let Some(answer) = prompt::ask(&question)? else {
            bail!("nothing was published");
        };
        match answer.trim().to_lowercase().as_str() {
            "" | "e" | "empty" => return Ok(StartingData::Empty),
            "p" | "preview" => return Ok(StartingData::Preview),
            _ => {}
        }
    }
}
