//! Routes that send the agent a message, and read the images and files that came with one.

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};

use crate::limits;
use crate::meter::ModelError;
use crate::protocol::ids::{ProjectId, RunId, UserId};
use crate::protocol::runs::{
    AttachedFile, Attachment, FileError, ImageError, NewFile, NewImage, NewMessage, Run, RunInput,
    RunSource,
};
use crate::protocol::team::Access;
use crate::protocol::text::single_line;
use crate::queue::RunRequest;
use crate::server::api::billing::parse_run_budget;
use crate::server::api::common::admission::{
    admit_with_blobs, check_funds, check_rate_limits, respond_with_run,
};
use crate::server::api::common::responses::serve_user_file;
use crate::server::api::models::parse_builder;
use crate::server::api::team::quota_headers;
use crate::server::auth::caller::{Caller, Viewer};
use crate::server::http::error::ApiError;
use crate::server::http::extract::{Path, RawBody, idempotency_key, parse_json};
use crate::server::http::rate_limit::RateScope;
use crate::server::state::{Server, ServerState};

/// Ask the agent for something.
///
/// With `Accept: text/event-stream`, the response is the run's stream of events.
#[utoipa::path(
    post, path = "/projects/{id}/messages",
    params(("id" = String, Path)),
    request_body = NewMessage,
    responses(
        (status = 202, body = Run),
        (status = 200, body = String, content_type = "text/event-stream"),
    ),
)]
pub async fn send_message(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
    headers: HeaderMap,
    RawBody(body): RawBody<{ limits::MESSAGE_BODY_BYTES }>,
) -> Result<Response, ApiError> {
    let result = match admit_message(&server, &caller, id, parse_message(&body), &headers).await {
        Ok(run) => respond_with_run(&server, &caller, run, &headers).await,
        Err(error) => Err(error),
    };

    let Some(limit) = server.config.daily_runs() else {
        return result;
    };
    // The run has been admitted or refused by now. The response must say which, even if the quota
    // cannot be read.
    let Ok(quota) = server.store.quota(&caller.user.id, Some(limit)).await else {
        return result;
    };

    let mut quota_headers = quota_headers(&quota);
    if let Err(error) = &result
        && error.code() == "daily_quota"
    {
        // This replaces the error's own header, so that the two agree to the second.
        let reset = quota_headers["ratelimit-reset"].clone();
        quota_headers.insert(header::RETRY_AFTER, reset);
    }

    Ok((quota_headers, result).into_response())
}

/// Get an image that came with a run's message. The images are numbered from 1.
#[utoipa::path(
    get, path = "/runs/{id}/images/{number}",
    params(("id" = String, Path), ("number" = usize, Path)),
    responses((status = 200, content_type = "image/*"), (status = 304)),
)]
pub async fn get_image(
    State(server): ServerState,
    viewer: Viewer,
    Path((id, number)): Path<(RunId, usize)>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let images = viewer.run(&server, &id).await?.run.input.images;
    let Some(image) = number.checked_sub(1).and_then(|index| images.get(index)) else {
        return Err(ApiError::not_found("image"));
    };

    serve_user_file(&server, &image.path, &image.hash, &headers).await
}

/// Get a spreadsheet, PDF or text file that came with a run's message.
///
/// The files are numbered from 1. A share link does not open them.
#[utoipa::path(
    get, path = "/runs/{id}/attachments/{number}",
    params(("id" = String, Path), ("number" = usize, Path)),
    responses((status = 200, content_type = "*/*"), (status = 304)),
)]
pub async fn get_attachment(
    State(server): ServerState,
    caller: Caller,
    Path((id, number)): Path<(RunId, usize)>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let files = caller.run(&server, &id, Access::View).await?.input.files;
    let Some(file) = number.checked_sub(1).and_then(|index| files.get(index)) else {
        return Err(ApiError::not_found("file"));
    };

    serve_user_file(&server, &file.name, &file.hash, &headers).await
}

/// Checks a message and admits its run. An error in `message` is reported only to a caller who may
/// edit the project.
pub async fn admit_message(
    server: &Server,
    caller: &Caller,
    id: ProjectId,
    message: Result<NewMessage, ApiError>,
    headers: &HeaderMap,
) -> Result<RunId, ApiError> {
    let project = caller.project(server, &id, Access::Edit).await?;
    let message = message?;
    check_content(&message.content)?;
    let idempotency = idempotency_key(headers, &(&id, &message))?;
    let requested_budget = parse_run_budget(server, message.budget_usd)?;
    let builder = parse_builder(server, message.builder.clone().or(project.builder))?;

    let user = &caller.user.id;
    let budgets = &server.config.budgets;
    let requested_model = message.model.as_deref();
    let (source, budget) = match builder {
        None => {
            let model = server.models.choose(user, requested_model).await?;
            let budget = requested_budget.or(budgets.explicit_default());
            check_funds(server, caller, &model, budget, idempotency.as_ref()).await?;
            (RunSource::Model(model), budget)
        }
        Some(id) => {
            let model = choose_builder_model(server, user, &id, requested_model).await?;
            let budget = Some(requested_budget.unwrap_or(budgets.default_budget()));
            if let Some(model) = &model {
                check_funds(server, caller, model, budget, idempotency.as_ref()).await?;
            }
            (RunSource::Builder { id, model }, budget)
        }
    };

    let (images, mut blobs) = decode_images(message.images.as_deref().unwrap_or_default())?;
    let files = decode_files(message.files.as_deref().unwrap_or_default(), &mut blobs)?;
    let mut scopes = vec![RateScope::Messages];
    if !blobs.is_empty() {
        scopes.push(RateScope::Uploads);
    }
    check_rate_limits(server, caller, &scopes, idempotency.as_ref()).await?;

    let input = RunInput {
        images,
        files,
        budget,
        effort: message.effort,
        new_conversation: message.new_conversation,
        ..RunInput::new(message.content, source)
    };
    admit_with_blobs(
        server,
        caller,
        RunRequest::new(id, input, idempotency),
        blobs,
    )
    .await
}

