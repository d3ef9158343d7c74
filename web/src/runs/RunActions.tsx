// The buttons on a run's page.
import { useMutation } from '@tanstack/react-query'
import { Check, Radio } from 'lucide-react'
import { type ReactNode, useEffect, useRef, useState } from 'react'
import { useLocation } from 'wouter'
import { invalidate, queryClient } from '../api/cache'
import { api, byId, type Run, unwrap } from '../api/client'
import { stopRun } from '../api/runs'
import { Confirm } from '../ui/Confirm'
import { Field, IconButton } from '../ui/controls'
import { Dialog, DoneButtonRow } from '../ui/Dialog'

/** Cancels a mirror, after a confirmation. */
export function CancelMirror({ run }: { run: string }): ReactNode {
  const [confirming, setConfirming] = useState(false)
  const opener = useRef<HTMLButtonElement>(null)

  return (
    <>
      <button ref={opener} type="button" className="button" onClick={() => setConfirming(true)}>
        Cancel mirror
      </button>
      {confirming && (
        <Confirm
          title="Cancel this mirror?"
          description="The run ends here as cancelled, and takes nothing more. Its command goes on, unless it was started with --stop-on-cancel."
          confirmLabel="Cancel mirror"
          cancelLabel="Keep watching"
          opener={opener}
          onConfirm={() => stopRun(run).then(() => setConfirming(false))}
          onClose={() => setConfirming(false)}
        />
      )}
    </>
  )
}

/** Copies the URL of a run's event stream, or shows it if there is no clipboard. */
export function CopyLiveUrl({ url }: { url: string }): ReactNode {
  const opener = useRef<HTMLButtonElement>(null)
  const { mutate, reset, isSuccess, isError, variables } = useMutation({
    mutationFn: async (text: string) => navigator.clipboard.writeText(text),
  })
  useEffect(() => {
    if (!isSuccess) return
    const timer = setTimeout(reset, 2000)
    return () => clearTimeout(timer)
  }, [isSuccess, reset])

  return (
    <>
      <IconButton
        ref={opener}
        icon={isSuccess ? Check : Radio}
        label={isSuccess ? 'Copied' : 'Copy live URL'}
        onClick={() => mutate(url)}
      />
      {/* There is no clipboard on plain http. */}
      {isError && (
        <Dialog
          title="Copy the live URL"
          description="It streams this run’s events to any program that connects within 15 minutes."
          opener={opener}
          onClose={reset}
        >
          <Field
            label="Live URL"
            readOnly
            value={variables}
            onFocus={(event) => event.target.select()}
          />
          <DoneButtonRow onClose={reset} />
        </Dialog>
      )}
    </>
  )
}

/** Deletes an ended run, after a confirmation. */
export function DeleteRun({ run }: { run: Run }): ReactNode {
  const [confirming, setConfirming] = useState(false)
  const opener = useRef<HTMLButtonElement>(null)
  const [, navigate] = useLocation()

  async function remove(): Promise<void> {
    await unwrap(api.DELETE('/api/v1/runs/{id}', byId(run.id)))

    // Cached lists may hold this run, which the next screen would then request.
    queryClient.removeQueries({ queryKey: ['runs'], type: 'inactive' })
    navigate(run.projectId ? `/projects/${run.projectId}` : '/runs', { replace: true })
    void invalidate('quota')
  }

  return (
    <>
      <button ref={opener} type="button" className="button" onClick={() => setConfirming(true)}>
        Delete
      </button>
      {confirming && (
        <Confirm
          title="Delete this run?"
          description="Its log, its attachments and its share links go for good. A version that it made stays, and so does what it cost."
          confirmLabel="Delete the run"
          opener={opener}
          onConfirm={remove}
          onClose={() => setConfirming(false)}
        />
      )}
    </>
  )
}
