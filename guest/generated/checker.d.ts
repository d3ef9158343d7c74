// Generated from Rust types. To update it, run: UPDATE_GUEST_TYPES=1 cargo test --lib guest_types

/**
 * Asks the checker for the type errors of the project in its working folder.
 */
export type CheckerJob = {
/**
 * The name of the project's TypeScript configuration file.
 */
tsconfig: string,
/**
 * The digest of each file, from which the checker learns what has changed since its last job.
 */
files: Record<string, string>, };

/**
 * What `tsc --pretty false` would print. There is no text if `tsc` itself must be run.
 */
export type CheckerAnswer = string | null;
