// A one-line status for a run that was started outside the chat.
import type { ReactNode } from 'react'
import type { Run } from '../api/client'
import { runErrorMessage } from '../lib/advice'
import { useRunView } from '../live/runs'
import { StatusIcon } from '../ui/Status'

/** Shows a run's progress or failure. On success it shows `done`, or nothing without it. */
export function RunProgress({ run, done }: { run: Run; done?: string }): ReactNode {
  const view = useRunView(run)
  const { status = run.status, reason, error } = view.statusChange ?? {}
  if (status === 'succeeded' && !done) return null

  if (status === 'failed') {
    return (
      <p className="notice bad" role="alert">
        {runErrorMessage(reason, error).split('\n')[0]} The chat has the details.
      </p>
    )
  }

  let text = view.progress ?? 'Starting'
  if (status === 'queued') text = 'Waiting for a worker'
  if (status === 'cancelled') text = 'It was stopped.'
  if (status === 'succeeded' && done) text = done

  return (
    <p className="row" role="status">
      <StatusIcon state={status} /> {text}
    </p>
  )
}
