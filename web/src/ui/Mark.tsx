// The marks for a run's or a step's state.
import { Ban, Check, CirclePause, Clock, LoaderCircle, WifiOff, X } from 'lucide-react'
import type { ReactNode } from 'react'
import type { Schemas } from '../api/client'

type AnyState = Schemas['Status'] | Schemas['State']

const MARKS = {
  queued: Clock,
  pending: Clock,
  waiting: CirclePause,
  running: LoaderCircle,
  succeeded: Check,
  failed: X,
  cancelled: Ban,
}

function statusName(status: AnyState): string {
  return status === 'waiting' ? 'waiting for approval' : status
}

export function Mark({ state }: { state: AnyState }): ReactNode {
  const Icon = MARKS[state]
  return <Icon size={15} className={`mark ${state}`} role="img" aria-label={statusName(state)} />
}

export function Badge({ state }: { state: AnyState }): ReactNode {
  const Icon = MARKS[state]
  return (
    <span className="badge">
      <Icon size={14} className={`mark ${state}`} aria-hidden />
      {statusName(state)}
    </span>
  )
}

export function StaleBadge(): ReactNode {
  return (
    <span className="badge stale" title="It has missed two heartbeats">
      <WifiOff size={13} aria-hidden />
      stale
    </span>
  )
}
