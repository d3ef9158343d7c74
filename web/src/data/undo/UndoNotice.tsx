// The notice that follows an import or an "Empty".
import { useMutation } from '@tanstack/react-query'
import { Check, Undo2, X } from 'lucide-react'
import type { ReactNode } from 'react'
import { type DataSetRef, type UndoableChange, undoChange } from '../../api/data'
import { pluralize } from '../../lib/format'
import { IconButton } from '../../ui/controls'
import { ErrorNotice } from '../../ui/States'

/** Says what a change did, such as "Imported 3 rows into “stock”". */
export function describeChange({ kind, documents, collection }: UndoableChange): string {
  const rows = pluralize(documents, 'row')
  return kind === 'import'
    ? `Imported ${rows} into “${collection}”`
    : `Emptied “${collection}” of ${rows}`
}

/** Says what was just done, and offers to undo it. */
export function UndoNotice({
  dataSet,
  change,
  onDismiss,
}: {
  dataSet: DataSetRef
  change: UndoableChange
  onDismiss: () => void
}): ReactNode {
  const undo = useMutation({
    mutationFn: () => undoChange({ ...dataSet, collection: change.collection }, change.id),
  })

  return (
    <>
      <div className="notice good undo-notice" role="status">
        <Check size={16} aria-hidden />
        <p>{describeChange(change)}.</p>
        <button
          type="button"
          className="button small"
          disabled={undo.isPending}
          onClick={() => undo.mutate()}
        >
          <Undo2 size={14} aria-hidden /> Undo
        </button>
        <IconButton icon={X} label="Dismiss" onClick={onDismiss} />
      </div>
      <ErrorNotice error={undo.error} />
    </>
  )
}
