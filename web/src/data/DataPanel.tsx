// The Data tab: the collections of a project's preview and site, and how full they are.
import { CircleAlert, Database, RotateCw } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { invalidate } from '../api/cache'
import type { Schemas } from '../api/client'
import { useDataOverview } from '../api/data'
import type { AppKind } from '../api/sites'
import { formatBytes, pluralize } from '../lib/format'
import { IconButton } from '../ui/controls'
import { EmptyState, Loading } from '../ui/States'
import { Documents } from './Documents'

const APPS = [
  ['preview', 'Preview'],
  ['site', 'Site'],
] as const
const EMPTY_HINTS = {
  preview:
    'Ask in the chat for something that people share, such as a task list or a form. What the app saves appears here.',
  site: 'What visitors save in the published app appears here. It is kept apart from the preview’s.',
}

/** Lets the owner browse the data of the preview or the site. */
export function DataPanel({ project }: { project: string }): ReactNode {
  const [app, setApp] = useState<AppKind>('preview')
  const [selected, setSelected] = useState<string>()
  const query = useDataOverview(project, app)
  const overview = query.data
  const current =
    overview?.collections.find(({ name }) => name === selected) ?? overview?.collections[0]

  // Otherwise a new collection with an earlier name would take the place of the one that is being
  // read.
  if (current && current.name !== selected) setSelected(current.name)

  return (
    <>
      <div className="toolbar">
        <div className="switch" role="group" aria-label="Whose data">
          {APPS.map(([kind, label]) => (
            <button
              key={kind}
              type="button"
              aria-pressed={kind === app}
              onClick={() => setApp(kind)}
            >
              {label}
            </button>
          ))}
        </div>
        <IconButton icon={RotateCw} label="Refresh" onClick={() => void invalidate('data')} />
        {overview && current && (
          <span className="muted small-text push">{describeUsage(overview)}</span>
        )}
      </div>
      {!overview && <Loading query={query} />}
      {overview?.fault && (
        <div className="notice warning" role="status">
          <CircleAlert size={16} aria-hidden />
          <p>{overview.fault}</p>
        </div>
      )}
      {overview && !current && (
        <EmptyState icon={<Database size={28} aria-hidden />} title={`The ${app} has no data`}>
          {!overview.fault && <p>{EMPTY_HINTS[app]}</p>}
        </EmptyState>
      )}
      {overview && current && (
        <div className="data">
          <nav aria-label="Collections">
            {overview.collections.map(({ name, documents }) => (
              <button
                key={name}
                type="button"
                aria-current={name === current.name}
                onClick={() => setSelected(name)}
              >
                <span className="clip">{name}</span>{' '}
                <span className="muted small-text push">{documents.toLocaleString('en')}</span>
              </button>
            ))}
          </nav>
          <Documents
            key={`${app} ${current.name}`}
            source={{ id: project, app, collection: current.name }}
            overview={current}
          />
        </div>
      )}
    </>
  )
}

function describeUsage({ collections, maxDocuments, maxBytes }: Schemas['DataOverview']): string {
  const documents = collections.reduce((total, collection) => total + collection.documents, 0)
  const bytes = collections.reduce((total, collection) => total + collection.bytes, 0)

  const documentsUsed =
    maxDocuments == null
      ? pluralize(documents, 'document')
      : `${documents.toLocaleString('en')} of ${pluralize(maxDocuments, 'document')}`
  const bytesUsed =
    maxBytes == null ? formatBytes(bytes) : `${formatBytes(bytes)} of ${formatBytes(maxBytes)}`
  return `${documentsUsed} · ${bytesUsed}`
}
