// The notices at the top of a run's page.
import { TriangleAlert, WifiOff } from 'lucide-react'
import type { ReactNode } from 'react'
import { Link } from 'wouter'
import type { Run } from '../api/client'
import { BillingLink } from '../billing/BillingLink'
import { failureAdvice, runErrorMessage } from '../lib/advice'
import { pluralize } from '../lib/format'
import type { RunView } from '../live/view'

/** Shows what went wrong with a run as a whole, and how many of its events have expired. */
export function RunNotices({ run, view }: { run: Run; view: RunView }): ReactNode {
  const canAct = run.kind !== 'mirror' && run.access !== 'view'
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
            {[runErrorMessage(run.reason, run.error), canAct && failureAdvice(run.reason)]
              .filter(Boolean)
              .join('\n')}
          </p>
          {canAct && <BillingLink reason={run.reason} />}
          {run.reason === 'model_key' && canAct && (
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
          {pluralize(view.expired, 'event')} of this run {view.expired === 1 ? 'has' : 'have'}{' '}
          expired. The server keeps thinking, program output and progress for a limited time.
        </p>
      )}
    </>
  )
}
