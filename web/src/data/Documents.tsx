// One collection in the Data tab.
import { Download } from 'lucide-react'
import { type ReactNode, useRef, useState } from 'react'
import type { Schemas } from '../api/client'
import {
  type CollectionRef,
  dataExportUrl,
  deleteDocument,
  type Doc,
  emptyCollection,
  useDocuments,
} from '../api/data'
import { pluralize } from '../lib/format'
import { Confirm } from '../ui/Confirm'
import { EmptyState, ErrorNotice, Loading, LoadMore } from '../ui/States'
import { DocumentTable } from './DocumentTable'
import { EditDocument } from './EditDocument'
import { Filter } from './Filter'
import { stringifyMembers } from './json'

/** Documents need not be alike, so a collection may have any number of fields. */
const MAX_COLUMNS = 30
const RULE_LABELS = {
  anyone: 'anyone',
  users: 'members and guests',
  members: 'members',
  creator: 'its creator',
}

type OpenDialog = { action: 'empty' } | { action: 'edit' | 'delete'; doc: Doc }

/** Shows a collection's rules and documents, with actions to export, edit and delete them. */
export function Documents({
  source,
  overview,
}: {
  source: CollectionRef
  overview: Schemas['CollectionOverview']
}): ReactNode {
  const [order, setOrder] = useState('-_createdAt')
  const [where, setWhere] = useState<string>()
  const query = useDocuments(source, order, where)
  const documents = query.data

  // A column stays where it was first seen, whatever the order and the filter show later.
  const [columns, setColumns] = useState<string[]>([])
  const seen = [
    ...new Set([...columns, ...(documents ?? []).flatMap((doc) => [...doc.fields.keys()])]),
  ]
  if (Math.min(seen.length, MAX_COLUMNS) > columns.length) setColumns(seen.slice(0, MAX_COLUMNS))

  const [openDialog, setOpenDialog] = useState<OpenDialog>()
  const opener = useRef<HTMLElement>(null)
  const close = (): void => setOpenDialog(undefined)

  function showDialog(dialog: OpenDialog, button: HTMLElement): void {
    opener.current = button
    setOpenDialog(dialog)
  }

  return (
    <section className="documents" aria-label={`Documents of ${overview.name}`}>
      <div className="row wrap">
        <div>
          <h2>{overview.name}</h2>
          <p className="muted small-text">
            Read by {RULE_LABELS[overview.read]} · written by {RULE_LABELS[overview.write]}
          </p>
        </div>
        <div className="row push">
          {(['json', 'csv'] as const).map((format) => (
            <a
              key={format}
              href={dataExportUrl(source, format)}
              download
              className="button small"
              aria-label={`Export as ${format.toUpperCase()}`}
            >
              <Download size={14} aria-hidden /> {format.toUpperCase()}
            </a>
          ))}
          <button
            type="button"
            className="button small"
            disabled={overview.documents === 0}
            onClick={(event) => showDialog({ action: 'empty' }, event.currentTarget)}
          >
            Empty
          </button>
        </div>
      </div>
      {columns.length > 0 && (
        <Filter fields={[...columns, 'id']} active={where !== undefined} onChange={setWhere} />
      )}
      {documents ? <ErrorNotice error={query.error} /> : <Loading query={query} />}
      {documents?.length === 0 && (
        <EmptyState title={where ? 'No document matches.' : 'No documents yet.'} />
      )}
      {documents && documents.length > 0 && (
        <DocumentTable
          documents={documents}
          fields={columns}
          order={order}
          onOrder={setOrder}
          onAction={(action, doc, button) => showDialog({ action, doc }, button)}
        />
      )}
      <LoadMore query={query} label="Show more" />
      {openDialog?.action === 'edit' && (
        <EditDocument source={source} doc={openDialog.doc} opener={opener} onClose={close} />
      )}
      {openDialog?.action === 'delete' && (
        <Confirm
          title="Delete this document?"
          description={`It goes from the ${source.app}’s data at once. This cannot be undone.`}
          confirmLabel="Delete document"
          onConfirm={() => deleteDocument(source, openDialog.doc.id).then(close)}
          opener={opener}
          onClose={close}
        >
          <code className="clip">{stringifyMembers(openDialog.doc.fields)}</code>
        </Confirm>
      )}
      {openDialog?.action === 'empty' && (
        <Confirm
          title={`Empty “${overview.name}”?`}
          description={`This deletes the ${source.app}’s ${pluralize(overview.documents, 'document')} in it, whatever the filter shows. It cannot be undone.`}
          confirmLabel="Empty collection"
          onConfirm={() => emptyCollection(source).then(close)}
          opener={opener}
          onClose={close}
        />
      )}
    </section>
  )
}