/// Refuses a message's text if it is empty or too long.
pub fn check_content(content: &str) -> Result<(), ApiError> {
    if content.trim().is_empty() {
        let message = "the message is empty; say what to build or change";
        return Err(ApiError::invalid(message).field("content"));
    }
    if content.len() > limits::MESSAGE_BYTES {
        return Err(ApiError::too_large("the message", limits::MESSAGE_BYTES).field("content"));
    }

    Ok(())
}

/// Parses a message. Only one that has images or files may be larger than other JSON bodies.
fn parse_message(body: &[u8]) -> Result<NewMessage, ApiError> {
    let message: NewMessage = parse_json(body)?;
    let is_text_only = message.images.as_ref().is_none_or(Vec::is_empty)
        && message.files.as_ref().is_none_or(Vec::is_empty);
    if is_text_only && body.len() > limits::JSON_BODY_BYTES {
        return Err(ApiError::too_large(
            "the request's body",
            limits::JSON_BODY_BYTES,
        ));
    }

    Ok(message)
}

/// Chooses a builder's model: the requested one, else its own, else the default. Unlike the
/// built-in agent, a builder may run with none.
async fn choose_builder_model(
    server: &Server,
    user: &UserId,
    builder: &str,
    requested: Option<&str>,
) -> Result<Option<String>, ModelError> {
    let settings = server.config.builders.get(builder);
    let named = requested.or(settings.and_then(|settings| settings.model.as_deref()));

    match server.models.choose(user, named).await {
        Err(ModelError::None | ModelError::NoDefault) if named.is_none() => Ok(None),
        chosen => chosen.map(Some),
    }
}

/// Returns a message's images as attachments, and the bytes of each.
fn decode_images(images: &[NewImage]) -> Result<(Vec<Attachment>, Vec<Bytes>), ApiError> {
    if images.len() > limits::IMAGES_PER_MESSAGE {
        let message = format!(
            "a message takes {} images at most",
            limits::IMAGES_PER_MESSAGE
        );
        return Err(ApiError::invalid(message).field("images"));
    }

    let mut attachments = Vec::new();
    let mut blobs = Vec::new();
    for (index, image) in images.iter().enumerate() {
        let (attachment, bytes) = image.decode().map_err(|error| image_error(index, error))?;
        attachments.push(attachment);
        blobs.push(bytes.into());
    }

    Ok((attachments, blobs))
}

/// Describes a message's files, and adds the bytes of each to `blobs`.
fn decode_files(files: &[NewFile], blobs: &mut Vec<Bytes>) -> Result<Vec<AttachedFile>, ApiError> {
    if files.len() > limits::FILES_PER_MESSAGE {
        let message = format!(
            "a message takes {} files at most",
            limits::FILES_PER_MESSAGE
        );
        return Err(ApiError::invalid(message).field("files"));
    }

    let mut attached: Vec<AttachedFile> = Vec::new();
    for (index, new) in files.iter().enumerate() {
        let field = format!("files[{index}]");
        let (file, bytes) = new
            .decode()
            .map_err(|error| file_error(new, error).field(field.clone()))?;

        // The model tells the files apart by their names.
        if attached.iter().any(|earlier| earlier.name == file.name) {
            let message = format!("two files are named {}; rename or remove one", file.name);
            return Err(ApiError::invalid(message).field(field));
        }
        attached.push(file);
        blobs.push(bytes.into());
    }

    Ok(attached)
}

fn file_error(file: &NewFile, error: FileError) -> ApiError {
    let (status, code) = match error {
        FileError::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, "too_large"),
        _ => (StatusCode::BAD_REQUEST, "bad_file"),
    };

    let name = single_line(&file.name, limits::NAME_CHARS);
    ApiError::new(status, code, format!("the file \"{name}\" {error}"))
}

fn image_error(index: usize, error: ImageError) -> ApiError {
    let (status, code) = match error {
        ImageError::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, "too_large"),
        _ => (StatusCode::BAD_REQUEST, "bad_image"),
    };

    let message = format!("image {} {error}", index + 1);
    ApiError::new(status, code, message).field(format!("images[{index}]"))
}
