// Generated from Rust types. To update it, run: UPDATE_GUEST_TYPES=1 cargo test --lib guest_types

/**
 * What `guest/probe.ts` finds in a container.
 */
export type Report = { nodeVersion: string,
/**
 * The path of Chromium's headless shell, if the image has one.
 */
browser: string | null, reachesSocket: boolean, canKill: boolean, };
