//! Sends requests to a supervisor and reads its responses, as lines of JSON.

use futures_util::StreamExt;
use serde::de::DeserializeOwned;
use tokio::io::AsyncWriteExt;
use tokio_util::codec::{FramedRead, LinesCodec};

use super::SandboxError;
use super::engines::{Reader, Writer};
use super::messages::{Request, Response};
use crate::limits;
use crate::protocol::text::shorten;

/// How far output may go past its limit, since the supervisor may cut a character in two.
const OUTPUT_MARGIN: usize = 4;

/// Receives output as it comes: the pipe's number, and the text. Pipe 1 is stderr where that is
/// sent apart, and pipe 0 is everything else.
pub type OnOutput<'a> = &'a mut (dyn FnMut(usize, &str) + Send);

/// The server's ends of a supervisor's stdin and stdout.
pub struct Connection {
    stdin: Writer,
    lines: FramedRead<Reader, LinesCodec>,
}

impl Connection {
    pub fn new(stdin: Writer, stdout: Reader) -> Self {
        let codec = LinesCodec::new_with_max_length(limits::GUEST_LINE_BYTES);
        Self {
            stdin,
            lines: FramedRead::new(stdout, codec),
        }
    }

    /// Sends a request, passes on its output, and returns its result. With no request, it only
    /// reads a result, which is how the greeting arrives.
    ///
    /// The error is `Died` if the supervisor is gone or breaks the protocol.
    pub async fn exchange<T: DeserializeOwned>(
        &mut self,
        request: Option<&Request<'_>>,
        on_output: OnOutput<'_>,
    ) -> Result<T, SandboxError> {
        if let Some(request) = request {
            self.send(request).await.ok_or(SandboxError::Died)?;
        }

        // The supervisor applies the limit too, but it is not trusted to.
        let mut remaining = output_limit(request) + OUTPUT_MARGIN;
        loop {
            let (pipe, text) = match self.receive().await.ok_or(SandboxError::Died)? {
                Response::Ok(value) => return Ok(value),
                Response::Error(error) => return Err(SandboxError::Failed(shorten(&error, 300))),
                Response::Output(text) => (0, text),
                Response::Stderr(text) => (1, text),
            };

            // Empty texts count too, or there could be no end of them.
            let size = text.len().max(1);
            remaining = remaining.checked_sub(size).ok_or(SandboxError::Died)?;
            on_output(pipe, &text);
        }
    }

    async fn send(&mut self, request: &Request<'_>) -> Option<()> {
        let mut line = serde_json::to_vec(request).ok()?;
        line.push(b'\n');

        self.stdin.write_all(&line).await.ok()?;
        self.stdin.flush().await.ok()
    }

    async fn receive<T: DeserializeOwned>(&mut self) -> Option<Response<T>> {
        let line = self.lines.next().await?.ok()?;
        serde_json::from_str(&line).ok()
    }
}

/// Returns how many bytes of output a request may produce.
fn output_limit(request: Option<&Request<'_>>) -> usize {
    match request {
        Some(Request::Run(run)) => run.output_bytes,
        Some(Request::Call { .. }) => limits::COMMAND_OUTPUT_BYTES,
        _ => 0,
    }
}
