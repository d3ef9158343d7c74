// The rules for when a run started and ended. A mirror may report work that began, or was even
// over, before its run was created.
import type { LoggedEvent, Run } from '../api/client'
import type { RunView } from './view'

/**
 * Work that ended this long before its run started is history. Two clocks are not likely to differ
 * by so much.
 */
const HISTORY_MS = 60_000

/**
 * Returns whether an event's time counts for a mirror's duration. Adding a label to a step does
 * not.
 */
export function isWork(view: RunView, event: LoggedEvent): boolean {
  if (event.type !== 'step') return event.type === 'progress' || event.type === 'usage'

  const known = view.steps.get(event.id)
  if (!known?.declared) return true

  return event.attempt === known.step.attempt
    ? event.state !== known.step.state
    : event.attempt > known.step.attempt
}

/** Extends the span of a mirror's work to include `at`. */
export function recordWork(view: RunView, at: number): void {
  const [first, last] = view.workSpan ?? [at, at]
  view.workSpan = [Math.min(first, at), Math.max(last, at)]
  if (at !== last) view.beforeLast = Math.max(view.beforeLast ?? -Infinity, Math.min(last, at))
}

/**
 * If all of a mirror's work is history, moves the end of its open steps back to the end of that
 * work.
 */
export function backdateEnd(view: RunView, at: number): void {
  if (!view.workSpan || view.startedAt === undefined) return

  // The commit that ends a run also closes its open steps, which does not count as work.
  const last = view.workSpan[1] === at ? (view.beforeLast ?? at) : view.workSpan[1]
  if (last >= view.startedAt - HISTORY_MS) return

  view.workSpan = [view.workSpan[0], last]
  for (const attempt of view.attempts) {
    attempt.startedAt = Math.min(attempt.startedAt, last)
    if (attempt.endedAt !== undefined) attempt.endedAt = Math.min(attempt.endedAt, last)
  }
}

/** Returns when a run started and ended. An active run ends at `now`. */
export function runTimes(
  run: Pick<Run, 'createdAt' | 'startedAt' | 'endedAt'>,
  view: RunView,
  now: number,
): { start: number; end: number } {
  const start = view.startedAt ?? run.startedAt ?? run.createdAt
  const end = view.endedAt ?? run.endedAt
  if (!view.mirror || !view.workSpan) return { start, end: end ?? now }

  const [first, last] = view.workSpan
  const isHistory = end != null && last < start - HISTORY_MS
  return { start: Math.min(start, first), end: isHistory ? last : Math.max(end ?? now, last) }
}
