//! Reads the path of a request for an app.

use axum::http::header;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Redirect, Response};

use crate::protocol::projects::{PathError, ProjectPath};

/// The path that takes files.
const UPLOAD_PATH: &str = "_files";
/// The path that tells a page who is visiting.
const VISITOR_PATH: &str = "_auth/visitor";
/// The path that starts a sign-in.
pub const SIGN_IN_PATH: &str = "_auth/sign-in";
/// The path that signs a visitor out.
pub const SIGN_OUT_PATH: &str = "_auth/sign-out";
/// The path that the product sends a browser back to, with its ticket.
pub const ENTER_PATH: &str = "_auth/enter";
/// The path of a preview link.
pub const LINK_PATH: &str = "_auth/link";

/// What a path on an app's origin asks for.
#[derive(Clone, Copy, PartialEq)]
pub enum Route<'a> {
    /// The data API, with the part of the path that follows `_data`.
    Data(&'a str),
    /// The route that takes a file for the data API.
    Upload,
    Visitor,
    SignIn(SignInRoute),
    /// One of the app's own files or pages.
    File,
}

/// The routes by which a visitor signs in to an app, and out of it.
#[derive(Clone, Copy, PartialEq)]
pub enum SignInRoute {
    Start,
    RedeemTicket,
    FollowLink,
    SignOut,
}

impl<'a> Route<'a> {
    /// Returns the route of a decoded path.
    pub fn of(path: &'a str) -> Self {
        match path {
            UPLOAD_PATH => Self::Upload,
            VISITOR_PATH => Self::Visitor,
            SIGN_IN_PATH => Self::SignIn(SignInRoute::Start),
            SIGN_OUT_PATH => Self::SignIn(SignInRoute::SignOut),
            ENTER_PATH => Self::SignIn(SignInRoute::RedeemTicket),
            LINK_PATH => Self::SignIn(SignInRoute::FollowLink),
            _ => match split_first(path) {
                // No collection or id has a dot, so an app's own files there are still served.
                ("_data", rest) if !rest.contains('.') || is_document_file(rest) => {
                    Self::Data(rest)
                }
                _ => Self::File,
            },
        }
    }

    /// Returns the same in path mode, where an app may ask from the root or from under its name.
    pub fn of_shared_origin(path: &'a str) -> Self {
        match Self::of(path) {
            Self::File => Self::of(split_first(path).1),
            route => route,
        }
    }
}

/// Returns whether a path under `_data` has a document's id in its place. A field's name may follow
/// that, and have a dot.
fn is_document_file(path: &str) -> bool {
    let (id, field) = split_first(split_first(path).1);
    id.starts_with("doc_") && !field.is_empty()
}

/// Splits a decoded path into its first segment and the rest, which may be empty.
pub fn split_first(path: &str) -> (&str, &str) {
    path.split_once('/').unwrap_or((path, ""))
}

/// Returns whether a decoded path lies under `base`, which is empty or a slash and a name.
pub fn is_under(base: &str, path: &str) -> bool {
    base.is_empty() || base.strip_prefix('/') == Some(split_first(path).0)
}

/// Redirects a request to the same path under `base`.
pub fn redirect_under(base: &str, request: &Parts) -> Response {
    let path = request.uri.path_and_query();
    let target = format!("{base}{}", path.map_or("/", |path| path.as_str()));
    let caching = [(header::CACHE_CONTROL, "no-store")];
    (caching, Redirect::temporary(&target)).into_response()
}

/// Decodes a URL's path, and removes the slashes at its ends, so the root is empty. Returns `None`
/// for a path that is malformed or could lead out of the app.
pub fn decode(path: &str) -> Option<String> {
    if !path.split('%').skip(1).all(starts_with_hex_pair) {
        return None;
    }

    let decoded = percent_encoding::percent_decode_str(path);
    let decoded = decoded.decode_utf8().ok()?;
    if decoded.contains('\0') {
        return None;
    }

    let mut segments = Vec::new();
    for segment in decoded.split('/') {
        if matches!(segment, "" | ".") {
            continue;
        }
        // No file has a name that is too long or like a drive's, but a client-side route may.
        if let Err(PathError::Parent | PathError::Character) = ProjectPath::new(segment) {
            return None;
        }
        segments.push(segment);
    }
    Some(segments.join("/"))
}

fn starts_with_hex_pair(text: &str) -> bool {
    let pair = text.as_bytes().first_chunk::<2>();
    pair.is_some_and(|pair| pair.iter().all(u8::is_ascii_hexdigit))
}

#[cfg(test)]
mod tests {
    use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
    use proptest::prelude::*;

    use super::*;
    use crate::fuzz;

    const PARTS: &[&str] = &[
        "/", ".", "..", "a", "./", "~/", "C:/", "é", " ", "\\", "%", "%2e", "%2F", "%5c", "%00",
        "%0a", "%25", "%c3", "%a9", "%c0%af", "%2",
    ];

    proptest! {
        #![proptest_config(fuzz::config(5000))]

        #[test]
        fn a_request_names_only_what_is_inside_the_app(path in fuzz::joined(PARTS), long: bool) {
            let padding = "x".repeat(if long { 300 } else { 0 });
            let decoded = decode(&(path + &padding)).unwrap_or_default();
            if !decoded.is_empty() {
                prop_assert!(decoded.split('/').all(|name| !matches!(name, "" | "." | "..")));
                prop_assert!(!decoded.contains(|c: char| c == '\\' || c.is_control()));
            }
        }

        #[test]
        fn a_valid_path_is_read_back_from_a_manifest_and_found_by_its_address(
            path in fuzz::joined(PARTS),
        ) {
            let Ok(path) = ProjectPath::new(&path) else {
                return Ok(());
            };
            prop_assert_eq!(serde_json::from_value(path.as_str().into()).ok(), Some(path.clone()));

            let address = utf8_percent_encode(path.as_str(), NON_ALPHANUMERIC);
            prop_assert_eq!(decode(&format!("/{address}")), Some(path.to_string()));
        }
    }
}
