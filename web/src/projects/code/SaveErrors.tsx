// The files whose save failed while the user was looking at something else.
import { CircleAlert } from 'lucide-react'
import { type ReactNode, use } from 'react'
import { hasErrorCode } from '../../api/client'
import { useStoreValue } from '../../lib/store'
import { saveErrors } from '../unsent'
import { WorkspaceContext } from '../workspace'

/** Lists the failed saves, except for the open file `except`, which shows its own error. */
export function SaveErrors({ project, except }: { project: string; except?: string }): ReactNode {
  const workspace = use(WorkspaceContext)
  const failed = [...useStoreValue(saveErrors, project)].filter(([path]) => path !== except)

  return failed.map(([path, error]) => (
    <div key={path} className="notice bad" role="alert">
      <CircleAlert size={16} aria-hidden />
      <p>
        {path} was not saved.{' '}
        {hasErrorCode(error, 'stale') ? 'It changed while you were typing.' : error.message}
      </p>
      <button type="button" className="button small" onClick={() => workspace?.openFile(path)}>
        Open it
      </button>
    </div>
  ))
}
