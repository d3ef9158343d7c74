//! A picture of a site's front page, taken by Chromium in a sandbox of its own.

use std::path::{Path, PathBuf};

use super::transfer::PROJECT;
use super::{BuildError, Builder};
use crate::files::Tree;
use crate::limits;
use crate::protocol::Digest;
use crate::sandbox::{Mount, Sandbox, Spec};

const CAMERA: &str = include_str!(concat!(env!("OUT_DIR"), "/guest/camera.js"));
const PICTURE: &str = "/tmp/thumbnail.jpeg";

/// The program itself, with no link or wrapper in between.
pub fn find_browser(cache: &Path) -> Option<PathBuf> {
    let known =
        [cache.join("toolchains/bin/chromium-headless-shell"), "/usr/lib/chromium/chromium-headless-shell".into()];
    let on_path =
        ["chromium-headless-shell", "chrome-headless-shell"].into_iter().filter_map(|name| which::which(name).ok());
    known.into_iter().chain(on_path).find_map(|program| program.canonicalize().ok())
}

impl Builder {
    pub fn takes_thumbnails(&self) -> bool {
        self.config.checks.browser && find_browser(&self.cache).is_some()
    }

    /// Stores a JPEG of 640 by 400 pixels.
    pub async fn thumbnail(&self, site: &Tree) -> Result<Digest, BuildError> {
        let failed = |why: &str| BuildError::Project(why.to_owned());
        let browser = find_browser(&self.cache).ok_or_else(|| failed("Chromium is not installed"))?;
        let mut mounts: Vec<_> = ["/etc/fonts"]
            .into_iter()
            .filter(|at| Path::new(at).exists())
            .map(|at| Mount::ReadOnly(at.into(), at))
            .collect();
        let program = match (browser.parent().filter(|folder| !folder.starts_with("/usr")), browser.file_name()) {
            (Some(folder), Some(name)) => {
                mounts.push(Mount::ReadOnly(folder.to_owned(), "/opt/browser"));
                Path::new("/opt/browser").join(name)
            }
            _ => browser.clone(),
        };

        let _slot = self.slot().await;
        let mut sandbox = Sandbox::start(self.engine().await?, &Spec::new(&self.config.sandbox, mounts)).await?;
        self.fill(&mut sandbox, site).await?;
        sandbox.put("/tmp/camera.mjs", CAMERA.as_bytes()).await?;
        let argv = ["node", "/tmp/camera.mjs", &program.to_string_lossy(), PICTURE];
        sandbox.run(&argv, PROJECT, limits::THUMBNAIL_TIME, &mut |text| tracing::debug!(text, "Chromium")).await?;
        let picture = sandbox
            .get(PICTURE)
            .await
            .ok()
            .filter(|bytes| bytes.starts_with(b"\xff\xd8") && bytes.len() <= limits::THUMBNAIL_BYTES);
        Ok(self.files.put(picture.ok_or_else(|| failed("Chromium made no picture"))?.into()).await?)
    }
}
