// The files whose save failed while the user was looking at something else.
import { CircleAlert } from 'lucide-react'
import { type ReactNode, use } from 'react'
import { hasCode } from '../api/client'
import { useKept } from '../ui/kept'
import { saveErrors } from './unsent'
import { WorkspaceContext } from './workspace'

/** `except` is the file that is open, which shows its own error. */
export function SaveErrors({ project, except }: { project: string; except?: string }): ReactNode {
  const workspace = use(WorkspaceContext)
  const failed = [...useKept(saveErrors, project)].filter(([path]) => path !== except)

  return failed.map(([path, error]) => (
    <div key={path} className="notice bad" role="alert">
      <CircleAlert size={16} aria-hidden />
      <p>
        {path} was not saved.{' '}
        {hasCode(error, 'stale') ? 'It changed while you were typing.' : error.message}
      </p>
      <button type="button" className="button small" onClick={() => workspace?.openFile(path)}>
        Open it
      </button>
    </div>
  ))
}
