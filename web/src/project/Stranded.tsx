// What the user typed for a project that is gone, or that they may no longer change, for them to copy.
import type { ReactNode } from 'react'
import { useKept } from '../ui/kept'
import { edits, forgetProject, prompts } from './unsent'

export function Stranded({ project }: { project: string }): ReactNode {
  const message = useKept(prompts, project)
  const files = useKept(edits, project)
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
        <button type="button" className="button" onClick={() => forgetProject(project)}>
          Discard all of it
        </button>
      </div>
    </section>
  )
}
