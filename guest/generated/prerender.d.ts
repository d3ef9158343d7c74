// Generated from Rust types. To update it, run: UPDATE_GUEST_TYPES=1 cargo test --lib guest_types

/**
 * A page that the app's server code could not render while the app was built.
 */
export type FailedPage = { route: string,
/**
 * The message of its error.
 */
reason: string, };
