//! A step's transcript and a run's log, as text.

use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::limits;
use crate::protocol::api::ErrorAnswer;
use crate::protocol::ids::{RunId, Seq};
use crate::protocol::log::{StoredEvent, Transcript};
use crate::server::auth::caller::Viewer;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{Path, Query};
use crate::server::state::ServerState;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Whose {
    /// A step's id. Without it, what belongs to no step: the run's own log.
    step: Option<String>,
}

/// A transcript as it stands, with each attempt marked. Under its cap it keeps the newest attempts, cut at a whole line.
#[utoipa::path(get, path = "/runs/{id}/transcript", params(("id" = String, Path), Whose),
    responses((status = 200, body = String, content_type = "text/plain"), (status = "default", body = ErrorAnswer)))]
pub async fn get_transcript(
    State(server): ServerState,
    viewer: Viewer,
    Path(id): Path<RunId>,
    Query(Whose { step }): Query<Whose>,
) -> Result<Response, ApiError> {
    let run = viewer.run(&server, &id).await?.run;
    let cap = run
        .input
        .mirrored()
        .map_or(limits::TRANSCRIPT_KB, |mirrored| mirrored.transcript_kb);
    let mut transcript = Transcript::new(step, cap * 1024);
    let mut after = Seq(0);
    let channel = (&id).into();
    let head = server
        .store
        .channel(&channel)
        .await?
        .map(|state| state.head);

    while Some(after) < head {
        let page = server
            .store
            .events(&channel, after, limits::EVENT_PAGE)
            .await?;
        page.iter()
            .filter_map(StoredEvent::typed)
            .for_each(|event| transcript.apply(&event));
        let Some(last) = page.last() else { break };

        after = last.seq;
    }

    let text = transcript
        .finish()
        .ok_or_else(|| ApiError::not_found("step"))?;
    Ok((
        [
            (header::CONTENT_TYPE, "text/plain; charset=utf-8"),
            (header::CONTENT_SECURITY_POLICY, "sandbox"),
        ],
        text,
    )
        .into_response())
}
