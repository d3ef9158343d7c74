// Which of a run's steps are shown, when there are more than a page should hold.
import type { Attempt, RunView } from '../live/fold'
import { hasContent } from '../live/transcript'

/** Steps that lie deeper are drawn beside their parents. */
export const DEEPEST = 4

/** Running ones, then failed ones, then those next in line, then the rest; but for the waiting, the newest first. */
export function byUrgency(attempts: Iterable<Attempt>): Attempt[] {
  const [running, failed, pending, rest]: [Attempt[], Attempt[], Attempt[], Attempt[]] = [
    [],
    [],
    [],
    [],
  ]
  const groups = { running, failed, pending, succeeded: rest, cancelled: rest }
  for (const attempt of attempts)
    groups[attempt.superseded ? 'cancelled' : attempt.step.state].push(attempt)
  return running.reverse().concat(failed.reverse(), pending, rest.reverse())
}

/** At most `cap` of `wanted`, in the run's order. Each brings its parents, but never in place of a running step. */
export function drawnSteps(steps: RunView['steps'], wanted: Attempt[], cap: number): Attempt[] {
  const kept = new Set<Attempt>()
  for (const [index, attempt] of wanted.slice(0, cap).entries())
    if (index === 0 || attempt.step.state === 'running') kept.add(attempt)
  for (const attempt of wanted) {
    if (kept.size >= cap) break
    let next: Attempt | undefined = attempt
    for (let depth = 0; next && depth <= DEEPEST && kept.size < cap; depth++) {
      kept.add(next)
      next = next.step.parent == null ? undefined : steps.get(next.step.parent)
    }
  }
  return [...steps.values()].filter((attempt) => kept.has(attempt))
}

/** The step whose transcript a mirror shows until one is chosen: an agent's own, else where the work is or went wrong. */
export function leadingStep({ steps }: RunView): string | undefined {
  const all = [...steps.values()]
  const [root, ...others] = all.filter(({ step }) => step.parent == null)
  if (root && others.length === 0 && hasContent(root)) return root.step.id
  const written = all.filter(hasContent)
  // The oldest that runs, so that steps which start beside it do not take the page from its reader.
  return (
    written.find(({ step }) => step.state === 'running') ??
    byUrgency(written.length > 0 ? written : all)[0]
  )?.step.id
}
