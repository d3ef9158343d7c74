//! Routes for sign-in, accounts and members.

mod account;
mod members;
mod passwords;
mod session;
mod sessions;
mod sso;

use utoipa_axum::routes;

use super::common::ApiRouter;

pub use self::account::quota_headers;
pub use self::members::find_member;

pub fn router() -> ApiRouter {
    ApiRouter::new()
        .routes(routes!(account::change_account))
        .routes(routes!(account::list_tokens, account::create_token))
        .routes(routes!(account::revoke_token))
        .routes(routes!(account::list_keys, account::add_key))
        .routes(routes!(account::delete_key))
        .routes(routes!(account::get_quota))
        .routes(routes!(members::list_users))
        .routes(routes!(members::change_user))
        .routes(routes!(members::reset_password))
        .routes(routes!(members::transfer_projects))
        .routes(routes!(
            members::list_invitations,
            members::create_invitation
        ))
        .routes(routes!(members::revoke_invitation))
        .routes(routes!(
            session::get_session,
            session::sign_in,
            session::sign_out
        ))
        .routes(routes!(passwords::create_first_admin))
        .routes(routes!(passwords::check_invitation))
        .routes(routes!(passwords::accept_invitation))
        .routes(routes!(passwords::change_password))
        .routes(routes!(passwords::request_reset))
        .routes(routes!(
            sessions::list_sessions,
            sessions::end_other_sessions
        ))
        .routes(routes!(sessions::end_session))
        .routes(routes!(
            sessions::list_user_sessions,
            sessions::end_user_sessions
        ))
        .routes(routes!(sso::start_sso))
        .routes(routes!(sso::finish_sso))
}
