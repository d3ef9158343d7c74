// The timeline on a run's page.
import { type ReactNode, useMemo } from 'react'
import { formatDuration, pluralize } from '../../lib/format'
import type { RunView } from '../../live/view'
import { StatusIcon } from '../../ui/Status'
import { sortByUrgency } from './selection'
import { attemptName } from './StepIcon'

const MAX_ROWS = 100

/** Draws a bar for each attempt, between the run's `start` and `end`. */
export function Timeline({
  view,
  start,
  end,
}: {
  view: RunView
  start: number
  end: number
}): ReactNode {
  const [rows, omitted] = useMemo(() => {
    const declared = view.attempts.filter((attempt) => attempt.declared)
    const shown = new Set(sortByUrgency(declared).slice(0, MAX_ROWS))
    return [declared.filter((attempt) => shown.has(attempt)), declared.length - shown.size] as const
  }, [view])

  const percent = (time: number): string =>
    `${(100 * Math.max(0, time)) / Math.max(1, end - start)}%`
  if (rows.length === 0) return null

  return (
    <>
      <h2>Timeline</h2>
      <ol className="card timeline" aria-label="Steps" tabIndex={0}>
        {rows.map((attempt) => {
          const { state, parent } = attempt.step
          const length = (attempt.endedAt ?? end) - attempt.startedAt

          return (
            <li key={attempt.key}>
              <span className={parent ? 'row nested' : 'row'}>
                <StatusIcon state={state} />
                <span className="clip">{attemptName(attempt)}</span>
              </span>
              <span className="track">
                {state !== 'pending' && (
                  <span
                    className={state}
                    style={{
                      left: `min(${percent(attempt.startedAt - start)}, 100% - 3px)`,
                      width: percent(length),
                    }}
                  />
                )}
              </span>
              <span className="muted small-text">
                {state !== 'pending' && formatDuration(length)}
              </span>
            </li>
          )
        })}
      </ol>
      {omitted > 0 && (
        <p className="muted small-text">Left out: {pluralize(omitted, 'attempt')}.</p>
      )}
    </>
  )
}
