//! Tests that a bubblewrap which does not isolate is found out before any code runs.

use std::ffi::OsStr;

use tokio::process::Command;

use super::*;
use crate::sandbox::Sandbox;
use crate::sandbox::tests::{shared_cache, small_spec};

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
        let original = self.engine.command(spec, supervisor);
        let mut args: Vec<_> = original.as_std().get_args().collect();
        // They come after `--unshare-all`, which would override them.
        args.splice(1..1, self.extra_flags.iter().map(OsStr::new));

        let mut command = Command::new(&self.engine.bwrap);
        command.args(args).env_clear();
        if self.engine.server_is_root {
            command.uid(NOBODY).gid(NOBODY);
        }

        Ok(Box::new(BubblewrapInstance::spawn(command).await?))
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
