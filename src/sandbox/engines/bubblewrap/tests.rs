//! Tests that a bubblewrap which does not isolate is found out before any code runs.

use super::*;
use crate::sandbox::Sandbox;
use crate::sandbox::tests::{shared_cache, shell, small_spec};

/// The real engine, with more flags on its command line.
struct Misconfigured {
    engine: Bubblewrap,
    extra_flags: &'static [&'static str],
}

#[async_trait]
impl Engine for Misconfigured {
    async fn start(
        &self,
        spec: &Spec,
        supervisor: &str,
    ) -> Result<Box<dyn Instance>, SandboxError> {
        // The flags come after `--unshare-all`, which would override them.
        let mut command = self.engine.bwrap_command(spec)?;
        command.args(self.extra_flags);
        self.engine.add_arguments(&mut command, spec, supervisor);

        Ok(Box::new(BubblewrapInstance::spawn(command).await?))
    }

    fn browser(&self) -> Result<Browser, &'static str> {
        self.engine.browser()
    }

    fn advice(&self, stderr: &str) -> &'static str {
        self.engine.advice(stderr)
    }

    fn grant_access(&self, path: &Path) -> io::Result<()> {
        self.engine.grant_access(path)
    }
}

async fn start_error(extra_flags: &'static [&'static str]) -> SandboxError {
    let engine = Misconfigured {
        engine: Bubblewrap::find(&shared_cache()).await.unwrap(),
        extra_flags,
    };
    Sandbox::start(&engine, &small_spec()).await.err().unwrap()
}

#[tokio::test]
async fn a_sandbox_that_is_not_isolated_is_refused() {
    for (flags, expected) in [
        (&["--share-net"][..], "shares the server's net namespace"),
        (&["--dir", "/home"], "can see /home"),
        (&["--tmpfs", "/opt/more"], "can write to /opt/more"),
    ] {
        let error = start_error(flags).await;
        assert!(
            matches!(&error, SandboxError::NotIsolated(reason) if reason.contains(expected)),
            "{error}"
        );
    }
}

#[tokio::test]
async fn an_unknown_flag_is_explained_as_an_old_bubblewrap() {
    let error = start_error(&["--from-the-future"]).await.to_string();
    assert!(error.contains("bubblewrap 0.8 or later"), "{error}");
}

#[tokio::test]
async fn a_sandbox_sees_none_of_the_hosts_settings_or_home_folders() {
    let engine = Bubblewrap::find(&shared_cache()).await.unwrap();
    let mut sandbox = Sandbox::start(&engine, &small_spec()).await.unwrap();

    let (_, output) = shell(&mut sandbox, "ls /").await;
    assert!(output.contains("usr"), "{output}");
    for folder in ["etc", "home", "root", "var"] {
        assert!(!output.lines().any(|line| line == folder), "{output}");
    }
}
