// Generated from Rust types. To update it, run: UPDATE_GUEST_TYPES=1 cargo test --lib guest_types
import type { Finding } from './finding'

/**
 * Asks the inspector for the static checks of the project in its working folder.
 */
export type InspectorJob = { kind: ProjectKind,
/**
 * The project's files, without those that belong to the toolchain.
 */
files: Array<string>,
/**
 * The files that are still as the template made them.
 */
untouched: Array<string>,
/**
 * The files that automatic fixes may change.
 */
fixable: Array<string>,
/**
 * The names of the packages in package.json.
 */
packages: Array<string>, };

/**
 * Tells the inspector where an app starts, and how its imports are resolved.
 */
export type ProjectKind = "plain" | "vite" | "next" | "imported";

/**
 * What the static checks found.
 */
export type InspectorAnswer = { findings: Array<Finding>,
/**
 * The new text of each file that an automatic fix changed.
 */
fixed: Record<string, string>, undeclared: Array<UndeclaredPackage>,
/**
 * The routes that the app's code declares.
 */
routes: Array<string>, };

/**
 * A package that is imported but is not in package.json, with the place of its first use.
 */
export type UndeclaredPackage = { name: string, path: string, line?: number, };
