//! Published sites, and who may open an app.

mod audience;
mod build;
mod domain;
mod name;
mod site;
mod view_as;

pub use self::audience::{
    AppKind, Audience, AudienceChange, Audiences, NewPreviewLink, PreviewLink, Visitor,
};
pub use self::build::{BuildPurpose, ExportFormat};
pub use self::domain::{Domain, NewDomain};
pub use self::name::{NameCheck, ReservedName, SiteNameError, check_site_name};
pub use self::site::{
    NewPublication, PublishPlan, Rollback, Site, SiteBuild, SiteChange, SiteEvent, StartingData,
};
pub use self::view_as::{ViewAs, ViewAsChoice, ViewAsChoices};
