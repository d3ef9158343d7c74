// The dialog that lists the imports and the "Empty"s that can still be undone.
import { useMutation } from '@tanstack/react-query'
import { type ReactNode, useState } from 'react'
import { type DataSetRef, forgetChange, type UndoableChange, undoChange } from '../../api/data'
import { formatAgo, formatDateTime, pluralize } from '../../lib/format'
import { Confirm } from '../../ui/Confirm'
import { Dialog, DoneButtonRow } from '../../ui/Dialog'
import { EmptyState, ErrorNotice } from '../../ui/States'
import { describeChange } from './UndoNotice'

interface Props {
  dataSet: DataSetRef
  changes: UndoableChange[]
  onClose: () => void
}

/** Lists recent changes. It asks before an action that removes rows. */
export function RecentChanges({ dataSet, changes, onClose }: Props): ReactNode {
  return (
    <Dialog
      title="Recent changes"
      description={`You can undo an import or an “Empty” of the ${dataSet.app}’s data for 7 days. The last 10 are kept.`}
      width="medium"
      onClose={onClose}
    >
      {changes.length === 0 ? (
        <EmptyState title="There is nothing to undo." />
      ) : (
        <ul className="recent-changes scrolling">
          {changes.map((change) => (
            <Change key={change.id} dataSet={dataSet} change={change} />
          ))}
        </ul>
      )}
      <DoneButtonRow onClose={onClose} />
    </Dialog>
  )
}

function Change({ dataSet, change }: { dataSet: DataSetRef; change: UndoableChange }): ReactNode {
  const { id, collection, kind } = change
  const source = { ...dataSet, collection }
  const rows = pluralize(change.documents, 'row')

  const restore = useMutation({ mutationFn: () => undoChange(source, id) })
  const [isConfirming, setIsConfirming] = useState(false)
  const close = (): void => setIsConfirming(false)

  return (
    <li className="stack close">
      <div className="row wrap">
        <div>
          <p className="strong">{describeChange(change)}</p>
          <p className="muted small-text">
            {formatAgo(change.at)} · can be undone until {formatDateTime(change.expiresAt)}
          </p>
        </div>
        <div className="row push">
          {kind === 'empty' && (
            <button type="button" className="button small" onClick={() => setIsConfirming(true)}>
              Delete for good
            </button>
          )}
          <button
            type="button"
            className="button small"
            disabled={restore.isPending}
            onClick={() => (kind === 'empty' ? restore.mutate() : setIsConfirming(true))}
          >
            Undo
          </button>
        </div>
      </div>
      <ErrorNotice error={restore.error} />
      {isConfirming && kind === 'empty' && (
        <Confirm
          title={`Delete ${rows} for good?`}
          description={`What was emptied from “${collection}” can then no longer be brought back.`}
          confirmLabel={`Delete ${rows}`}
          onConfirm={() => forgetChange(source, id).then(close)}
          onClose={close}
        />
      )}
      {isConfirming && kind === 'import' && (
        <Confirm
          title="Undo this import?"
          description={`This removes the ${rows} that it added to “${collection}”, even those that were edited since. Other rows stay.`}
          confirmLabel="Undo import"
          onConfirm={() => undoChange(source, id).then(close)}
          onClose={close}
        />
      )}
    </li>
  )
}
