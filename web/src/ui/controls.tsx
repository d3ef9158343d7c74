// Small controls that several screens share.
import { type LucideIcon, Search } from 'lucide-react'
import { type ComponentProps, type ReactNode, useState } from 'react'

/** A button that shows only an icon. `label` is its accessible name and its tooltip. */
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

/** A search field. `label` is its accessible name and its placeholder. */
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

/** A labelled input. */
export function Field({ label, ...input }: { label: string } & ComponentProps<'input'>): ReactNode {
  return (
    <label className="field">
      {label}
      <input {...input} />
    </label>
  )
}

/**
 * Shows the last `limit` items and a button for earlier ones, so that a long run's page stays
 * small.
 */
export function TailList<T>({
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

/** A collapsed section, whose content is rendered only while it is open. */
export function Collapsible({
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
