// The owner's view of what the preview and the site keep: their collections, and how full they are.
import { CircleAlert, Database, RotateCw } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import type { AppKind } from '../api/audience'
import type { Schemas } from '../api/client'
import { useOverview } from '../api/data'
import { refresh } from '../api/queries'
import { IconButton } from '../ui/controls'
import { count, size } from '../ui/format'
import { Empty, Pending } from '../ui/States'
import { Documents } from './Documents'

const APPS = [
  ['preview', 'Preview'],
  ['site', 'Site'],
] as const

export function Data({ project }: { project: string }): ReactNode {
  const [app, setApp] = useState<AppKind>('preview')
  const [chosen, setChosen] = useState<string>()
  const query = useOverview(project, app)
  const overview = query.data
  const open = overview?.collections.find(({ name }) => name === chosen) ?? overview?.collections[0]
  // Otherwise a new collection with an earlier name would take the place of the one that is being read.
  if (open && open.name !== chosen) setChosen(open.name)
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
        <IconButton icon={RotateCw} label="Refresh" onClick={() => void refresh('data')} />
        {overview && open && <span className="muted small-text push">{usage(overview)}</span>}
      </div>
      {!overview && <Pending query={query} />}
      {overview?.fault && (
        <div className="notice warning" role="status">
          <CircleAlert size={16} aria-hidden />
          <p>{overview.fault}</p>
        </div>
      )}
      {overview && !open && (
        <Empty icon={<Database size={28} aria-hidden />} title={`The ${app} has no data`}>
          {!overview.fault && (
            <p>
              {app === 'preview'
                ? 'Ask in the chat for something that people share, such as a task list or a form. What the app saves appears here.'
                : 'What visitors save in the published app appears here. It is kept apart from the preview’s.'}
            </p>
          )}
        </Empty>
      )}
      {overview && open && (
        <div className="data">
          <nav aria-label="Collections">
            {overview.collections.map(({ name, documents }) => (
              <button
                key={name}
                type="button"
                aria-current={name === open.name}
                onClick={() => setChosen(name)}
              >
                <span className="clip">{name}</span>{' '}
                <span className="muted small-text push">{documents.toLocaleString('en')}</span>
              </button>
            ))}
          </nav>
          <Documents
            key={`${app} ${open.name}`}
            source={{ id: project, app, collection: open.name }}
            about={open}
          />
        </div>
      )}
    </>
  )
}

function usage({ collections, maxDocuments, maxBytes }: Schemas['DataOverview']): string {
  const total = (what: 'documents' | 'bytes'): number =>
    collections.reduce((sum, each) => sum + each[what], 0)
  const documents =
    maxDocuments == null
      ? count(total('documents'), 'document')
      : `${total('documents').toLocaleString('en')} of ${count(maxDocuments, 'document')}`
  return `${documents} · ${size(total('bytes'))}${maxBytes == null ? '' : ` of ${size(maxBytes)}`}`
}
