// The dialog for a save that was refused because the file has changed.
import type { UseQueryResult } from '@tanstack/react-query'
import type { ReactNode } from 'react'
import { Dialog } from '../../ui/Dialog'
import { Loading } from '../../ui/States'
import { Diff } from './Editor'

interface SaveConflictProps {
  path: string
  /** False if the latest version has deleted the file. */
  exists: boolean
  /** The file's text in the latest version. */
  stored: UseQueryResult<string | null>
  /** What the user typed. */
  text: string
  /** Whether overwriting must wait, because the latest version is still loading. */
  disabled: boolean
  onKeepEditing: () => void
  onDiscard: () => void
  onOverwrite: () => void
}

/** Shows what saving would do to a file that has changed since the user began to edit it. */
export function SaveConflict({
  path,
  exists,
  stored,
  text,
  disabled,
  onKeepEditing,
  onDiscard,
  onOverwrite,
}: SaveConflictProps): ReactNode {
  return (
    <Dialog
      width="wide"
      title={exists ? `${path} has changed` : `${path} was deleted`}
      description="A newer version was made while you were typing. This is what saving yours would do to it."
      onClose={onKeepEditing}
    >
      {exists && stored.isPending ? (
        <Loading query={stored} />
      ) : (
        <Diff path={path} before={stored.data ?? ''} after={text} />
      )}
      <div className="actions">
        <button type="button" className="button" onClick={onKeepEditing}>
          Keep editing
        </button>
        <button type="button" className="button" onClick={onDiscard}>
          Discard mine
        </button>
        <button type="button" className="button primary" disabled={disabled} onClick={onOverwrite}>
          {exists ? 'Save mine over it' : 'Bring it back'}
        </button>
      </div>
    </Dialog>
  )
}
