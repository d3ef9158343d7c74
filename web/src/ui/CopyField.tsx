// Fields whose value is meant to be copied.
import { type ReactNode, useRef, useState } from 'react'

/** Shows a read-only value, with a button that copies it. */
export function CopyField({
  label,
  value,
  autoFocus,
}: {
  label: string
  value: string
  autoFocus?: boolean
}): ReactNode {
  const input = useRef<HTMLInputElement>(null)
  const [copied, setCopied] = useState<string>()

  async function copy(): Promise<void> {
    try {
      await navigator.clipboard.writeText(value)
      setCopied(value)
    } catch {
      // There is no clipboard on plain http.
      input.current?.select()
      if (document.execCommand('copy')) setCopied(value)
    }
  }

  return (
    <div className="inline-form">
      <label className="field">
        {label}
        <input ref={input} readOnly value={value} onFocus={(event) => event.target.select()} />
      </label>
      <button
        key={value}
        type="button"
        className="button"
        autoFocus={autoFocus}
        onClick={() => void copy()}
      >
        {copied === value ? 'Copied' : 'Copy'}
      </button>
    </div>
  )
}

/** Shows a link or a token that the server returns only once. */
export function SecretField({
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
