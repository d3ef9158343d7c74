// One collection: its rules, its documents, and what can be done with them.
import { Download } from 'lucide-react'
import { type ReactNode, useRef, useState } from 'react'
import type { Schemas } from '../api/client'
import {
  dataExportUrl,
  deleteDocument,
  type Doc,
  emptyCollection,
  type Source,
  useDocuments,
} from '../api/data'
import { Confirm } from '../ui/Confirm'
import { count } from '../ui/format'
import { Empty, Failure, More, Pending } from '../ui/States'
import { DocumentTable } from './DocumentTable'
import { EditDocument } from './EditDocument'
import { Filter } from './Filter'
import { objectOf } from './json'

/** Documents need not be alike, so a collection may have any number of fields. */
const COLUMNS = 30
const WHO = { anyone: 'anyone', members: 'members', creator: 'its creator' }

type Asking = { to: 'empty' } | { to: 'edit' | 'delete'; doc: Doc }

export function Documents({
  source,
  about,
}: {
  source: Source
  about: Schemas['CollectionOverview']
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
  if (Math.min(seen.length, COLUMNS) > columns.length) setColumns(seen.slice(0, COLUMNS))

  const [asking, setAsking] = useState<Asking>()
  const opener = useRef<HTMLElement>(null)
  const close = (): void => setAsking(undefined)
  function ask(question: Asking, button: HTMLElement): void {
    opener.current = button
    setAsking(question)
  }

  return (
    <section className="documents" aria-label={`Documents of ${about.name}`}>
      <div className="row wrap">
        <div>
          <h2>{about.name}</h2>
          <p className="muted small-text">
            Read by {WHO[about.read]} · written by {WHO[about.write]}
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
            disabled={about.documents === 0}
            onClick={(event) => ask({ to: 'empty' }, event.currentTarget)}
          >
            Empty
          </button>
        </div>
      </div>
      {columns.length > 0 && (
        <Filter fields={[...columns, 'id']} active={where !== undefined} onChange={setWhere} />
      )}
      {documents ? <Failure error={query.error} /> : <Pending query={query} />}
      {documents?.length === 0 && (
        <Empty title={where ? 'No document matches.' : 'No documents yet.'} />
      )}
      {documents && documents.length > 0 && (
        <DocumentTable
          documents={documents}
          fields={columns}
          order={order}
          onOrder={setOrder}
          onAsk={(to, doc, button) => ask({ to, doc }, button)}
        />
      )}
      <More query={query} label="Show more" />
      {asking?.to === 'edit' && (
        <EditDocument source={source} doc={asking.doc} opener={opener} onClose={close} />
      )}
      {asking?.to === 'delete' && (
        <Confirm
          title="Delete this document?"
          description={`It goes from the ${source.app}’s data at once. This cannot be undone.`}
          action="Delete document"
          act={() => deleteDocument(source, asking.doc.id).then(close)}
          opener={opener}
          onClose={close}
        >
          <code className="clip">{objectOf(asking.doc.fields)}</code>
        </Confirm>
      )}
      {asking?.to === 'empty' && (
        <Confirm
          title={`Empty “${about.name}”?`}
          description={`This deletes the ${source.app}’s ${count(about.documents, 'document')} in it, whatever the filter shows. It cannot be undone.`}
          action="Empty collection"
          act={() => emptyCollection(source).then(close)}
          opener={opener}
          onClose={close}
        />
      )}
    </section>
  )
}
