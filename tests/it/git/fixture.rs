//! A project with a remote repository, for the tests of pulls and conflicts.

use crate::support::*;

/// A project that has pushed its first version to `team/app`.
pub struct Fixture {
    pub forge: Forge,
    pub kiln: Kiln,
    pub project: String,
    pub url: String,
}

impl Fixture {
    /// Imports a page and these files as a project, and pushes it.
    pub async fn new(files: &[(&str, &str)]) -> Self {
        Self::with("", files).await
    }

    /// Does what [`Self::new`] does, on a server with these settings.
    pub async fn with(settings: &str, files: &[(&str, &str)]) -> Self {
        let forge = Forge::start().await;
        let kiln = Kiln::without_browser(&format!("{settings}\n{}", forge.allowed()), []).await;
        let mut all_files = vec![("index.html", "<p>Hi")];
        all_files.extend(files);
        let (project, _) = kiln.import(zipped(all_files)).await;

        let origin = format!("http://{}", forge.address);
        Home::finish(&mut kiln.client(&["git", "login", &origin]), FORGE_TOKEN)
            .await
            .ok();

        let url = forge.create("team/app", true);
        let fixture = Self {
            forge,
            kiln,
            project,
            url,
        };
        fixture.connect(&fixture.url, "main").await;
        fixture.push().await;

        fixture
    }

    pub async fn connect(&self, url: &str, branch: &str) {
        self.kiln
            .cli(&format!(
                "git connect {} {url} --branch {branch}",
                self.project
            ))
            .await
            .ok();
    }

    pub async fn push(&self) {
        self.kiln
            .cli(&format!("git push {}", self.project))
            .await
            .ok();
    }

    pub async fn pull(&self) {
        self.kiln
            .cli(&format!("git pull {}", self.project))
            .await
            .ok();
    }

    /// Posts to a route under the project.
    pub async fn post(&self, route: &str, body: Value) -> (u16, Value) {
        self.kiln
            .post(&format!("/projects/{}/{route}", self.project), body)
            .await
    }

    /// Sends a request that starts a run, and waits for the run's end.
    pub async fn finish(&self, route: &str, body: Value) {
        let (status, response) = self.post(route, body).await;
        assert_eq!(status, 202, "{response}");

        let run = response.get("run").unwrap_or(&response);
        self.kiln.follow(text(&run["id"])).await.log().await;
    }

    /// Asserts that a request is refused with 409 and this code, and returns the error's details.
    pub async fn refused(&self, route: &str, body: Value, code: &str) -> Value {
        let (status, response) = self.post(route, body).await;
        assert_eq!(status, 409, "{response}");
        assert_eq!(response["error"]["code"], code, "{response}");

        response["error"]["details"].clone()
    }

    /// Tries a pull that must conflict, and returns the conflicts.
    pub async fn conflicts(&self) -> Value {
        self.refused("pull", json!({}), "diverged").await
    }

    pub async fn save(&self, path: &str, content: &str) {
        self.kiln.save(&self.project, path, content).await;
    }

    pub async fn file(&self, path: &str) -> Option<String> {
        self.kiln.source(&self.project, path).await
    }

    /// Commits what a shell script changes to the branch, as someone else would.
    pub fn commit_on_remote(&self, script: &str) {
        self.forge.commit("team/app", script);
    }

    /// Runs git in the remote repository.
    pub fn git(&self, args: &[&str]) -> String {
        git(&self.forge.bare("team/app"), args)
    }

    /// Returns the paths on `main`, separated by spaces.
    pub fn paths_on_branch(&self) -> String {
        self.git(&["ls-tree", "-r", "--name-only", "main"])
            .replace('\n', " ")
    }
}

/// A file with enough lines for changes that do not touch each other.
pub const LIST: &str = "one\ntwo\nthree\nfour\nfive\n";
