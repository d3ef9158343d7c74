// What went wrong with a run as a whole, and what is gone of it.
import { TriangleAlert, WifiOff } from 'lucide-react'
import type { ReactNode } from 'react'
import { Link } from 'wouter'
import type { Run } from '../api/client'
import type { RunView } from '../live/fold'
import { MoneyRemedy } from '../money/Remedy'
import { advice, runError } from '../ui/advice'
import { count } from '../ui/format'

export function Notices({ run, view }: { run: Run; view: RunView }): ReactNode {
  const ours = run.kind !== 'mirror' && run.access !== 'view'
  return (
    <>
      {run.stale && !view.ended && (
        <div className="notice warning" role="status">
          <WifiOff size={16} aria-hidden />
          <p>
            This mirror has missed two heartbeats. Its command may still be running; the page goes
            on when it is heard again.
          </p>
        </div>
      )}
      {run.error && (
        <div className="notice bad">
          <p className="plain">
            {[runError(run.reason, run.error), ours && advice(run.reason)]
              .filter(Boolean)
              .join('\n')}
          </p>
          {ours && <MoneyRemedy reason={run.reason} />}
          {run.reason === 'model_key' && ours && (
            <Link href="/account" className="button small">
              Your keys
            </Link>
          )}
        </div>
      )}
      {view.problems.map(({ message }, index) => (
        <div key={index} className="notice warning">
          <TriangleAlert size={16} aria-hidden />
          <p className="plain">{message}</p>
        </div>
      ))}
      {view.expired > 0 && (
        <p className="muted small-text">
          {count(view.expired, 'event')} of this run {view.expired === 1 ? 'has' : 'have'} expired.
          The server keeps thinking, program output and progress for a limited time.
        </p>
      )}
    </>
  )
}
