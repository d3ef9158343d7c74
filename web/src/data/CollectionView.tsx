// One collection in the Data tab: who sees it, its table, and the actions on it.
import { ListFilter, Plus, ShieldCheck } from 'lucide-react'
import { type ReactNode, useEffect, useMemo, useRef, useState } from 'react'
import {
  type CollectionOverview,
  type CollectionRef,
  type DataSetRef,
  deleteDocument,
  type Doc,
  emptyCollection,
  type UndoableChange,
  useDocumentPage,
  useMatchCount,
} from '../api/data'
import { pluralize } from '../lib/format'
import { useDebounced } from '../lib/hooks'
import { useStoreValue } from '../lib/store'
import { Confirm } from '../ui/Confirm'
import { SearchBox } from '../ui/controls'
import type { DialogControl } from '../ui/Dialog'
import { EmptyState, ErrorNotice, Loading } from '../ui/States'
import { useColumns } from './columns'
import { type CellEdit, cellEdits } from './editing/cellEdits'
import { EditDocument } from './editing/EditDocument'
import { NewDocument } from './editing/NewDocument'
import { ExportMenu } from './ExportMenu'
import { addCondition } from './filter/conditions'
import { ConditionList, FilterForm } from './filter/FilterBar'
import { Grid, type RowAction } from './grid/Grid'
import { Pager } from './grid/Pager'
import { stringifyMembers } from './json'
import { collectionKey, type TableView, tableViews, toQuery, WHOLE_TABLE } from './view'

type OpenDialog = { action: 'add' | 'empty' } | RowAction

interface Props {
  dataSet: DataSetRef
  overview: CollectionOverview
  onImport: () => void
  onEmptied: (change: UndoableChange | undefined) => void
}

