//! Builds a project that has no build tool, and whose files are its site.

use lol_html::{HtmlRewriter, Settings, element};

use super::BuiltSite;
use crate::files::Tree;
use crate::protocol::projects::ProjectPath;
use crate::toolchain::{BuildError, Toolchain};

impl Toolchain {
    /// Returns the files that are for visitors, with their addresses moved under `base`.
    pub(super) async fn build_plain(
        &self,
        source: &Tree,
        base: &str,
    ) -> Result<BuiltSite, BuildError> {
        let mut files = self.files.without_secrets(source).await?;
        files.retain(|path| !is_hidden(path));
        // These are the notes for the agent.
        files.remove(&ProjectPath::from_static("AGENTS.md"));

        if !base.is_empty() {
            self.move_under_base(&mut files, base).await?;
        }
        Ok(BuiltSite {
            files,
            ..BuiltSite::default()
        })
    }

    async fn move_under_base(&self, files: &mut Tree, base: &str) -> Result<(), BuildError> {
        let pages: Vec<_> = files
            .iter()
            .filter(|(path, _)| path.extension() == "html")
            .map(|(path, entry)| (path.clone(), entry.hash.clone()))
            .collect();

        for (path, hash) in pages {
            if let Some(page) = add_base(&self.files.get(&hash).await?, base) {
                self.files.write(files, path, page.into()).await?;
            }
        }
        Ok(())
    }
}

fn is_hidden(path: &ProjectPath) -> bool {
    let mut names = path.as_str().split('/');
    names.any(|name| name.starts_with('.') && name != ".well-known")
}

/// Puts `base` before each address in a page that starts at the root. Returns `None` for a page
/// that cannot be parsed.
fn add_base(page: &[u8], base: &str) -> Option<Vec<u8>> {
    let handler = element!("[href], [src], [action], [poster]", |element| {
        for name in ["href", "src", "action", "poster"] {
            let address = element.get_attribute(name).unwrap_or_default();
            if address.starts_with('/') && !address.starts_with("//") {
                element.set_attribute(name, &format!("{base}{address}"))?;
            }
        }
        Ok(())
    });

    let mut output = Vec::new();
    let settings = Settings::new().append_element_content_handler(handler);
    let mut rewriter = HtmlRewriter::new(settings, |bytes: &[u8]| output.extend_from_slice(bytes));
    rewriter.write(page).ok()?;
    rewriter.end().ok()?;
    Some(output)
}
