// Generated from Rust types. To update it, run: UPDATE_GUEST_TYPES=1 cargo test --lib guest_types

/**
 * Asks the visitor to load a site's pages.
 */
export type VisitorJob = {
/**
 * The path of Chromium.
 */
browser: string,
/**
 * A folder for Chromium's own files.
 */
home: string,
/**
 * The Unix socket on which the server serves the site.
 */
socket: string,
/**
 * The origin that visitors will use.
 */
origin: string,
/**
 * The path that the site is served under, with no slash at its end.
 */
base: string,
/**
 * The routes to start from. The first is pictured. With none, Chromium is only started.
 */
routes: Array<string>,
/**
 * How many routes to load at most, counting those that links lead to.
 */
maxRoutes: number,
/**
 * The sandbox's limit on memory.
 */
memoryMb: number,
/**
 * The size of the picture, relative to a window of 1280 by 800 pixels.
 */
scale: number,
/**
 * Whether the sandbox is kept for another job.
 */
staysWarm: boolean, };

/**
 * What the visitor found.
 */
export type VisitorReport = { findings: Array<BrowserFinding>,
/**
 * A JPEG of the first route, in base64.
 */
picture?: string,
/**
 * The routes that are known and were not loaded.
 */
unvisited: Array<string>,
/**
 * Whether a page broke the tab, and so ended the check early.
 */
brokeDown: boolean, };

/**
 * A problem that the visitor found.
 */
export type BrowserFinding = {
/**
 * An undefined name that was put down to a missing script, whose address does not bear that
 * out. The server makes it an error if the app's source declares nearly that name.
 */
doubtfulName?: string,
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
