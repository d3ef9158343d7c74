// The confirmation dialog.
import { useMutation } from '@tanstack/react-query'
import type { ComponentProps, ReactNode } from 'react'
import { takeFormData } from '../lib/forms'
import { Dialog } from './Dialog'
import { ErrorNotice } from './States'

interface Props extends Omit<ComponentProps<typeof Dialog>, 'children'> {
  confirmLabel: string
  cancelLabel?: string
  /** Gives the confirm button the accent colour, not the warning one. */
  nonDestructive?: boolean
  onConfirm: (form: FormData) => Promise<unknown>
  children?: ReactNode
}

/**
 * Asks before an action, and stays open with the error if it fails. `onConfirm` must close the
 * dialog, or put another in its place.
 */
export function Confirm({
  confirmLabel,
  cancelLabel = 'Cancel',
  nonDestructive,
  onConfirm,
  children,
  ...dialog
}: Props): ReactNode {
  const confirmation = useMutation({ mutationFn: onConfirm })
  return (
    <Dialog {...dialog}>
      <form className="stack" onSubmit={(event) => confirmation.mutate(takeFormData(event))}>
        {children}
        <ErrorNotice error={confirmation.error} />
        <div className="actions">
          <button type="button" className="button" onClick={dialog.onClose}>
            {cancelLabel}
          </button>
          <button
            className={nonDestructive ? 'button primary' : 'button danger'}
            disabled={confirmation.isPending}
          >
            {confirmLabel}
          </button>
        </div>
      </form>
    </Dialog>
  )
}
