// Program output.
import { memo, type ReactNode } from 'react'
import { pluralize } from '../lib/format'
import { stripTerminalCodes } from '../lib/terminal'

/** Shows the end of a program's output, and how much was omitted before it. */
export const Log = memo(function Log({
  text,
  omitted,
}: {
  text: string
  omitted: number
}): ReactNode {
  return (
    <>
      {omitted > 0 && (
        <p className="muted small-text">
          Left out here: the first {pluralize(omitted, 'character')} of output.
        </p>
      )}
      {text && <pre className="log">{stripTerminalCodes(text)}</pre>}
    </>
  )
})
