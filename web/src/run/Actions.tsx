// What can be done to a run while it is active.
import { useMutation } from '@tanstack/react-query'
import { Check, Radio } from 'lucide-react'
import { type ReactNode, useEffect, useRef, useState } from 'react'
import { stopRun } from '../api/actions'
import { Confirm } from '../ui/Confirm'
import { Dialog, DoneRow, Field, IconButton } from '../ui/controls'

export function CancelMirror({ run }: { run: string }): ReactNode {
  const [asking, setAsking] = useState(false)
  const opener = useRef<HTMLButtonElement>(null)
  return (
    <>
      <button ref={opener} type="button" className="button" onClick={() => setAsking(true)}>
        Cancel mirror
      </button>
      {asking && (
        <Confirm
          title="Cancel this mirror?"
          description="The run ends here as cancelled, and takes nothing more. Its command goes on, unless it was started with --stop-on-cancel."
          action="Cancel mirror"
          refusal="Keep watching"
          opener={opener}
          act={() => stopRun(run).then(() => setAsking(false))}
          onClose={() => setAsking(false)}
        />
      )}
    </>
  )
}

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
          <DoneRow onClose={reset} />
        </Dialog>
      )}
    </>
  )
}
