// Generated from Rust types. To update it, run: UPDATE_GUEST_TYPES=1 cargo test --lib guest_types

/**
 * A problem as a check in a sandbox reports it. The project's code may have tampered with it.
 */
export type Finding = {
/**
 * Only what breaks the app is an error.
 */
severity: "info" | "warning" | "error",
/**
 * The kind of problem, such as `syntax_error`.
 */
code: string, message: string, path?: string, line?: number, route?: string,
/**
 * The likely cause.
 */
cause?: string,
/**
 * What an automatic fix did about it.
 */
repair?: string, };