/** Shows a collection as a table that can be searched, filtered, sorted, edited and exported. */
export function CollectionView({ dataSet, overview, onImport, onEmptied }: Props): ReactNode {
  const { id, app } = dataSet
  const source = useMemo(() => ({ id, app, collection: overview.name }), [id, app, overview.name])
  const key = collectionKey(source)
  const view = useStoreValue(tableViews, key)
  const edits = useStoreValue(cellEdits, key)

  const query = toQuery({ ...view, search: useDebounced(view.search) })
  const isFiltered = query.where !== undefined || query.search !== undefined
  const pageQuery = useDocumentPage(
    source,
    { ...query, cursor: view.cursors.at(-1) },
    edits.length > 0,
  )
  const { data: page, isPlaceholderData: isStale } = pageQuery
  const matches = useMatchCount(source, query).data
  const rows = withEditedRows(page?.items ?? [], edits)
  const columns = useColumns(overview.fields, rows)

  const [isFiltering, setIsFiltering] = useState(false)
  const [addedId, setAddedId] = useState<string>()
  const [openDialog, setOpenDialog] = useState<OpenDialog>()
  const scroller = useRef<HTMLDivElement>(null)
  const tabStop = useRef<HTMLElement>(null)
  const close = (): void => setOpenDialog(undefined)

  /** Changes the view, and goes to its first page unless the change names another. */
  function changeView(change: Partial<TableView>): void {
    tableViews.set(key, { ...tableViews.get(key), cursors: [], ...change })
    setAddedId(undefined)
    scroller.current?.scrollTo({ top: 0 })
  }

  // A page whose rows have all been deleted gives way to the one before it.
  const isPastTheEnd = page?.items.length === 0 && !isStale && view.cursors.length > 0
  useEffect(() => {
    if (isPastTheEnd) tableViews.set(key, { ...view, cursors: view.cursors.slice(0, -1) })
  }, [isPastTheEnd, key, view])

  const isAddedShown = rows.some((doc) => doc.id === addedId)
  if (isAddedShown) setAddedId(undefined)

  return (
    <section className="documents" aria-label={`Rows of ${overview.name}`}>
      <header className="stack">
        <div className="row">
          <h2 className="clip">{overview.name}</h2>
          <div className="row push">
            <ExportMenu
              source={source}
              query={query}
              total={overview.documents}
              matches={matches}
            />
            <button
              type="button"
              className="button small"
              disabled={overview.documents === 0}
              onClick={() => setOpenDialog({ action: 'empty' })}
            >
              Empty
            </button>
            <button
              type="button"
              className="button small primary"
              onClick={() => setOpenDialog({ action: 'add' })}
            >
              <Plus size={14} aria-hidden /> Add row
            </button>
          </div>
        </div>
        <p className="who-sees muted small-text" role="note" aria-label="Who sees what">
          <ShieldCheck size={14} aria-hidden />
          {overview.access.join(' ')}
        </p>
        <div className="row wrap">
          <SearchBox
            label="Search"
            value={view.search}
            onChange={(search) => changeView({ search })}
          />
          <button
            type="button"
            className="button small"
            aria-expanded={isFiltering}
            onClick={() => setIsFiltering(!isFiltering)}
          >
            <ListFilter size={14} aria-hidden /> Filter
          </button>
          <ConditionList
            conditions={view.conditions}
            onChange={(conditions) => changeView({ conditions })}
          />
        </div>
        {isFiltering && (
          <FilterForm
            columns={columns}
            onAdd={(added) => changeView({ conditions: addCondition(view.conditions, added) })}
          />
        )}
        {addedId !== undefined && !pageQuery.isFetching && (
          <div className="notice quiet" role="status">
            <p>The row is added, but this order or filter does not show it here.</p>
            <button type="button" className="button small" onClick={() => changeView(WHOLE_TABLE)}>
              Show it
            </button>
          </div>
        )}
        <ErrorNotice error={pageQuery.error} retry={() => void pageQuery.refetch()} />
      </header>
      {!page && !pageQuery.error && <Loading />}
      {page && (
        <div ref={scroller} className="data-grid">
          {(rows.length > 0 || columns.length > 0) && (
            <Grid
              source={source}
              documents={rows}
              columns={columns}
              edits={edits}
              order={view.order}
              isStale={isStale}
              tabStopRef={tabStop}
              onOrder={(order) => changeView({ order })}
              onAction={setOpenDialog}
            />
          )}
          {rows.length === 0 && !isStale && !isPastTheEnd && (
            <NoRows
              isFiltered={isFiltered && overview.documents > 0}
              onShowAll={() => changeView({ search: '', conditions: [] })}
              onImport={onImport}
            />
          )}
        </div>
      )}
      {page && (
        <Pager
          page={page}
          cursors={view.cursors}
          count={isFiltered ? matches : overview.documents}
          unfilteredCount={isFiltered ? overview.documents : undefined}
          isStale={isStale}
          onTurn={(cursors) => changeView({ cursors })}
        />
      )}
      {openDialog?.action === 'add' && (
        <NewDocument
          source={source}
          columns={columns}
          isDeclared={overview.fields != null}
          onAdded={(added) => {
            close()
            changeView({})
            setAddedId(added)
          }}
          onClose={close}
        />
      )}
      {openDialog?.action === 'edit' && (
        <EditDocument source={source} doc={openDialog.doc} onClose={close} />
      )}
      {openDialog?.action === 'delete' && (
        <DeleteRow source={source} doc={openDialog.doc} opener={tabStop} onClose={close} />
      )}
      {openDialog?.action === 'empty' && (
        <Confirm
          title={`Empty “${overview.name}”?`}
          description={`This removes the ${app}’s ${pluralize(overview.documents, 'row')} in it, whatever the filter shows. You can undo it for 7 days.`}
          confirmLabel="Empty collection"
          onConfirm={() => emptyCollection(source).then(onEmptied).then(close)}
          onClose={close}
        />
      )}
    </section>
  )
}

/** Puts first any row that has an unsaved edit and is not on the page, so that it stays in sight. */
function withEditedRows(documents: Doc[], edits: CellEdit[]): Doc[] {
  const missing = new Map<string, Doc>()
  for (const { doc, saving } of edits) {
    if (saving === undefined && !documents.some(({ id }) => id === doc.id)) missing.set(doc.id, doc)
  }

  return [...missing.values(), ...documents]
}

function NoRows({
  isFiltered,
  onShowAll,
  onImport,
}: {
  isFiltered: boolean
  onShowAll: () => void
  onImport: () => void
}): ReactNode {
  if (isFiltered) {
    return (
      <EmptyState title="No row matches">
        <button type="button" className="button" onClick={onShowAll}>
          Show all
        </button>
      </EmptyState>
    )
  }

  return (
    <EmptyState title="No rows yet">
      <p>What the app saves appears here. You can also add a row, or bring in a spreadsheet.</p>
      <button type="button" className="button" onClick={onImport}>
        Import a file
      </button>
    </EmptyState>
  )
}

function DeleteRow({
  source,
  doc,
  ...dialog
}: { source: CollectionRef; doc: Doc } & DialogControl): ReactNode {
  return (
    <Confirm
      title="Delete this row?"
      description={`It goes from the ${source.app}’s data at once. This cannot be undone.`}
      confirmLabel="Delete row"
      onConfirm={() => deleteDocument(source, doc.id).then(dialog.onClose)}
      {...dialog}
    >
      <code className="clip">{stringifyMembers(doc.fields)}</code>
    </Confirm>
  )
}
