// Generated from Rust types. To update it, run: UPDATE_GUEST_TYPES=1 cargo test --lib guest_types

/**
 * What the supervisor sees around it when it starts, before any other code has run.
 */
export type Greeting = {
/**
 * The text of its `/proc/self/status`.
 */
status: string,
/**
 * The id of each of its namespaces, by kind, such as `net`. gVisor does not show them all.
 */
namespaces: { [key in string]: string },
/**
 * The names in its root folder.
 */
root: Array<string>,
/**
 * The names of its network interfaces.
 */
interfaces: Array<string>,
/**
 * The size in bytes of each mounted folder that it can write to, by path.
 */
writable: { [key in string]: number },
/**
 * How many cores it can use.
 */
cores: number, niceness: number, };

/**
 * Something that the server asks the supervisor to do.
 */
export type Request = { "op": "prune", root: string,
/**
 * The digest of each file, by path.
 */
files: Record<string, string>, } | { "op": "list", root: string, } | { "op": "reset", root: string, scratch: Array<string>, } | { "op": "write", path: string, base64: string, } | { "op": "read", path: string, } | { "op": "forward", port: number, socket: string, } | { "op": "run" } & RunRequest | { "op": "call", program: string, job: unknown, };

/**
 * A command to run without a shell.
 */
export type RunRequest = { argv: Array<string>, cwd: string,
/**
 * Variables to add to the sandbox's own.
 */
env: { [key in string]: string },
/**
 * A file for its stdin. With one, its stderr is sent apart from its stdout.
 */
stdin: string | null,
/**
 * The most output to send. The rest is only counted.
 */
outputBytes: number, };

/**
 * One line from the supervisor. `ok` and `error` end a request.
 */
export type Response<T> = { "ok": T } | { "error": string } | { "output": string } | { "stderr": string };

/**
 * How a command ended.
 */
export type Exit = {
/**
 * The exit code. There is none if a signal ended the command.
 */
code: number | null,
/**
 * How many bytes of output were left out because they were past the limit.
 */
omitted: number, };

/**
 * One entry in the listing of a folder. Untrusted code may have made it up.
 */
export type FileEntry = { path: string, size: number,
/**
 * The SHA-256 in hex. There is none for a link, or anything else that is no regular file.
 */
hash: string | null, };
