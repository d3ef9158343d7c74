// The dialog that imports a file's rows into a collection.
import { FileSpreadsheet } from 'lucide-react'
import { type ReactNode, useRef, useState } from 'react'
import { formatBytes } from '../../lib/format'
import { Dialog } from '../../ui/Dialog'
import { ImportForm, type ImportTarget } from './ImportForm'
import { useFileDrop } from './useFileDrop'

const EXTENSIONS = '.csv,.tsv,.txt,.xlsx,.json'

/** Asks for a file, unless one was dropped on the tab, and then previews its import. */
export function ImportDialog({
  droppedFile,
  ...target
}: ImportTarget & { droppedFile: File | undefined }): ReactNode {
  // The count gives each file a form of its own, so that no option outlasts its file.
  const [{ file, count }, setChosen] = useState({ file: droppedFile, count: 0 })
  const choose = (next: File): void => setChosen({ file: next, count: count + 1 })
  const dropTarget = useFileDrop(choose)
  const chooser = useRef<HTMLInputElement>(null)

  const chooseButton = (
    <button
      type="button"
      className={file ? 'button small push' : 'button primary'}
      onClick={() => chooser.current?.click()}
    >
      {file ? 'Choose another' : 'Choose a file'}
    </button>
  )

  return (
    <Dialog
      title={`Import into the ${target.dataSet.app}’s data`}
      description="Either every row is imported or none is, and you can undo it afterwards."
      width="wide"
      onClose={target.onClose}
    >
      <div className="import stack" {...dropTarget}>
        {file ? (
          <ImportForm key={count} file={file} {...target}>
            <div className="import-file row">
              <FileSpreadsheet size={18} className="muted" aria-hidden />
              <span className="strong clip">{file.name}</span>
              <span className="muted small-text">{formatBytes(file.size)}</span>
              {chooseButton}
            </div>
          </ImportForm>
        ) : (
          <>
            <div className="import-file">
              <div className="empty">
                <FileSpreadsheet size={28} aria-hidden />
                <p className="strong">Drop a CSV, xlsx or JSON file here</p>
                <p>You see its columns and types before anything is stored.</p>
                {chooseButton}
              </div>
            </div>
            <div className="actions">
              <button type="button" className="button" onClick={target.onClose}>
                Cancel
              </button>
            </div>
          </>
        )}
        <input
          ref={chooser}
          type="file"
          accept={EXTENSIONS}
          hidden
          onChange={({ target: input }) => {
            if (input.files?.[0]) choose(input.files[0])
            input.value = ''
          }}
        />
      </div>
    </Dialog>
  )
}
