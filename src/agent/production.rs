//! Runs that make a production build of a version: for the site, or to be downloaded. They leave the preview alone.

use super::checks::Manner;
use super::{Halt, Work, template};
use crate::files::Tree;
use crate::protocol::data::{OPENS_DATA, Opening};
use crate::protocol::ids::Digest;
use crate::protocol::log::{Body, Status, StatusChange};
use crate::protocol::sites::{Audience, BuildPurpose, SiteNews};
use crate::store::Effect;

impl Work<'_> {
    pub(super) async fn publish_site(
        &mut self,
        version: i64,
        name: &str,
        audience: Option<Audience>,
        confirm_access: bool,
    ) -> Result<(), Halt> {
        let config = &self.agent.config;
        (self.recipe.origin, self.recipe.base) = (config.app_origin(name), config.app_base(name));
        let tree = self.take_version(version, BuildPurpose::Site).await?;
        let failure = format!("Version {version} fails its checks, so the site has not changed.");
        let (mut built, report) = self.check_as_is(None, Manner::AsIs, &failure).await?;

        // Only the operator can waive it.
        if config.checks.browser && !report.visited {
            let error = format!(
                "The browser check could not run, so the site has not changed.\n{}",
                report.text()
            );
            return Err(Halt::fail("browser_unavailable", error));
        }

        self.agent.files.precompress(&mut built.site.files).await?;

        // The request was judged the same way, but documents may have been stored while the version was built.
        let change = self
            .agent
            .files
            .rules_after_publishing(&self.agent.store, config, &self.project, &tree, audience)
            .await?;
        if !confirm_access && !change.openings.is_empty() {
            let opened = Opening::describe_all(version, &change.openings);
            return Err(Halt::fail(
                OPENS_DATA,
                format!("{opened} The site has not changed. Publish again, and confirm that."),
            ));
        }

        // A live site keeps its old name until now.
        if !self
            .agent
            .store
            .claim_site_name(&self.project.id, name)
            .await?
        {
            return Err(Halt::fail(
                "name_taken",
                format!("The name {name} was taken meanwhile, so the site has not changed."),
            ));
        }

        let news = SiteNews {
            build_id: built.id.clone(),
            version,
            site_url: config.app_url(name),
        };

        let events = vec![
            Body::Site(news).in_step(&built.step),
            Body::progress("The site is published").into(),
        ];
        let end = Effect::End(StatusChange::because(Status::Succeeded, "published"));
        let opened = audience.map(|audience| Effect::OpenSite(self.project.id.clone(), audience));
        let rules = Effect::SetSiteRules(self.project.id.clone(), change.rules);
        let effects = opened
            .into_iter()
            .chain([rules, self.keep_build(built, report, version).await?, end])
            .collect();

        Ok(self.log.commit_events(events, effects).await?)
    }

    pub(super) async fn package(&mut self, version: i64) -> Result<(), Halt> {
        self.recipe.base.clear();
        self.take_version(version, BuildPurpose::Export).await?;
        let (built, report) = self
            .check_as_is(
                None,
                Manner::Anyway,
                &format!("Version {version} does not build."),
            )
            .await?;

        let end = Effect::End(StatusChange::because(Status::Succeeded, "packaged"));
        let events = vec![Body::progress("The built site can be downloaded").into()];
        Ok(self
            .log
            .commit_events(
                events,
                vec![self.keep_build(built, report, version).await?, end],
            )
            .await?)
    }

    /// Makes a version the draft, and gives the digest of its files.
    async fn take_version(&mut self, number: i64, purpose: BuildPurpose) -> Result<Digest, Halt> {
        let version = self.agent.store.version(&self.project.id, number).await?;
        let version = version
            .ok_or_else(|| Halt::fail("nothing_to_build", "The project has no such version."))?;
        self.draft = Tree::clone(&*self.agent.files.tree(&version.tree).await?);
        (self.template, self.recipe.purpose) = (template(&version.template)?, purpose);
        Ok(version.tree)
    }
}
