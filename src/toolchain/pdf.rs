//! Extracts the text of a PDF. `guest/pdf` does so in a sandbox, so that a file which crashes or
//! floods its parser costs the server nothing.

use serde::{Deserialize, Serialize};

use super::{BuildError, Toolchain};
use crate::limits;
use crate::sandbox::{Program, Sandbox, Spec};

const EXTRACTOR: Program<PdfJob, PdfText> = guest!("pdf");
const PATH: &str = "/tmp/attached.pdf";

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
struct PdfJob {
    path: String,
    max_chars: usize,
}

/// The text of a PDF's first pages.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct PdfText {
    pub pages: Vec<String>,
    pub page_count: usize,
}

impl Toolchain {
    /// Returns a PDF's text. Its sandbox holds nothing else, and ends with the call.
    pub async fn read_pdf(&self, bytes: &[u8]) -> Result<PdfText, BuildError> {
        let _slot = self.take_slot().await;
        let spec = Spec::new(&self.config.sandbox, Vec::new());
        let mut sandbox = Sandbox::start(self.engine().await?, &spec).await?;

        let job = PdfJob {
            path: PATH.to_owned(),
            max_chars: limits::PDF_CHARS,
        };
        sandbox.write_file(PATH, bytes).await?;
        Ok(sandbox.call(&EXTRACTOR, &job, limits::PDF_TIMEOUT).await?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sandbox::declarations::Declarations;

    #[test]
    fn guest_types_are_current() {
        Declarations::new("pdf")
            .declare::<PdfJob>()
            .declare::<PdfText>()
            .assert_current();
    }
}
