// A link or a token that the server gives only once.
import type { ReactNode } from 'react'
import { CopyField } from './CopyField'

export function Secret({
  label,
  value,
  note,
}: {
  label: string
  value: string
  note?: string
}): ReactNode {
  return (
    <div className="secret stack">
      <CopyField label={label} value={value} autoFocus />
      <p className="small-text" role="status">
        Copy it now: it is not shown again. {note}
      </p>
    </div>
  )
}
