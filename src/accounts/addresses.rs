//! The addresses of a project's preview and of its versions.
//!
//! In path mode no sign-in can hold, so a preview for the audience `project` is closed by its address alone. That address ends in a mark
//! which only this server can make, and which changes with the project's address epoch: whenever someone loses their right.

use crate::config::Config;
use crate::protocol::ids::BuildId;
use crate::protocol::sites::Audience;
use crate::store::ProjectRow;
use crate::token::Vault;

/// Makes and checks the names under which one project's preview is served.
pub struct PreviewNames<'a> {
    pub config: &'a Config,
    pub vault: &'a Vault,
    /// The name that the project was made with.
    pub plain: &'a str,
    pub audience: Audience,
    pub epoch: i64,
}

impl<'a> PreviewNames<'a> {
    pub fn of(config: &'a Config, vault: &'a Vault, project: &'a ProjectRow) -> Self {
        Self {
            config,
            vault,
            plain: &project.preview_name,
            audience: project.preview_audience,
            epoch: project.address_epoch,
        }
    }

    /// The name of the preview, which follows the work.
    pub fn current(&self) -> String {
        if self.is_secret() {
            self.secret_name(self.plain)
        } else {
            self.plain.to_owned()
        }
    }

    /// The name of one version's build. An old version may show what was since taken out, so no other name leads to it.
    pub fn of_build(&self, build: &BuildId) -> String {
        let stem = build_stem(build);
        if self.is_secret() {
            self.secret_name(&stem)
        } else {
            format!("{stem}-{}", self.vault.mark(build.as_str()))
        }
    }

    /// Whether `name` opens the preview or, with `build`, that build of it. A secret name still works after the preview is made public.
    pub fn accepts(&self, name: &str, build: Option<&BuildId>) -> bool {
        let stem = build.map_or_else(|| self.plain.to_owned(), build_stem);
        let mark = name
            .strip_prefix(&stem)
            .and_then(|rest| rest.strip_prefix('-'))
            .unwrap_or_default();

        if self.config.is_path_mode() && self.vault.is_mark(&self.with_epoch(&stem), mark) {
            return true;
        }

        match build {
            _ if self.is_secret() => false,
            Some(build) => self.vault.is_mark(build.as_str(), mark),
            None => name == self.plain,
        }
    }

    fn is_secret(&self) -> bool {
        self.config.is_path_mode() && self.audience == Audience::Project
    }

    fn secret_name(&self, stem: &str) -> String {
        format!("{stem}-{}", self.vault.mark(&self.with_epoch(stem)))
    }

    fn with_epoch(&self, stem: &str) -> String {
        format!("{stem} {}", self.epoch)
    }
}

/// The build that a name claims to be for. Only [`PreviewNames::accepts`] says whether the name is real.
pub fn claimed_build(name: &str) -> Option<BuildId> {
    let (stem, _mark) = name.rsplit_once('-')?;
    stem.starts_with("bld-")
        .then(|| stem.replace('-', "_").into())
}

fn build_stem(build: &BuildId) -> String {
    build.as_str().replace('_', "-")
}
