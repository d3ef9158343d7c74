// Generated from Rust types. To update it, run: UPDATE_GUEST_TYPES=1 cargo test --lib guest_types

/**
 * A framework that builds with Vite, and has a server in place of an index.html.
 */
export type ViteFramework = "tanStackStart" | "reactRouter" | "remix";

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
isPreview: boolean,
/**
 * Whether the project came from outside.
 */
isImported: boolean,
/**
 * The project's folder. In a monorepo, the working folder is one inside it.
 */
projectDir: string, framework: ViteFramework | null,
/**
 * The symbolic links to make first, each with its target.
 */
links: Record<string, string>, };

/**
 * An error that a build tool reported.
 */
export type BuildProblem = { message: string, path?: string, line?: number, };
