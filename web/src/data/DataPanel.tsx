// The Data tab: the collections of a project's preview and site, and how full they are.
import { CircleAlert, Database, History, RotateCw, Upload } from 'lucide-react'
import { type ReactNode, useEffect, useState } from 'react'
import { invalidate } from '../api/cache'
import { type CollectionOverview, useDataOverview } from '../api/data'
import { useStoreValue } from '../lib/store'
import { IconButton } from '../ui/controls'
import { EmptyState, Loading } from '../ui/States'
import { CollectionView } from './CollectionView'
import { ImportDialog } from './import/ImportDialog'
import { useFileDrop } from './import/useFileDrop'
import { RecentChanges } from './undo/RecentChanges'
import { UndoNotice } from './undo/UndoNotice'
import { Usage } from './Usage'
import { collectionKey, places, tableViews } from './view'

const APPS = [
  ['preview', 'Preview'],
  ['site', 'Site'],
] as const
const EMPTY_HINTS = {
  preview:
    'Ask in the chat for something that people share, such as a task list or a form. What the app saves appears here.',
  site: 'What visitors save in the published app appears here. It is kept apart from the preview’s.',
}

type OpenDialog = { name: 'import'; file?: File } | { name: 'changes' }

/** Lets the owner work on the data of the preview or the site. */
export function DataPanel({ project }: { project: string }): ReactNode {
  const { app, collection } = useStoreValue(places, project)
  const dataSet = { id: project, app }
  const query = useDataOverview(dataSet)
  const overview = query.data
  const collections = overview?.collections ?? []
  const current = collections.find(({ name }) => name === collection) ?? collections[0]
  const select = (name: string): void => places.set(project, { app, collection: name })

  // Otherwise a new collection with an earlier name would take the place of the one that is being
  // read.
  const firstShown = collection === undefined ? current?.name : undefined
  useEffect(() => {
    if (firstShown !== undefined) places.set(project, { app, collection: firstShown })
  }, [project, app, firstShown])

  const [lastChangeId, setLastChangeId] = useState<string>()
  const lastChange = overview?.undoable.find(({ id }) => id === lastChangeId)

  const [openDialog, setOpenDialog] = useState<OpenDialog>()
  const close = (): void => setOpenDialog(undefined)
  const startImport = (file?: File): void => setOpenDialog({ name: 'import', file })
  const dropTarget = useFileDrop(startImport)

  function showImported(name: string, change: string | undefined): void {
    tableViews.clear(collectionKey({ ...dataSet, collection: name }))
    select(name)
    setLastChangeId(change)
    close()
  }

  return (
    <div className="data-tab" {...dropTarget}>
      <div className="toolbar">
        <div className="switch" role="group" aria-label="Whose data">
          {APPS.map(([kind, label]) => (
            <button
              key={kind}
              type="button"
              aria-pressed={kind === app}
              onClick={() => places.set(project, { app: kind, collection })}
            >
              {label}
            </button>
          ))}
        </div>
        <IconButton icon={RotateCw} label="Refresh" onClick={() => void invalidate('data')} />
        <div className="row push">
          <IconButton
            icon={History}
            label="Recent changes"
            disabled={!overview}
            onClick={() => setOpenDialog({ name: 'changes' })}
          />
          <button
            type="button"
            className="button small"
            disabled={!overview}
            onClick={() => startImport()}
          >
            <Upload size={14} aria-hidden /> Import
          </button>
        </div>
      </div>
      {!overview && <Loading query={query} />}
      {overview?.fault && (
        <div className="notice warning" role="status">
          <CircleAlert size={16} aria-hidden />
          <p>{overview.fault}</p>
        </div>
      )}
      {lastChange && (
        <UndoNotice
          key={lastChange.id}
          dataSet={dataSet}
          change={lastChange}
          onDismiss={() => setLastChangeId(undefined)}
        />
      )}
      {overview && !current && (
        <EmptyState icon={<Database size={28} aria-hidden />} title={`The ${app} has no data`}>
          {!overview.fault && <p>{EMPTY_HINTS[app]}</p>}
        </EmptyState>
      )}
      {overview && current && (
        <div className="data">
          <CollectionList collections={collections} current={current.name} onSelect={select} />
          <CollectionView
            key={`${app} ${current.name}`}
            dataSet={dataSet}
            overview={current}
            onImport={() => startImport()}
            onEmptied={(change) => setLastChangeId(change?.id)}
          />
          <Usage overview={overview} />
        </div>
      )}
      {overview && openDialog?.name === 'import' && (
        <ImportDialog
          dataSet={dataSet}
          collections={collections}
          current={current?.name}
          droppedFile={openDialog.file}
          onImported={showImported}
          onClose={close}
        />
      )}
      {overview && openDialog?.name === 'changes' && (
        <RecentChanges dataSet={dataSet} changes={overview.undoable} onClose={close} />
      )}
    </div>
  )
}

function CollectionList({
  collections,
  current,
  onSelect,
}: {
  collections: CollectionOverview[]
  current: string
  onSelect: (name: string) => void
}): ReactNode {
  return (
    <nav aria-label="Collections">
      {collections.map(({ name, documents }) => (
        <button
          key={name}
          type="button"
          aria-current={name === current}
          onClick={() => onSelect(name)}
        >
          <span className="clip">{name}</span>{' '}
          <span className="muted small-text push">{documents.toLocaleString('en')}</span>
        </button>
      ))}
    </nav>
  )
}
