// Modal dialogs.
import * as Radix from '@radix-ui/react-dialog'
import { type ReactNode, type RefObject, useState } from 'react'

/** What a dialog needs from whoever opens it. */
export interface DialogControl {
  /** The element to focus when the dialog closes. By default, the one that had the focus. */
  opener?: RefObject<HTMLElement | null>
  onClose: () => void
}

interface DialogProps extends DialogControl {
  title: string
  description: string
  width?: 'medium' | 'wide'
  children: ReactNode
}

/** A modal dialog, which is open for as long as it is rendered. */
export function Dialog({
  title,
  description,
  width,
  opener,
  onClose,
  children,
}: DialogProps): ReactNode {
  // Radix gives the focus back only to a trigger of its own.
  const [previousFocus] = useState(() => document.activeElement as HTMLElement | null)
  return (
    <Radix.Root open onOpenChange={onClose}>
      <Radix.Portal>
        {/* Radix closes on pointer down, which a double click on the opener would trigger. */}
        <Radix.Overlay
          className="overlay"
          onMouseDown={(event) => event.preventDefault()}
          onClick={onClose}
        />
        <Radix.Content
          className={width ? `dialog ${width}` : 'dialog'}
          onPointerDownOutside={(event) => event.preventDefault()}
          onCloseAutoFocus={() => (opener ? opener.current : previousFocus)?.focus()}
        >
          <Radix.Title>{title}</Radix.Title>
          <Radix.Description className="muted">{description}</Radix.Description>
          {children}
        </Radix.Content>
      </Radix.Portal>
    </Radix.Root>
  )
}

/** The last row of a dialog that has nothing to confirm. */
export function DoneButtonRow({
  onClose,
  children,
}: {
  onClose: () => void
  children?: ReactNode
}): ReactNode {
  return (
    <div className="actions">
      {children}
      <button type="button" className="button" onClick={onClose}>
        Done
      </button>
    </div>
  )
}
