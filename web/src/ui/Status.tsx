// Icons and badges for the state of a run or a step.
import { Ban, Check, CirclePause, Clock, LoaderCircle, WifiOff, X } from 'lucide-react'
import type { ReactNode } from 'react'
import type { Schemas } from '../api/client'

type AnyState = Schemas['Status'] | Schemas['State']

const ICONS = {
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

/** Shows a state as an icon. */
export function StatusIcon({ state }: { state: AnyState }): ReactNode {
  const Icon = ICONS[state]
  return <Icon size={15} className={`mark ${state}`} role="img" aria-label={statusName(state)} />
}

/** Shows a state as an icon and a word. */
export function StatusBadge({ state }: { state: AnyState }): ReactNode {
  const Icon = ICONS[state]
  return (
    <span className="badge">
      <Icon size={14} className={`mark ${state}`} aria-hidden />
      {statusName(state)}
    </span>
  )
}

/** Marks a mirror that has stopped sending heartbeats. */
export function StaleBadge(): ReactNode {
  return (
    <span className="badge stale" title="It has missed two heartbeats">
      <WifiOff size={13} aria-hidden />
      stale
    </span>
  )
}
