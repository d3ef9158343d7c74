// Lets a run's owner delete it, once it has ended.
import { type ReactNode, useRef, useState } from 'react'
import { useLocation } from 'wouter'
import { api, byId, must, type Run } from '../api/client'
import { queries, refresh } from '../api/queries'
import { Confirm } from '../ui/Confirm'

export function DeleteRun({ run }: { run: Run }): ReactNode {
  const [asking, setAsking] = useState(false)
  const opener = useRef<HTMLButtonElement>(null)
  const [, navigate] = useLocation()

  async function remove(): Promise<void> {
    await must(api.DELETE('/api/v1/runs/{id}', byId(run.id)))
    // What was read of runs before may hold this one, which the next screen would then ask for.
    queries.removeQueries({ queryKey: ['runs'], type: 'inactive' })
    navigate(run.projectId ? `/projects/${run.projectId}` : '/runs', { replace: true })
    void refresh('quota')
  }

  return (
    <>
      <button ref={opener} type="button" className="button" onClick={() => setAsking(true)}>
        Delete
      </button>
      {asking && (
        <Confirm
          title="Delete this run?"
          description="Its log, its images and its share links go for good. A version that it made stays, and so does what it cost."
          action="Delete the run"
          opener={opener}
          act={remove}
          onClose={() => setAsking(false)}
        />
      )}
    </>
  )
}
