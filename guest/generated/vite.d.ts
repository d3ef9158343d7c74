// Generated from Rust types. To update it, run: UPDATE_GUEST_TYPES=1 cargo test --lib guest_types

/**
 * Asks for a full Vite build of the project in the working folder. It is the program's only
 * argument.
 */
export type ViteJob = {
/**
 * The folder to write `site/` to, or else `problems.json`, a list of [`BuildProblem`].
 */
outDir: string,
/**
 * Whether to mark each element with its place in the source, for the editor.
 */
isPreview: boolean, };

/**
 * An error that a build tool reported.
 */
export type BuildProblem = { message: string, path?: string, line?: number, };
