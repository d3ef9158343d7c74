// Asks before an action, and stays open if it fails.
import { useMutation } from '@tanstack/react-query'
import type { ComponentProps, ReactNode } from 'react'
import { Dialog } from './controls'
import { submitted } from './forms'
import { Failure } from './States'

interface Props extends Omit<ComponentProps<typeof Dialog>, 'children'> {
  action: string
  /** What the other button says, in place of Cancel. */
  refusal?: string
  /** Gives the action's button the accent colour, not the warning one. */
  harmless?: boolean
  act: (form: FormData) => Promise<unknown>
  children?: ReactNode
}

/** `act` closes the dialog, or puts another in its place. */
export function Confirm({
  action,
  refusal = 'Cancel',
  harmless,
  act,
  children,
  ...dialog
}: Props): ReactNode {
  const acting = useMutation({ mutationFn: act })
  return (
    <Dialog {...dialog}>
      <form className="stack" onSubmit={(event) => acting.mutate(submitted(event))}>
        {children}
        <Failure error={acting.error} />
        <div className="actions">
          <button type="button" className="button" onClick={dialog.onClose}>
            {refusal}
          </button>
          <button
            className={harmless ? 'button primary' : 'button danger'}
            disabled={acting.isPending}
          >
            {action}
          </button>
        </div>
      </form>
    </Dialog>
  )
}
