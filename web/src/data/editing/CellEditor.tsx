// The editor that opens over a cell, with the reason if its value was not saved.
import { useIsMutating } from '@tanstack/react-query'
import {
  type FocusEvent,
  type KeyboardEvent,
  type ReactNode,
  useId,
  useLayoutEffect,
  useRef,
} from 'react'
import { type CollectionRef, fileUrl } from '../../api/data'
import { CellValue } from '../grid/CellValue'
import { findNeighbour } from '../grid/navigation'
import { type CellEdit, changeDraft, discardEdit, leaveEdit, saveEdit } from './cellEdits'
import { UPLOAD_KEY } from './FileInput'
import { ValueInput } from './ValueInput'

/** Edits one cell. Enter, Tab and a click elsewhere save, and Escape discards. */
export function CellEditor({ source, edit }: { source: CollectionRef; edit: CellEdit }): ReactNode {
  const { doc, column, draft, error, conflict } = edit
  const cell = { source, document: doc.id, field: column.name }
  const storedFile = doc.files.get(column.name)
  const hasProblem = error !== undefined || conflict === true
  const isUploading = useIsMutating({ mutationKey: UPLOAD_KEY }) > 0 && column.type === 'file'
  const problemId = useId()

  const editor = useRef<HTMLDivElement>(null)
  useLayoutEffect(() => takeFocus(editor.current!), [])
  useLayoutEffect(() => {
    if (editor.current!.contains(document.activeElement)) {
      editor.current!.scrollIntoView({ block: 'nearest', inline: 'nearest' })
    }
  }, [hasProblem])

  /** Saves, and gives the focus to this cell, or to the one that the arrow key `move` leads to. */
  function save(move?: 'ArrowLeft' | 'ArrowRight'): void {
    const own = editor.current?.closest('td')
    const hadFocus = own?.contains(document.activeElement)
    if (!saveEdit(cell) || !own || !hadFocus) return

    const next = move && findNeighbour(own, { key: move })
    ;(next ?? own).focus()
  }

  function discard(): void {
    discardEdit(cell)
    editor.current!.closest('td')!.focus()
  }

  function onKeyDown(event: KeyboardEvent): void {
    event.stopPropagation()
    if (event.nativeEvent.isComposing) return
    if (event.key === 'Escape') return discard()

    // A button keeps its own keys, and Tab must reach the buttons of a problem.
    if ((event.target as Element).closest('button, a')) return
    if (event.key === 'Enter' && !event.shiftKey) {
      event.preventDefault()
      save()
    } else if (event.key === 'Tab' && !hasProblem) {
      event.preventDefault()
      save(event.shiftKey ? 'ArrowLeft' : 'ArrowRight')
    }
  }

  function onBlur(event: FocusEvent): void {
    // The focus is also lost to another window, such as the one that chooses a file.
    const hasLeft = document.hasFocus() && !event.currentTarget.contains(event.relatedTarget)
    if (hasLeft && !isUploading) leaveEdit(cell)
  }

  return (
    <div
      ref={editor}
      className={hasProblem ? 'cell-editor failed' : 'cell-editor'}
      tabIndex={-1}
      onKeyDown={onKeyDown}
      onBlur={onBlur}
    >
      <ValueInput
        source={source}
        column={column}
        draft={draft}
        aria={{
          'aria-label': column.name,
          'aria-invalid': error !== undefined,
          'aria-describedby': hasProblem ? problemId : undefined,
        }}
        onChange={(changed) => changeDraft(cell, changed)}
        onPick={() => save()}
      />
      {storedFile && storedFile.id === draft.text && (
        <p className="file-links row">
          <a
            className="link"
            href={fileUrl(source, doc.id, column.name)}
            target="_blank"
            rel="noreferrer"
          >
            Open
          </a>
          <a
            className="link"
            href={fileUrl(source, doc.id, column.name)}
            download={storedFile.name}
          >
            Download
          </a>
        </p>
      )}
      {hasProblem && (
        <div className="cell-problem stack close">
          <div id={problemId} role="alert">
            {error ? <p className="bad-text">{error.message}</p> : <TheirValue edit={edit} />}
          </div>
          <div className="actions">
            <button type="button" className="button small" onClick={discard}>
              {conflict ? 'Keep theirs' : 'Discard'}
            </button>
            <button type="button" className="button small primary" onClick={() => save()}>
              {conflict ? 'Save mine' : 'Save'}
            </button>
          </div>
        </div>
      )}
    </div>
  )
}

function TheirValue({ edit: { doc, column } }: { edit: CellEdit }): ReactNode {
  const json = doc.fields.get(column.name) ?? 'null'
  if (json === 'null') return <p>Somebody emptied this cell while you were editing.</p>

  return (
    <>
      <p>Somebody changed this cell while you were editing. It now holds:</p>
      <p className="strong">
        <CellValue column={column} json={json} file={doc.files.get(column.name)} />
      </p>
    </>
  )
}

/**
 * Focuses an editor's control. An editor also opens when a save fails, and must then not interrupt
 * work in another cell or outside the table.
 */
function takeFocus(editor: HTMLElement): void {
  if (!document.activeElement?.matches('body, [data-cell]')) return

  const control = editor.querySelector<HTMLElement>('textarea, input:not([hidden]), select, button')
  control?.focus()
  if (control instanceof HTMLTextAreaElement || control instanceof HTMLInputElement) {
    control.setSelectionRange(control.value.length, control.value.length)
  }
}
