// A link or a token that the server gives only once.
import { type ReactNode, useRef, useState } from 'react'

export function Secret({ label, value, note }: { label: string; value: string; note?: string }): ReactNode {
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
    <div className="secret stack">
      <div className="inline-form">
        <label className="field">
          {label}
          <input ref={input} readOnly value={value} onFocus={(event) => event.target.select()} />
        </label>
        <button key={value} type="button" className="button" autoFocus onClick={() => void copy()}>
          {copied === value ? 'Copied' : 'Copy'}
        </button>
      </div>
      <p className="small-text" role="status">
        Copy it now: it is not shown again. {note}
      </p>
    </div>
  )
}
