//! The problems that the server adds to those which the browser reports.

use crate::limits;
use crate::protocol::runs::{Problem, Severity};
use crate::protocol::text::to_sentence;
use crate::sandbox::SandboxError;

/// The code of a page that crashes the browser. `guest/visitor/judge/findings.ts` gives it too.
pub const PAGE_CRASHES: &str = "page_crashes";
/// The code of a page that uses up the memory. That file gives this one too.
pub const OUT_OF_MEMORY: &str = "out_of_memory";

const MEMORY_CAUSE: &str = "It makes very large or very many canvases, images, Blobs or arrays, \
                            or collects data without end.";
const TIME_CAUSE: &str = "A loop never ends, or the pages do far too much work as they load.";

/// Describes a check that the app brought to an end while `route` was loading.
pub fn interruption(route: String, error: &SandboxError) -> Problem {
    let mut problem = match error {
        SandboxError::OutOfMemory(megabytes) => {
            let message = format!("The page {route} uses more than {megabytes} MB of memory.");
            Problem::new(Severity::Error, OUT_OF_MEMORY, message).with_cause(MEMORY_CAUSE)
        }
        SandboxError::TimedOut(seconds) => {
            let message = format!(
                "The app's pages were still loading after {seconds} seconds, at the page {route}."
            );
            Problem::new(Severity::Error, "out_of_time", message).with_cause(TIME_CAUSE)
        }
        error => {
            let message = format!("the page {route} crashes the browser check: {error}");
            Problem::new(Severity::Error, PAGE_CRASHES, to_sentence(&message))
                .with_cause(MEMORY_CAUSE)
        }
    };

    problem.route = Some(route);
    problem
}

/// Names the pages that were left out, because a page broke the tab or the app has too many.
pub fn unvisited(routes: &[String], broke_down: bool) -> Problem {
    let routes = routes.join(", ");
    if broke_down {
        let message = format!("The check could not go on to these pages: {routes}");
        return Problem::new(Severity::Warning, "check_incomplete", message);
    }

    let limit = limits::CHECKED_ROUTES;
    let message = format!("{limit} pages were checked, and these were not: {routes}");
    Problem::new(Severity::Info, "could_not_check", message)
}
