//! Stores a checked build, and moves the preview to it in the commit that ends the run.

use super::checkpoint::Checkpoint;
use super::{CheckedBuild, Draft, Pipeline, PipelineError, RunContext};
use crate::apps::policy_in_force;
use crate::protocol::data::{DataSet, Policy};
use crate::protocol::log::{BuildEvent, Event, EventBody, Status, StatusChange};
use crate::protocol::sites::AppKind;
use crate::protocol::text::to_json;
use crate::store::{Effect, NewBuild};

impl Pipeline<'_> {
    /// Makes the draft the project's next version, moves the preview to it and ends the run.
    pub async fn preview_as_new_version(
        &self,
        draft: &Draft<'_>,
        build: CheckedBuild,
    ) -> Result<(), PipelineError> {
        // A project has one active run, so its head cannot have moved. If it had, the primary key
        // of `versions` would refuse this number.
        let number = draft.project.version.unwrap_or(0) + 1;
        let tree = self.context.files.save_tree(&draft.tree).await?;

        // A run's changes are read from its checkpoints, and automatic fixes may have changed the
        // draft since the last one.
        let checkpoint = Effect::StoreTurn {
            body: to_json(&Checkpoint::Previewed).into_bytes(),
            draft: tree.clone(),
        };
        let version = Effect::AddVersion {
            number,
            tree,
            kept: None,
        };

        self.move_preview(draft, build, number, vec![checkpoint, version])
            .await
    }

    /// Moves the preview to a build of `version` and ends the run, in one commit with `effects`.
    pub(super) async fn move_preview(
        &self,
        draft: &Draft<'_>,
        build: CheckedBuild,
        version: i64,
        mut effects: Vec<Effect>,
    ) -> Result<(), PipelineError> {
        let config = self.context.config;
        let preview_name = self.context.preview_name(&draft.project);
        let manifest_url = format!(
            "{}/api/v1/builds/{}/manifest",
            config.public_origin(),
            build.id
        );

        let build_event = BuildEvent {
            build_id: build.id.clone(),
            draft: false,
            version: Some(version),
            preview_url: Some(config.app_url(&preview_name)),
            manifest_url: Some(manifest_url),
        };
        let mut events = vec![EventBody::Build(build_event).in_step(&build.step)];
        self.record_changed_rules(draft, &mut events, &mut effects)
            .await?;
        events.push(EventBody::progress("The preview is ready").into());

        // Nothing can follow the commit that ends the run. A run that resumes seeds nothing twice.
        draft.seed_preview(&build.step).await?;

        effects.push(self.store_build(build, version).await?);
        effects.push(Effect::End(StatusChange::with_reason(
            Status::Succeeded,
            "built",
        )));

        Ok(self.context.log.commit_events(events, effects).await?)
    }

    /// Adds to a commit what follows from the draft's data.json. The preview's data remembers its
    /// renames and, if its rules differ from those in force, the log and the audit trail say so.
    async fn record_changed_rules(
        &self,
        draft: &Draft<'_>,
        events: &mut Vec<Event>,
        effects: &mut Vec<Effect>,
    ) -> Result<(), PipelineError> {
        let RunContext {
            store, files, run, ..
        } = self.context;
        let set = DataSet {
            project: draft.project.id.clone(),
            app: AppKind::Preview,
        };

        let before = policy_in_force(store, files, &set).await?.policy;
        let rules = files.rules(&draft.tree).await?.unwrap_or_default();
        let after = Policy::new(rules, before.renames.clone());

        let mut collections = after.describe_change(&before.access);
        collections.retain(|access| access.changed);
        if !collections.is_empty() {
            events.push(EventBody::Access { collections }.into());
        }

        let entry = run
            .actor()
            .changed_rules(&set.project, set.app, &before.access, &after.access);
        effects.extend(entry.map(|entry| Effect::Audit(Box::new(entry))));
        if after.renames != before.renames {
            effects.push(Effect::SetRenames(set, after.renames));
        }
        Ok(())
    }

    /// Stores a build's files, and returns the effect that records it as a build of `version`.
    pub(super) async fn store_build(
        &self,
        build: CheckedBuild,
        version: i64,
    ) -> Result<Effect, PipelineError> {
        let output = self.context.files.save_tree(&build.site.files).await?;

        Ok(Effect::AddBuild(NewBuild {
            id: build.id,
            version,
            purpose: self.settings.purpose,
            base: self.settings.base.clone(),
            output,
            report: build.report.problems,
            thumbnail: build.thumbnail,
        }))
    }
}
