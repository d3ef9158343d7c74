//! Images in a run: those attached to messages, which the app may use, and screenshots for the model.

use super::act::Done;
use super::turn::{Outcome, Verdict};
use super::{Halt, Work};
use crate::protocol::log::Body;
use crate::protocol::projects::ProjectPath;
use crate::protocol::runs::{Problem, Severity};
use crate::protocol::text::sentence;
use crate::toolchain::{BuildError, Sight, capped};

impl Work<'_> {
    /// An attachment may be a private mock-up, so it joins the project only once the code names it.
    pub(super) async fn adopt_attachments(&mut self, step: &str) -> Result<(), Halt> {
        let earlier = self.history.images();
        let attachments: Vec<_> = self
            .run
            .input
            .images
            .iter()
            .chain(earlier)
            .cloned()
            .collect();
        for attachment in attachments {
            let named = attachment.path.trim_start_matches('/');
            let Ok(path) = ProjectPath::new(&format!("{}{named}", self.template.public_folder()))
            else {
                continue;
            };

            let files = &self.agent.files;
            if self.draft.get(path.as_str()).is_some()
                || files
                    .search(&self.draft, named, |path| self.template.protects(path))
                    .await?
                    .items
                    .is_empty()
            {
                continue;
            }

            for problem in self
                .write(&path, files.get(&attachment.hash).await?, step)
                .await?
                .problems
            {
                self.log.push(Body::Problem(problem).in_step(step));
            }
        }

        Ok(())
    }

    pub(super) async fn screenshot(
        &mut self,
        route: &str,
        step: &str,
        call: &str,
    ) -> Result<Done, Halt> {
        let toolchain = &self.agent.toolchain;
        let none = |why: &str| {
            Ok(Done::new(
                Verdict::Unanswered,
                sentence(&format!("there is no screenshot: {why}")),
            ))
        };

        if let Some(why) = toolchain
            .lacks_browser()
            .or((!self.sees).then_some("this model is not sent images"))
        {
            return none(why);
        }

        let Some(route) = Some(format!("/{}", route.trim().trim_start_matches(['/', '\\'])))
            .filter(|route| !route.contains("://"))
        else {
            return none("give a path of this app, such as /about");
        };

        self.adopt_attachments(step).await?;
        let toured = async {
            self.install_missing(&format!("install-{call}"), step)
                .await?;
            match toolchain
                .build(self.target(), &self.draft, &mut |_| {})
                .await?
            {
                Ok(site) => {
                    toolchain
                        .tour(self.target(), &site, Sight::Page(&route))
                        .await
                }
                Err(problems) => Err(BuildError::Project(format!(
                    "the app does not build.\n{}",
                    listed(problems)
                ))),
            }
        };

        let (problems, picture) = match toured.await {
            Err(BuildError::Project(why)) => return none(&why),
            tour => tour.map(|tour| (tour.problems, tour.picture))?,
        };
        let Some(picture) = picture else {
            return none(&listed(problems));
        };

        let text = format!(
            "A screenshot of {route} follows, 1280 by 800 pixels.\n{}",
            listed(problems)
        );
        let outcome = Outcome {
            image: Some(self.agent.files.put(picture).await?),
            ..Outcome::new(Verdict::Answered, text.trim_end())
        };

        Ok(Done {
            outcome,
            problems: Vec::new(),
            exit_code: None,
        })
    }
}

fn listed(problems: Vec<Problem>) -> String {
    let grave = capped(problems)
        .into_iter()
        .filter(|problem| problem.severity != Severity::Info);
    grave
        .map(|problem| problem.in_full())
        .collect::<Vec<_>>()
        .join("\n")
}
