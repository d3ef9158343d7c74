// Generated from Rust types. To update it, run: UPDATE_GUEST_TYPES=1 cargo test --lib guest_types

/**
 * Asks the bundler for a quick build of the project in its working folder. The answer is whether
 * it made one.
 */
export type BundlerJob = {
/**
 * The folder to write the site to.
 */
outDir: string,
/**
 * The path that the site is served under, with no slash at its end.
 */
base: string,
/**
 * The project's environment variables.
 */
variables: Record<string, string>,
/**
 * Packages to bundle ahead of need, because the app is still to be written.
 */
expectedPackages: Array<string>, };
