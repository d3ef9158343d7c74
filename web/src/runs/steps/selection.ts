// Chooses which of a run's steps are shown, when there are more than a page should hold.
import { hasContent } from '../../live/transcript'
import type { Attempt, RunView } from '../../live/view'

/** Steps that are nested deeper than this are drawn beside their parents. */
export const MAX_DEPTH = 4

/**
 * Sorts attempts: running, failed, pending, then the rest. Each group has its newest first, except
 * the pending ones, which keep their order.
 */
export function sortByUrgency(attempts: Iterable<Attempt>): Attempt[] {
  const running: Attempt[] = []
  const failed: Attempt[] = []
  const pending: Attempt[] = []
  const rest: Attempt[] = []

  const groups = { running, failed, pending, succeeded: rest, cancelled: rest }
  for (const attempt of attempts) {
    groups[attempt.superseded ? 'cancelled' : attempt.step.state].push(attempt)
  }

  return running.reverse().concat(failed.reverse(), pending, rest.reverse())
}

/**
 * Returns at most `limit` of `prioritized`, in the run's order. Each brings its parents, but never
 * in place of a running step.
 */
export function selectSteps(
  steps: RunView['steps'],
  prioritized: Attempt[],
  limit: number,
): Attempt[] {
  const selected = new Set<Attempt>()
  for (const [index, attempt] of prioritized.slice(0, limit).entries()) {
    if (index === 0 || attempt.step.state === 'running') selected.add(attempt)
  }

  for (const attempt of prioritized) {
    if (selected.size >= limit) break
    let next: Attempt | undefined = attempt
    for (let depth = 0; next && depth <= MAX_DEPTH && selected.size < limit; depth++) {
      selected.add(next)
      next = next.step.parent == null ? undefined : steps.get(next.step.parent)
    }
  }

  return [...steps.values()].filter((attempt) => selected.has(attempt))
}

/**
 * Returns the step whose transcript a mirror shows until one is chosen: an agent's own, or else
 * where the work is or went wrong.
 */
export function defaultStep({ steps }: RunView): string | undefined {
  const all = [...steps.values()]
  const [root, ...others] = all.filter(({ step }) => step.parent == null)
  if (root && others.length === 0 && hasContent(root)) return root.step.id

  const written = all.filter(hasContent)

  // The oldest running step, so that steps which start beside it do not take the page from its
  // reader.
  const running = written.find(({ step }) => step.state === 'running')
  if (running) return running.step.id

  return sortByUrgency(written.length > 0 ? written : all)[0]?.step.id
}
