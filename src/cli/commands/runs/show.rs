//! How a run is printed: in detail by `runs show`, and as a row by `runs list`.

use std::io;

use crate::cli::args::Format;
use crate::cli::output::list::Row;
use crate::cli::output::{self, describe};
use crate::protocol::runs::Run;
use crate::protocol::text::{shorten, wire_name};

/// Prints a run's status, usage, problems and steps.
pub fn print_run(run: &Run, format: Format) -> io::Result<()> {
    if format.json {
        return output::json(run);
    }

    print_summary(run)?;

    if let Some(quote) = &run.quote {
        output::line(&format!("\n{}", describe::quote(quote, &run.id)))?;
    }

    if let Some(error) = &run.error {
        output::line(&format!("\n{error}"))?;
    } else if let Some(report) = &run.report {
        let text = report.text();
        if !text.is_empty() {
            output::line(&format!("\n{text}"))?;
        }
    }

    if let (Some(report), Some(project)) = (&run.report, &run.project_id) {
        for remedy in report
            .problems
            .iter()
            .filter_map(|problem| problem.remedy.as_ref())
        {
            output::line(&describe::remedy(remedy, project))?;
        }
    }

    output::line("")?;
    print_steps(run)
}

fn print_summary(run: &Run) -> io::Result<()> {
    output::line(&run.name)?;
    output::line(&format!("Run      {}", run.id))?;

    let status = describe::status(run);
    match &run.reason {
        Some(reason) => output::line(&format!("Status   {status} ({reason})"))?,
        None => output::line(&format!("Status   {status}"))?,
    }

    if let Some(author) = &run.author {
        output::line(&format!("Author   {author}"))?;
    }
    if let Some(earlier) = &run.resumed_from {
        output::line(&format!("Resumes  {earlier}"))?;
    }
    if let Some(url) = &run.pull_request_url {
        output::line(&format!("Opened   {url}"))?;
    }
    for (name, value) in &run.labels {
        output::line(&format!("Label    {name}: {value}"))?;
    }
    if let Some(project) = &run.project_id {
        output::line(&format!("Project  {project}"))?;
    }

    if run.replay {
        output::line("Usage    none: this is a replay")
    } else {
        output::line(&format!("Usage    {}", describe::run_usage(run)))
    }
}

fn print_steps(run: &Run) -> io::Result<()> {
    let rows = run.steps.iter().map(|timed| {
        [
            timed.step.id.clone(),
            wire_name(timed.step.state),
            timed.step.attempt.to_string(),
            describe::elapsed(timed.started_at, timed.ended_at),
        ]
    });
    output::table(["STEP", "STATE", "ATTEMPT", "TIME"], rows)?;

    if run.steps_omitted > 0 {
        output::line(&format!("and {} more", run.steps_omitted))?;
    }
    Ok(())
}

impl Row<5> for Run {
    const PLURAL: &str = "runs";
    const HEADER: [&str; 5] = ["RUN", "STATUS", "STARTED", "NAME", "OUTCOME"];

    fn cursor(&self) -> String {
        self.id.to_string()
    }

    fn cells(&self) -> [String; 5] {
        let mut outcome = Vec::new();
        if let Some(reason) = &self.reason {
            outcome.push(shorten(reason, 40));
        }
        if let Some(url) = &self.pull_request_url {
            outcome.push(url.clone());
        }

        [
            self.id.to_string(),
            describe::status(self).to_owned(),
            describe::age(self.created_at),
            shorten(&self.name, 60),
            outcome.join(" "),
        ]
    }
}
