//! Published sites, and who may open an app.

mod audience;
mod site;

pub use self::audience::{AppKind, Audience, AudienceChange, Audiences, PreviewLink, Visitor};
pub use self::site::{
    BuildPurpose, Domain, ExportFormat, NameCheck, NameError, NewDomain, NewPublication,
    ReservedName, Rollback, Site, SiteBuild, SiteChange, SiteNews, check_site_name,
};
