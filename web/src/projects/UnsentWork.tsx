// What the user typed for a project that is gone, or that they may no longer change.
import type { ReactNode } from 'react'
import { useStoreValue } from '../lib/store'
import { clearUnsent, prompts, unsavedEdits } from './unsent'

/** Shows the unsent message and the unsaved files, for the user to copy. */
export function UnsentWork({ project }: { project: string }): ReactNode {
  const message = useStoreValue(prompts, project)
  const files = useStoreValue(unsavedEdits, project)
  if (message === '' && files.size === 0) return null

  return (
    <section className="card stack padded stranded" aria-label="What you typed">
      <p>What you typed can no longer go into this project. Copy what you need.</p>
      {message !== '' && (
        <label className="field json">
          Your unsent message
          <textarea readOnly value={message} />
        </label>
      )}
      {[...files].map(([path, { text }]) => (
        <label key={path} className="field json">
          {path}
          <textarea readOnly value={text} />
        </label>
      ))}
      <div className="actions">
        <button type="button" className="button" onClick={() => clearUnsent(project)}>
          Discard all of it
        </button>
      </div>
    </section>
  )
}
