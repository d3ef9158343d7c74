// One line on a run that was started away from the chat.
import type { ReactNode } from 'react'
import type { Run } from '../api/client'
import { useRunView } from '../live/runs'
import { runError } from '../ui/advice'
import { Mark } from '../ui/Mark'

/** `done` is said once it has succeeded; without it, nothing is. */
export function RunProgress({ run, done }: { run: Run; done?: string }): ReactNode {
  const view = useRunView(run)
  const { status = run.status, reason, error } = view.change ?? {}
  if (status === 'succeeded' && !done) return null
  if (status === 'failed') {
    return (
      <p className="notice bad" role="alert">
        {runError(reason, error).split('\n')[0]} The chat has the details.
      </p>
    )
  }
  const words = { queued: 'Waiting for a worker', succeeded: done, cancelled: 'It was stopped.' }[
    status as string
  ]
  return (
    <p className="row" role="status">
      <Mark state={status} /> {words ?? view.progress ?? 'Starting'}
    </p>
  )
}
