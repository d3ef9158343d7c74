//! The addresses of a project's preview and of its versions.
//!
//! In path mode apps cannot have a sign-in, so a preview for the audience `project` is protected by
//! its address alone. That address ends in a signature that only this server can make. The
//! signature covers the project's address epoch, which rises whenever someone loses access.

use crate::config::Config;
use crate::protocol::ids::BuildId;
use crate::protocol::sites::Audience;
use crate::store::ProjectRow;
use crate::token::Vault;

/// Makes and checks the names under which one project's preview is served.
pub struct PreviewNames<'a> {
    pub config: &'a Config,
    pub vault: &'a Vault,
    /// The preview's name as it was chosen when the project was created.
    pub plain: &'a str,
    pub audience: Audience,
    /// The project's address epoch.
    pub epoch: i64,
}

impl<'a> PreviewNames<'a> {
    pub fn for_project(config: &'a Config, vault: &'a Vault, project: &'a ProjectRow) -> Self {
        Self {
            config,
            vault,
            plain: &project.preview_name,
            audience: project.preview_audience,
            epoch: project.address_epoch,
        }
    }

    /// Returns the name of the preview that follows the work.
    pub fn current(&self) -> String {
        if self.is_secret() {
            self.secret_name(self.plain)
        } else {
            self.plain.to_owned()
        }
    }

    /// Returns the name of one version's build. An old version may show what has since been
    /// removed, so this name cannot be worked out from any other.
    pub fn for_build(&self, build: &BuildId) -> String {
        let stem = build_stem(build);
        if self.is_secret() {
            self.secret_name(&stem)
        } else {
            format!("{stem}-{}", self.vault.sign_name(build.as_str()))
        }
    }

    /// Returns whether `name` opens the preview or, if `build` is given, that build. A secret name
    /// still works after the preview is made public.
    pub fn accepts(&self, name: &str, build: Option<&BuildId>) -> bool {
        let stem = match build {
            Some(build) => build_stem(build),
            None => self.plain.to_owned(),
        };
        let signature = name
            .strip_prefix(&stem)
            .and_then(|rest| rest.strip_prefix('-'))
            .unwrap_or_default();

        if self.config.is_path_mode() && self.vault.verify_name(&self.with_epoch(&stem), signature)
        {
            return true;
        }
        if self.is_secret() {
            return false;
        }

        match build {
            Some(build) => self.vault.verify_name(build.as_str(), signature),
            None => name == self.plain,
        }
    }

    /// Returns whether the preview is protected by a secret address.
    fn is_secret(&self) -> bool {
        self.config.is_path_mode() && self.audience == Audience::Project
    }

    fn secret_name(&self, stem: &str) -> String {
        format!("{stem}-{}", self.vault.sign_name(&self.with_epoch(stem)))
    }

    fn with_epoch(&self, stem: &str) -> String {
        format!("{stem} {}", self.epoch)
    }
}

/// Returns the build that a name claims to be for. Only [`PreviewNames::accepts`] says whether the
/// name is real.
pub fn claimed_build(name: &str) -> Option<BuildId> {
    let (stem, _signature) = name.rsplit_once('-')?;
    stem.starts_with("bld-")
        .then(|| stem.replace('-', "_").into())
}

fn build_stem(build: &BuildId) -> String {
    build.as_str().replace('_', "-")
}
