// What the browser records while it loads one route, for the judge to read.
import type { Definitions, PageState } from './browser/probe'
import type { Frame } from './site/sources'

/** Why a tab can show no further page. */
export type Breakdown = 'hang' | 'crash' | 'memory' | 'reload'

/** An error that a page threw, or passed to `console.error`. */
export interface PageError {
  message: string
  /** The class of what was thrown. */
  className: string
  frames: Frame[]
  /** Whether the app caught the error and logged it. */
  caught: boolean
}

export interface PageRequest {
  url: URL
  /** The browser's resource type: `Script`, `Image`, `Fetch` and so on. */
  type: string
}

/** A request to another host, which the check has no network for. */
export interface ExternalRequest extends PageRequest {
  /** Whether it was answered with a placeholder. */
  replaced: boolean
}

export interface Visit {
  errors: PageError[]
  /** The requests for files that the site does not have. */
  missing: PageRequest[]
  /** The requests that were meant for a server of the app's own, which it does not have here. */
  serverCalls: URL[]
  external: ExternalRequest[]
  /** The addresses of the app's own pages and scripts that were loaded. */
  scripts: Set<string>
  /** The page as it came to rest. It is undefined if the tab broke down. */
  page?: PageState
  /** Collected only if something went wrong while a script from another host was missing. */
  definitions?: Definitions
}

export function emptyVisit(): Visit {
  return { errors: [], missing: [], serverCalls: [], external: [], scripts: new Set() }
}

/** Returns the addresses of the scripts from other hosts that the page had to do without. */
export function unavailableScripts(visit: Visit): URL[] {
  return visit.external
    .filter(({ type, replaced }) => type === 'Script' && !replaced)
    .map(({ url }) => url)
}
