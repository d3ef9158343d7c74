// Small controls that several screens share.
import * as Radix from '@radix-ui/react-dialog'
import { type LucideIcon, Search } from 'lucide-react'
import { type ComponentProps, type ReactNode, type RefObject, useState } from 'react'
import { bareAddress } from './format'

export function IconButton({
  icon: Icon,
  label,
  ...rest
}: { icon: LucideIcon; label: string } & ComponentProps<'button'>): ReactNode {
  return (
    <button type="button" className="icon-button" aria-label={label} title={label} {...rest}>
      <Icon size={16} aria-hidden />
    </button>
  )
}

export function SearchBox({
  label,
  value,
  onChange,
}: {
  label: string
  value: string
  onChange: (value: string) => void
}): ReactNode {
  return (
    <label className="search">
      <Search size={15} aria-hidden />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        value={value}
        onChange={(event) => onChange(event.target.value)}
      />
    </label>
  )
}

export function Field({ label, ...input }: { label: string } & ComponentProps<'input'>): ReactNode {
  return (
    <label className="field">
      {label}
      <input {...input} />
    </label>
  )
}

/** For a link to an app. Its referrer tells the app's origin at which of the product's origins the member is signed in. */
export const TO_APP = { target: '_blank', rel: 'noopener', referrerPolicy: 'origin' } as const

export function AppLink({ url, children }: { url: string; children?: ReactNode }): ReactNode {
  return (
    <a href={url} {...TO_APP} className="link">
      {children ?? bareAddress(url)}
    </a>
  )
}

/** It opens in a tab of its own, and reads as its address. */
export function OutsideLink({ url }: { url: string }): ReactNode {
  return (
    <a href={url} target="_blank" rel="noreferrer" className="link">
      {bareAddress(url)}
    </a>
  )
}

/** What a dialog needs of whoever opens it. */
export interface Opened {
  /** What gets the focus afterwards. Without it, that is whatever had the focus before. */
  opener?: RefObject<HTMLElement | null>
  onClose: () => void
}

interface DialogProps extends Opened {
  title: string
  description: string
  width?: 'medium' | 'wide'
  children: ReactNode
}

export function Dialog({
  title,
  description,
  width,
  opener,
  onClose,
  children,
}: DialogProps): ReactNode {
  // Radix gives the focus back only to a trigger of its own.
  const [before] = useState(() => document.activeElement as HTMLElement | null)
  return (
    <Radix.Root open onOpenChange={onClose}>
      <Radix.Portal>
        {/* Radix would close it as the pointer goes down, which the second half of a double click on its opener does too. */}
        <Radix.Overlay
          className="overlay"
          onMouseDown={(event) => event.preventDefault()}
          onClick={onClose}
        />
        <Radix.Content
          className={width ? `dialog ${width}` : 'dialog'}
          onPointerDownOutside={(event) => event.preventDefault()}
          onCloseAutoFocus={() => (opener ? opener.current : before)?.focus()}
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
export function DoneRow({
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

/** Shows the last `limit` items, so that a long run's page stays small, and counts the others. */
export function Tail<T>({
  items,
  limit,
  children,
}: {
  items: T[]
  limit: number
  children: (item: T, index: number) => ReactNode
}): ReactNode {
  const [extra, setExtra] = useState(0)
  const hidden = Math.max(0, items.length - limit - extra)
  return (
    <>
      {hidden > 0 && (
        <button type="button" className="earlier" onClick={() => setExtra(extra + 200)}>
          Show earlier ({hidden.toLocaleString('en')})
        </button>
      )}
      {items.slice(hidden).map((item, index) => children(item, hidden + index))}
    </>
  )
}

/** Its content is made only while it is open. */
export function Folded({
  summary,
  className,
  children,
}: {
  summary: ReactNode
  className?: string
  children: ReactNode
}): ReactNode {
  const [open, setOpen] = useState(false)
  return (
    <details className={className} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{summary}</summary>
      {open && children}
    </details>
  )
}
