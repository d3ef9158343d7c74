// The end of what was printed.
import { memo, type ReactNode } from 'react'
import { count } from './format'
import { plainText } from './terminal'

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
          Left out here: the first {count(omitted, 'character')} of output.
        </p>
      )}
      {text && <pre className="log">{plainText(text)}</pre>}
    </>
  )
})
