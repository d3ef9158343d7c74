// Edits of single cells, from the first key until the server has them. They are kept outside the
// table, so that one that fails is still there after a visit to another page, collection or tab.
import { invalidate } from '../../api/cache'
import { hasErrorCode } from '../../api/client'
import { type CollectionRef, type Doc, fetchDocument, setField } from '../../api/data'
import { UserStore } from '../../lib/userStore'
import { type Column, columnForValue } from '../columns'
import { type Draft, fitsColumn, parseDraftText, toDraftText } from '../values'
import { collectionKey } from '../view'

/** How often a save is tried while other fields of its document keep changing. */
const MAX_SAVE_ATTEMPTS = 5

export interface CellEdit {
  /** The document as the owner last saw it. */
  doc: Doc
  column: Column
  draft: Draft
  /** The JSON that is on its way to the server. */
  saving?: string
  /** Why the draft was not saved. */
  error?: Error
  /** Whether somebody else changed the cell first. `doc` then has their value. */
  conflict?: boolean
}

/** Identifies a cell. */
export interface CellRef {
  source: CollectionRef
  document: string
  field: string
}

/** The unsaved edits of each collection, by `collectionKey`. */
export const cellEdits = new UserStore<CellEdit[]>('cellEdits', [])

/**
 * Resolves to the document that the latest save wrote. Saves go one at a time, so that quick edits
 * along a row each name the version that the one before made.
 */
let lastSave: Promise<Doc | undefined> = Promise.resolve(undefined)

/** Starts to edit a cell, with `text` in place of its value if that is given. */
export function startEdit(source: CollectionRef, doc: Doc, column: Column, text?: string): CellRef {
  const cell = { source, document: doc.id, field: column.name }
  if (findEdit(cell)) return cell

  const json = doc.fields.get(column.name)
  const typedColumn = columnForValue(column, json)
  const draft = { text: text ?? toDraftText(typedColumn, json), file: doc.files.get(column.name) }
  putEdit(cell, { doc, column: typedColumn, draft })
  return cell
}

export function changeDraft(cell: CellRef, draft: Draft): void {
  const edit = findEdit(cell)
  if (edit && edit.saving === undefined) putEdit(cell, { ...edit, draft, error: undefined })
}

export function discardEdit(cell: CellRef): void {
  putEdit(cell, undefined)
}

/** Starts to save an edit. Returns false if its text is no value of the field's type. */
export function saveEdit(cell: CellRef): boolean {
  const edit = findEdit(cell)
  if (!edit || edit.saving !== undefined) return true

  if (isUnchanged(edit)) {
    discardEdit(cell)
    return true
  }

  let json: string
  try {
    json = parseDraftText(edit.column, edit.draft.text)
  } catch (error) {
    putEdit(cell, { ...edit, error: error as Error })
    return false
  }

  putEdit(cell, { ...edit, saving: json })
  lastSave = lastSave.then((saved) => send(cell, edit, json, saved))
  return true
}

/** Saves an edit that the owner has moved away from, unless it waits for a decision of theirs. */
export function leaveEdit(cell: CellRef): void {
  const edit = findEdit(cell)
  if (edit && !edit.error && !edit.conflict) saveEdit(cell)
}

/** Rewords the error for a document that was deleted while it was being edited. */
export function explainFailure(error: Error): Error {
  if (!hasErrorCode(error, 'not_found')) return error
  return new Error('This row has been deleted, so it cannot be saved.', { cause: error })
}

/** Sends an edit, and ends it or says why not. Returns the document if it was saved. */
async function send(
  cell: CellRef,
  edit: CellEdit,
  json: string,
  lastSaved: Doc | undefined,
): Promise<Doc | undefined> {
  const isNewer = lastSaved?.id === edit.doc.id && lastSaved._version > edit.doc._version

  try {
    const { doc, conflict } = await write(cell, edit, json, isNewer ? lastSaved : edit.doc)
    if (conflict) {
      putEdit(cell, { ...edit, doc, error: undefined, conflict })
      return undefined
    }

    // The cell shows the edit's value until the table has it.
    void invalidate('data').then(() => discardEdit(cell))
    return doc
  } catch (error) {
    putEdit(cell, { ...edit, error: explainFailure(error as Error), conflict: false })
    return undefined
  }
}

/**
 * Writes the field, unless somebody else has changed it. A change to another field is no conflict.
 * Returns the document as it then is.
 */
async function write(
  { source, field }: CellRef,
  edit: CellEdit,
  json: string,
  latest: Doc,
): Promise<{ doc: Doc; conflict: boolean }> {
  let doc = latest

  for (let attempt = 1; ; attempt++) {
    const stored = doc.fields.get(field)
    if (stored !== edit.doc.fields.get(field) && stored !== json) return { doc, conflict: true }

    try {
      return { doc: await setField(source, doc, field, json), conflict: false }
    } catch (error) {
      if (!hasErrorCode(error, 'version_conflict') || attempt === MAX_SAVE_ATTEMPTS) throw error
    }

    doc = await fetchDocument(source, doc.id)
  }
}

/** Returns whether saving would change nothing. It would change a value of the wrong type. */
function isUnchanged({ doc, column, draft }: CellEdit): boolean {
  const json = doc.fields.get(column.name) ?? 'null'
  return draft.text === toDraftText(column, json) && (json === 'null' || fitsColumn(column, json))
}

function isAt({ doc, column }: CellEdit, cell: CellRef): boolean {
  return doc.id === cell.document && column.name === cell.field
}

function findEdit(cell: CellRef): CellEdit | undefined {
  return cellEdits.get(collectionKey(cell.source)).find((edit) => isAt(edit, cell))
}

function putEdit(cell: CellRef, edit: CellEdit | undefined): void {
  const key = collectionKey(cell.source)
  const others = cellEdits.get(key).filter((other) => !isAt(other, cell))
  cellEdits.set(key, edit ? [...others, edit] : others)
}

addEventListener('beforeunload', (event) => {
  if (!cellEdits.all().flat().every(isUnchanged)) event.preventDefault()
})
