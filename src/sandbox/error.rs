//! The ways in which a sandbox can fail.

/// Why a sandbox could not be started, or could not finish a request.
#[derive(Debug, thiserror::Error)]
pub enum SandboxError {
    /// The machine lacks something that the engine needs. The text says how to fix that.
    #[error("no sandbox can be started: {0}")]
    Unavailable(String),
    #[error(
        "a new sandbox was not isolated ({0}), so it was destroyed and no code was run. \
         Run `appkiln doctor`"
    )]
    NotIsolated(String),
    #[error(
        "Chromium is installed, but does not work in the sandbox ({0}). \
         Install it again, or check the [sandbox] settings"
    )]
    BrokenBrowser(String),
    /// The server's own side of a browser check failed, which says nothing about the app.
    #[error("the server could not serve the app to the browser check ({0}). Try again")]
    CannotServe(String),
    #[error("it was stopped after {0} seconds")]
    TimedOut(u64),
    #[error("it was stopped for using more than {0} MB of memory")]
    OutOfMemory(u32),
    /// The supervisor exited, or broke the protocol.
    #[error("the sandbox ended unexpectedly")]
    Died,
    /// The supervisor answered with an error. The sandbox can take another request.
    #[error("it failed in the sandbox: {0}")]
    Failed(String),
}

impl SandboxError {
    /// Returns whether the machine's setup is at fault, rather than the code that ran.
    pub fn is_setup_error(&self) -> bool {
        matches!(
            self,
            Self::Unavailable(_)
                | Self::NotIsolated(_)
                | Self::BrokenBrowser(_)
                | Self::CannotServe(_)
        )
    }
}
