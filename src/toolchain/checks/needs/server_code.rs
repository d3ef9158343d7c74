//! Finds the parts of an app that can only run on a server.

use super::{Sources, list};
use crate::protocol::runs::{Problem, Remedy, Severity};

/// Each kind of server code that its text gives away, with a regular expression for that.
const KINDS: [(&str, &str); 4] = [
    ("server actions", r#"(?m)^\s*["']use server["']"#),
    ("server functions", r"\bcreateServerFn\("),
    (
        "route actions",
        r"export (async function|function|const) action\b",
    ),
    (
        "server",
        concat!(
            r#"(?m)^import (\w+|\{ Hono \}).* from ["'](express|fastify|koa|hono)["']"#,
            r#"|require\(["'](express|fastify|koa)["']\)|= (Flask|FastAPI)\("#,
        ),
    ),
];
/// Matches a route of TanStack Start that answers requests by itself.
const TANSTACK_API_ROUTE: &str = r"createFileRoute\([\s\S]*\bserver:\s*\{\s*handlers\b";
/// The folders whose files Vercel and Netlify run as functions.
const FUNCTION_FOLDERS: [&str; 2] = ["api/", "netlify/functions/"];
const MIDDLEWARE_FILES: [&str; 2] = ["middleware", "proxy"];

/// Returns a warning for each kind of server code that the app has.
pub fn notices(sources: &Sources) -> Vec<Problem> {
    let mut api_routes = sources.matching(TANSTACK_API_ROUTE);
    for (path, text) in sources.iter() {
        let is_function = FUNCTION_FOLDERS
            .iter()
            .any(|folder| path.starts_with(folder));
        if is_function || is_next_api_route(path, text) {
            api_routes.push(path);
        }
    }

    let mut problems = Vec::from_iter(notice("API routes", &api_routes));
    for (kind, pattern) in KINDS {
        problems.extend(notice(kind, &sources.matching(pattern)));
    }
    problems.extend(middleware_notice(sources));
    problems
}

/// Returns whether a file is an API route of Next.js whose answer cannot be saved as a file.
///
/// An answer can be saved if the route says so, or if it depends on nothing but the app's own data.
pub fn is_next_api_route(path: &str, text: &str) -> bool {
    let path = path.strip_prefix("src/").unwrap_or(path);
    if path.starts_with("pages/api/") {
        return true;
    }

    let is_handler = path.starts_with("app/") && without_extension(path).ends_with("/route");
    is_handler && !text.contains("force-static") && !has_constant_answer(text)
}

fn has_constant_answer(text: &str) -> bool {
    let signs_of_state = [
        "POST",
        "PUT",
        "PATCH",
        "DELETE",
        "process.env",
        "fetch(",
        "Date",
        "random",
    ];
    let imports_only_data = text
        .lines()
        .filter(|line| line.contains("from '") || line.contains("from \""))
        .all(|line| line.contains("next/server") || line.contains(".json"));

    text.contains("GET()") && imports_only_data && !signs_of_state.iter().any(|s| text.contains(s))
}

/// Returns the remedy of asking the agent to do without `what`.
pub fn port_request(what: &str) -> Remedy {
    let prompt = format!(
        "Port {what}, so that the app works with no server. Keep shared data in the data API. \
         Put no secret in the app, and tell me what cannot be ported."
    );
    Remedy::AskAgent { prompt }
}

fn notice(kind: &str, paths: &[&str]) -> Option<Problem> {
    let first = paths.first()?;
    let paths = list(paths);

    let message = format!("The app's {kind} cannot run here, where only front ends do: {paths}.");
    let remedy = port_request(&format!("the app's {kind} ({paths})"));
    Some(
        Problem::new(Severity::Warning, "server_code", message)
            .with_path(first)
            .with_remedy(remedy),
    )
}

fn middleware_notice(sources: &Sources) -> Option<Problem> {
    let (path, _) = sources.iter().find(|(path, text)| {
        let name = without_extension(path.strip_prefix("src/").unwrap_or(path));
        MIDDLEWARE_FILES.contains(&name) && text.contains("next")
    })?;

    let message = "The app's middleware runs only while it is built, so every visitor gets the \
                   pages of one who is not signed in.";
    Some(
        Problem::new(Severity::Warning, "server_code", message)
            .with_path(path)
            .with_remedy(port_request(&format!("the middleware in {path}"))),
    )
}

fn without_extension(path: &str) -> &str {
    path.rsplit_once('.').map_or(path, |(stem, _)| stem)
}
