//! Takes a draft through the checks to a version, and on to the preview, the site or an export.
//!
//! A [`Draft`] holds the files that a run is changing. A [`Pipeline`] checks and builds a draft for
//! one [`Target`]. Neither knows anything of models: the agent is one caller, and the [`jobs`],
//! which need no model, are the others.

pub mod checkpoint;
mod checks;
mod context;
mod draft;
mod error;
pub mod jobs;
mod prepare;
mod release;

use std::sync::Arc;

use self::checks::Baselines;
use crate::protocol::ids::ProjectId;
use crate::protocol::sites::BuildPurpose;
use crate::toolchain::{self, BuildSettings, Template, WarmLease};

pub use self::checks::{CheckMode, CheckedBuild};
pub use self::context::RunContext;
pub use self::draft::{Draft, EditResult, EditStatus, StreamedFiles};
pub use self::error::PipelineError;
pub use self::prepare::Preparer;

/// What a draft is built for.
#[derive(Clone, Copy)]
pub enum Target<'a> {
    /// The project's preview.
    Preview,
    /// The project's site, served under this name.
    Site { name: &'a str },
    /// A download, to be served from the root of any host.
    Export,
}

/// Checks and builds one run's draft for one target.
pub struct Pipeline<'a> {
    context: RunContext<'a>,
    project: ProjectId,
    template: &'static Template,
    settings: BuildSettings,
    /// Keeps the project's checker, bundler and browser running. Only a preview has one.
    warm_lease: Option<WarmLease>,
    preparer: Arc<Preparer>,
    baselines: Baselines,
}

impl<'a> Pipeline<'a> {
    /// Creates a pipeline for `draft`, whose template must not change afterwards.
    pub fn new(draft: &Draft<'a>, target: Target<'_>) -> Self {
        let context = draft.context;
        let config = context.config;
        let project = &draft.project;

        let preview_name = context.preview_name(project);
        let (purpose, name) = match target {
            Target::Preview => (BuildPurpose::Preview, preview_name.as_str()),
            Target::Site { name } => (BuildPurpose::Site, name),
            Target::Export => (BuildPurpose::Export, preview_name.as_str()),
        };
        let base = match target {
            Target::Preview | Target::Site { .. } => config.app_base(name),
            Target::Export => String::new(),
        };
        let warm_lease = match target {
            Target::Preview => context.toolchain.lease_warm(&project.id, draft.template),
            Target::Site { .. } | Target::Export => None,
        };

        Self {
            context,
            project: project.id.clone(),
            template: draft.template,
            settings: BuildSettings {
                purpose,
                origin: config.app_origin(name),
                base,
                variables: project.variables.clone(),
            },
            warm_lease,
            preparer: Arc::default(),
            baselines: Baselines::default(),
        }
    }

    /// Returns the target in the form that the toolchain's methods take.
    pub fn toolchain_target(&self) -> toolchain::BuildTarget<'_> {
        toolchain::BuildTarget {
            project: &self.project,
            template: self.template,
            settings: &self.settings,
            warm: self.warm_lease.is_some(),
        }
    }

    fn is_for_preview(&self) -> bool {
        self.settings.purpose == BuildPurpose::Preview
    }
}
