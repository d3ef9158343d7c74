//! Says what an app lacks here, such as a variable or its server, and which errors come from that.

use std::collections::HashSet;

use super::Round;
use crate::pipeline::PipelineError;
use crate::protocol::log::State;
use crate::protocol::runs::{Operation, Problem, Severity, Stage};
use crate::toolchain::port_request;

/// The code with which `guest/visitor` reports a page's requests to a server that is not there.
const SERVER_CALL: &str = "server_call";
/// Part of the error that `guest/next` puts on a page which its server could not render.
const UNRENDERED_PAGE: &str = "This page could not be rendered";

impl Round<'_, '_> {
    /// Lists what an imported app needs, as the round's last step. It is not repeated after each
    /// edit, where it would bury the news.
    pub(super) async fn list_needs(&mut self) -> Result<(), PipelineError> {
        let operation = self.context.run.input.operation();
        let is_arrival = matches!(operation, Operation::Import | Operation::Rebuild);
        if !self.draft.template.imported || !is_arrival {
            return Ok(());
        }

        let context = self.context;
        let sources = context.toolchain.read_sources(&self.draft.tree).await?;
        let mut needs = sources.needs(&self.pipeline.settings.variables);
        needs.retain(|need| {
            self.problems
                .iter()
                .all(|known| known.remedy != need.remedy)
        });
        if needs.is_empty() {
            return Ok(());
        }

        let step = self.step_id("needs");
        context.log.start_step(&step, "Missing parts", None, None);
        for mut need in needs {
            need.stage = Some(Stage::Static);
            context.log_problem(&step, need.clone());
            self.problems.push(need);
        }
        context.log.end_step(&step, State::Succeeded);

        Ok(())
    }

    /// Names the cause of each of a stage's errors that a missing variable or server explains.
    pub(super) async fn explain_errors(
        &self,
        stage: Stage,
        problems: &mut Vec<Problem>,
    ) -> Result<(), PipelineError> {
        let runs_app = matches!(stage, Stage::Build | Stage::Browser);
        if !runs_app || !problems.iter().any(Problem::is_error) {
            return Ok(());
        }

        let sources = self
            .context
            .toolchain
            .read_sources(&self.draft.tree)
            .await?;
        sources.explain(&self.pipeline.settings.variables, problems);
        if !self.draft.template.imported {
            return Ok(());
        }

        let routes = blame_missing_server(problems);

        // An app's first preview need not wait for the pages that lack its server. From then on,
        // their errors are existing ones, and any other is new.
        if self.pipeline.is_for_preview() && self.draft.project.preview_version.is_none() {
            problems.retain(|problem| !problem.message.contains(UNRENDERED_PAGE));
            for problem in problems.iter_mut().filter(|problem| problem.is_error()) {
                let route = problem.route.as_ref();
                if route.is_some_and(|route| route != "/" && routes.contains(route)) {
                    problem.severity = Severity::Warning;
                }
            }
        }

        Ok(())
    }
}

/// Keeps one report of each call to the server, however many pages make it.
pub(super) fn merge_server_calls(problems: &mut Vec<Problem>) {
    let mut seen = HashSet::new();
    problems.retain(|problem| {
        let route = problem.route.as_deref().unwrap_or_default();
        problem.code != SERVER_CALL || seen.insert(problem.message.replacen(route, "", 1))
    });
}

/// Explains the errors of the pages that called a server in vain, and returns those pages.
fn blame_missing_server(problems: &mut [Problem]) -> Vec<String> {
    let routes: Vec<_> = problems
        .iter()
        .filter(|problem| problem.code == SERVER_CALL)
        .filter_map(|problem| problem.route.clone())
        .collect();

    for problem in problems {
        if let Some(route) = &problem.route
            && routes.contains(route)
            && problem.is_error()
            && problem.remedy.is_none()
        {
            let remedy = port_request(&format!("the server code that the page {route} calls"));
            problem.cause = Some("The page got no answer from the app's server code.".to_owned());
            problem.remedy = Some(Box::new(remedy));
        }
    }

    routes
}
