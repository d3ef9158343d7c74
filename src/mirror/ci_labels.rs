//! Labels a run with what a CI job's environment says about where it runs.

use crate::protocol::runs::Labels;

/// How one CI system names a job. Each template is a list of parts, separated by spaces, that are
/// joined without them. A part such as `$NAME` stands for that environment variable.
struct CiSystem {
    repository: &'static str,
    commit: &'static str,
    job_url: &'static str,
}

const SYSTEMS: [CiSystem; 5] = [
    // GitHub Actions
    CiSystem {
        repository: "$GITHUB_REPOSITORY",
        commit: "$GITHUB_SHA",
        job_url: "$GITHUB_SERVER_URL / $GITHUB_REPOSITORY /actions/runs/ $GITHUB_RUN_ID",
    },
    // GitLab
    CiSystem {
        repository: "$CI_PROJECT_PATH",
        commit: "$CI_COMMIT_SHA",
        job_url: "$CI_JOB_URL",
    },
    // Buildkite
    CiSystem {
        repository: "$BUILDKITE_REPO",
        commit: "$BUILDKITE_COMMIT",
        job_url: "$BUILDKITE_BUILD_URL",
    },
    // CircleCI
    CiSystem {
        repository: "$CIRCLE_PROJECT_USERNAME / $CIRCLE_PROJECT_REPONAME",
        commit: "$CIRCLE_SHA1",
        job_url: "$CIRCLE_BUILD_URL",
    },
    // Jenkins
    CiSystem {
        repository: "$GIT_URL",
        commit: "$GIT_COMMIT",
        job_url: "$BUILD_URL",
    },
];

/// Returns the `repository`, `commit` and `job` labels of the first CI system that sets any.
pub fn ci_labels() -> Labels {
    SYSTEMS
        .iter()
        .map(CiSystem::labels)
        .find(|labels| !labels.is_empty())
        .unwrap_or_default()
}

impl CiSystem {
    fn labels(&self) -> Labels {
        let templates = [
            ("repository", self.repository),
            ("commit", self.commit),
            ("job", self.job_url),
        ];

        let mut labels = Labels::default();
        for (name, template) in templates {
            if let Some(value) = expand(template) {
                labels.insert(name.to_owned(), value);
            }
        }
        labels
    }
}

/// Fills in a template. Returns `None` if one of its variables is unset or empty.
fn expand(template: &str) -> Option<String> {
    let mut text = String::new();
    for part in template.split(' ') {
        match part.strip_prefix('$') {
            Some(name) => text += &std::env::var(name).ok().filter(|value| !value.is_empty())?,
            None => text += part,
        }
    }
    Some(text)
}
