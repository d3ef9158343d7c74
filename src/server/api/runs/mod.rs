//! Routes that start, follow and control runs.

mod approvals;
mod changes;
mod chat;
mod chat_stream;
mod enhance;
mod events;
mod lifecycle;
mod live;
mod messages;
mod mirrors;
mod recordings;

use utoipa::OpenApi;
use utoipa_axum::routes;

use self::live::{LiveMessage, LiveRequest};
use super::common::ApiRouter;

/// The schemas of the WebSocket's messages, which no handler names.
#[derive(OpenApi)]
#[openapi(components(schemas(LiveRequest, LiveMessage)))]
struct WebSocketSchemas;

pub fn router() -> ApiRouter {
    ApiRouter::with_openapi(WebSocketSchemas::openapi())
        .routes(routes!(lifecycle::list_runs, mirrors::create_mirror))
        .routes(routes!(
            lifecycle::get_run,
            lifecycle::change_run,
            lifecycle::delete_run
        ))
        .routes(routes!(lifecycle::cancel_run))
        .routes(routes!(approvals::approve_run))
        .routes(routes!(approvals::decline_run))
        .routes(routes!(changes::list_changes))
        .routes(routes!(changes::get_run_file))
        .routes(routes!(chat::send_chat))
        .routes(routes!(chat::resume_chat))
        .routes(routes!(chat::get_chat))
        .routes(routes!(enhance::enhance_prompt))
        .routes(routes!(events::get_events, mirrors::add_events))
        .routes(routes!(events::get_transcript))
        .routes(routes!(live::follow_runs))
        .routes(routes!(messages::send_message))
        .routes(routes!(messages::get_image))
        .routes(routes!(messages::get_attachment))
        .routes(routes!(mirrors::renew_tokens))
        .routes(routes!(mirrors::send_heartbeat))
        .routes(routes!(mirrors::end_run))
        .routes(routes!(recordings::get_recording))
        .routes(routes!(recordings::get_example))
        .routes(routes!(recordings::start_replay))
}
