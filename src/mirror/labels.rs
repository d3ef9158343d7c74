//! What a CI job's environment says about where it runs.

use crate::protocol::runs::Labels;

/// The repository, the commit and the job's URL, with `$NAME` between spaces for a variable's value.
const SYSTEMS: [[&str; 3]; 5] = [
    [
        "$GITHUB_REPOSITORY",
        "$GITHUB_SHA",
        "$GITHUB_SERVER_URL / $GITHUB_REPOSITORY /actions/runs/ $GITHUB_RUN_ID",
    ],
    ["$CI_PROJECT_PATH", "$CI_COMMIT_SHA", "$CI_JOB_URL"],
    [
        "$BUILDKITE_REPO",
        "$BUILDKITE_COMMIT",
        "$BUILDKITE_BUILD_URL",
    ],
    [
        "$CIRCLE_PROJECT_USERNAME / $CIRCLE_PROJECT_REPONAME",
        "$CIRCLE_SHA1",
        "$CIRCLE_BUILD_URL",
    ],
    ["$GIT_URL", "$GIT_COMMIT", "$BUILD_URL"],
];

pub fn ci_labels() -> Labels {
    let value = |part: &str| match part.strip_prefix('$') {
        Some(name) => std::env::var(name).ok().filter(|value| !value.is_empty()),
        None => Some(part.to_owned()),
    };

    let labels = |system: [&str; 3]| -> Labels {
        let values = system.map(|parts| parts.split(' ').map(value).collect::<Option<String>>());
        ["repository", "commit", "job"]
            .into_iter()
            .zip(values)
            .filter_map(|(name, value)| Some((name.to_owned(), value?)))
            .collect()
    };

    SYSTEMS
        .into_iter()
        .map(labels)
        .find(|labels| !labels.is_empty())
        .unwrap_or_default()
}
