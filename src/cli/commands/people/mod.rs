//! The commands about whom apps are for: groups, an app's people, and the directory of apps.

pub mod app_people;
pub mod apps;
pub mod groups;
