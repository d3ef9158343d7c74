//! Publishes a version as the project's site.

use serde_json::json;

use super::{build_or_fail, open_version};
use crate::apps::{
    DataPermissions, SiteMove, copy_documents, owner_permissions, plan_publication, withdraw_copy,
};
use crate::pipeline::{CheckMode, Pipeline, PipelineError, RunContext, Target};
use crate::protocol::data::{DATA_MISFIT, DataSet, OPENS_DATA, Opening};
use crate::protocol::ids::Digest;
use crate::protocol::log::{EventBody, Status, StatusChange};
use crate::protocol::operations::AuditAction;
use crate::protocol::sites::{Audience, SiteEvent, StartingData};
use crate::store::{Actor, Effect, ProjectRow};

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
    /// Whether the owner has agreed that stored documents do not fit the version's types.
    pub confirm_misfits: bool,
    pub data: StartingData,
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
    let site_move = plan_move(context, &draft.project, &tree, publication).await?;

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

    if publication.data == StartingData::Preview && site_move.plan.is_first {
        context.log_progress(&build.step, "Copying the preview's data");
        copy_documents(&site_move.preview, &site_move.site, &by).await?;
    }

    let mut effects = access_effects(&by, &site_move.site, publication.audience);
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

/// Works out what the publication does to the site's data. Fails if that needs a confirmation which
/// the owner has not given.
///
/// The request was checked the same way, but documents may have been stored during the build.
async fn plan_move(
    context: RunContext<'_>,
    project: &ProjectRow,
    tree: &Digest,
    publication: Publication<'_>,
) -> Result<SiteMove, PipelineError> {
    let Publication {
        version,
        audience,
        data,
        ..
    } = publication;
    let storage = context.data_storage();
    if context.store.published_trees(&project.id).await?.is_empty() {
        let [_, site] = DataSet::both(&project.id);
        withdraw_copy(&owner_permissions(storage.clone(), &site, Default::default(), None).await?)
            .await?;
    }

    let site_move = plan_publication(
        &storage,
        context.files,
        project,
        (version, tree),
        audience,
        data,
    )
    .await?;

    let plan = &site_move.plan;
    let (reason, finding) = if !publication.confirm_access && !plan.openings.is_empty() {
        (OPENS_DATA, Opening::describe_all(version, &plan.openings))
    } else if !publication.confirm_misfits && !plan.misfits.is_empty() {
        (DATA_MISFIT, plan.describe_misfits())
    } else {
        return Ok(site_move);
    };

    let message = format!("{finding} The site has not changed. Publish again, and confirm that.");
    Err(PipelineError::failed(reason, message))
}

/// Returns the effects that set the site's audience, and what its data set remembers.
fn access_effects(by: &Actor, site: &DataPermissions, audience: Option<Audience>) -> Vec<Effect> {
    let project = &site.set.project;

    let mut effects = Vec::new();
    if let Some(audience) = audience {
        effects.push(Effect::SetSiteAudience(
            by.clone(),
            project.clone(),
            audience,
        ));
    }
    effects.push(Effect::SetSiteRules(
        by.clone(),
        project.clone(),
        site.policy.access.clone(),
    ));
    effects.push(Effect::SetRenames(
        site.set.clone(),
        site.policy.renames.clone(),
    ));
    effects
}
