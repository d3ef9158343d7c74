//! Publishes a version as the project's site.

use serde_json::json;

use super::{build_or_fail, open_version};
use crate::pipeline::{CheckMode, Pipeline, PipelineError, RunContext, Target};
use crate::protocol::data::{OPENS_DATA, Opening};
use crate::protocol::ids::Digest;
use crate::protocol::log::{EventBody, Status, StatusChange};
use crate::protocol::operations::AuditAction;
use crate::protocol::sites::{Audience, SiteEvent};
use crate::store::{Effect, ProjectRow};

/// What the owner asked to publish.
#[derive(Clone, Copy)]
pub struct Publication<'a> {
    pub version: i64,
    /// The name that the site is to be served under.
    pub name: &'a str,
    /// Who may open the site, if that is to change.
    pub audience: Option<Audience>,
    /// Whether the owner has agreed that stored documents are opened to more people.
    pub confirm_access: bool,
}

/// Makes a production build of a version, and moves the site to it if it passes the checks.
pub async fn run(
    context: RunContext<'_>,
    publication: Publication<'_>,
) -> Result<(), PipelineError> {
    let Publication { version, name, .. } = publication;
    let (mut draft, tree) = open_version(context, version).await?;

    let failure = format!("Version {version} fails its checks, so the site has not changed.");
    let mut pipeline = Pipeline::new(&draft, Target::Site { name });
    let mut build =
        build_or_fail(&mut pipeline, &mut draft, CheckMode::AsIs, None, &failure).await?;

    // Only the operator can waive the browser check, by turning it off.
    if context.config.checks.browser && !build.report.visited {
        let message = format!(
            "The browser check could not run, so the site has not changed.\n{}",
            build.report.text()
        );
        return Err(PipelineError::failed("browser_unavailable", message));
    }

    context.files.precompress(&mut build.site.files).await?;
    let mut effects = access_effects(context, &draft.project, &tree, publication).await?;

    let by = context.run.actor();

    // The name is claimed last, since a live site keeps its old one until it moves.
    if !context
        .store
        .claim_site_name(&by, &draft.project.id, name)
        .await?
    {
        let message = format!("The name {name} was taken meanwhile, so the site has not changed.");
        return Err(PipelineError::failed("name_taken", message));
    }

    let published = SiteEvent {
        build_id: build.id.clone(),
        version,
        site_url: context.config.app_url(name),
    };
    let events = vec![
        EventBody::Site(published).in_step(&build.step),
        EventBody::progress("The site is published").into(),
    ];
    let details = json!({"version": version, "name": name, "run": context.run.id});
    let entry = by.did(AuditAction::SitePublished, &draft.project.id);
    effects.push(Effect::Audit(Box::new(entry.with(details))));
    effects.push(pipeline.store_build(build, version).await?);
    effects.push(Effect::End(StatusChange::with_reason(
        Status::Succeeded,
        "published",
    )));

    Ok(context.log.commit_events(events, effects).await?)
}

/// Returns the effects that set the site's audience and data rules. Fails if they would open stored
/// documents without the owner's confirmation.
///
/// The request was checked the same way, but documents may have been stored during the build.
async fn access_effects(
    context: RunContext<'_>,
    project: &ProjectRow,
    tree: &Digest,
    publication: Publication<'_>,
) -> Result<Vec<Effect>, PipelineError> {
    let audience = publication.audience;
    let change = context
        .files
        .rules_after_publishing(context.store, context.config, project, tree, audience)
        .await?;

    if !publication.confirm_access && !change.openings.is_empty() {
        let opened = Opening::describe_all(publication.version, &change.openings);
        let message =
            format!("{opened} The site has not changed. Publish again, and confirm that.");
        return Err(PipelineError::failed(OPENS_DATA, message));
    }

    let by = context.run.actor();
    let mut effects = Vec::new();
    if let Some(audience) = audience {
        effects.push(Effect::SetSiteAudience(
            by.clone(),
            project.id.clone(),
            audience,
        ));
    }
    effects.push(Effect::SetSiteRules(by, project.id.clone(), change.rules));

    Ok(effects)
}
