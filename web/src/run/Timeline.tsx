// When each attempt ran.
import { type ReactNode, useMemo } from 'react'
import type { RunView } from '../live/fold'
import { count, duration } from '../ui/format'
import { Mark } from '../ui/Mark'
import { byUrgency } from './choice'
import { attemptName } from './StepMark'

const ROWS = 100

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
    const kept = new Set(byUrgency(declared).slice(0, ROWS))
    return [declared.filter((attempt) => kept.has(attempt)), declared.length - kept.size] as const
  }, [view])
  const share = (time: number): string => `${(100 * Math.max(0, time)) / Math.max(1, end - start)}%`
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
                <Mark state={state} />
                <span className="clip">{attemptName(attempt)}</span>
              </span>
              <span className="track">
                {state !== 'pending' && (
                  <span
                    className={state}
                    style={{
                      left: `min(${share(attempt.startedAt - start)}, 100% - 3px)`,
                      width: share(length),
                    }}
                  />
                )}
              </span>
              <span className="muted small-text">{state !== 'pending' && duration(length)}</span>
            </li>
          )
        })}
      </ol>
      {omitted > 0 && <p className="muted small-text">Left out: {count(omitted, 'attempt')}.</p>}
    </>
  )
}
