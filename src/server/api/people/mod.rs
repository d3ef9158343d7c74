//! Routes for whom projects and apps are shared with: groups, collaborators, an app's people and
//! guests, and the directory of apps.

mod app_people;
mod collaborators;
mod directory;
mod groups;
mod registration;

use utoipa_axum::routes;

use super::common::ApiRouter;

pub fn router() -> ApiRouter {
    ApiRouter::new()
        .routes(routes!(groups::list_groups, groups::create_group))
        .routes(routes!(groups::rename_group, groups::delete_group))
        .routes(routes!(groups::list_group_members))
        .routes(routes!(
            groups::add_group_member,
            groups::remove_group_member
        ))
        .routes(routes!(collaborators::list_collaborators))
        .routes(routes!(
            collaborators::set_collaborator,
            collaborators::remove_collaborator
        ))
        .routes(routes!(app_people::list_people))
        .routes(routes!(app_people::set_person, app_people::remove_person))
        .routes(routes!(app_people::make_guest_link))
        .routes(routes!(registration::get_app_sign_in))
        .routes(routes!(registration::register_guest))
        .routes(routes!(directory::list_apps))
        .routes(routes!(directory::get_app_thumbnail))
}
