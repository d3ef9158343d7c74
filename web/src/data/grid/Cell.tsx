// One field of one document in the table, and the clicks and keys that start to edit it.
import { type KeyboardEvent, type MouseEvent, type ReactNode, useRef } from 'react'
import { type CollectionRef, type Doc, fileUrl } from '../../api/data'
import { type Column, columnForValue } from '../columns'
import { CellEditor } from '../editing/CellEditor'
import { type CellEdit, saveEdit, startEdit } from '../editing/cellEdits'
import { CellValue } from './CellValue'

const TYPED_TYPES = ['text', 'number', 'date', 'json']

interface Props {
  source: CollectionRef
  doc: Doc
  column: Column
  edit: CellEdit | undefined
  tabIndex: number
}

/** Shows a value. Enter, typing or a second click opens its editor, or flips its checkbox. */
export function Cell({ source, doc, column, edit, tabIndex }: Props): ReactNode {
  const isSaving = edit?.saving !== undefined
  const json = edit?.saving ?? doc.fields.get(column.name)
  const { type } = columnForValue(column, json)
  const isCheckbox = type === 'boolean' && (json === 'true' || json === 'false')
  const hadFocus = useRef(false)

  function activate(): void {
    if (edit) return
    if (isCheckbox) saveEdit(startEdit(source, doc, column, String(json !== 'true')))
    else startEdit(source, doc, column)
  }

  function onKeyDown(event: KeyboardEvent): void {
    const { key, ctrlKey, metaKey } = event
    const isTyped = TYPED_TYPES.includes(type)

    // Windows reports AltGr, which types characters, as Ctrl and Alt.
    const isShortcut = metaKey || (ctrlKey && !event.getModifierState('AltGraph'))
    if (isShortcut) return

    if (key === 'Enter' || key === ' ') activate()
    else if (key === 'F2' || (isErasing(key) && type === 'file')) startEdit(source, doc, column)
    else if (isErasing(key)) startEdit(source, doc, column, '')
    else if (isTyped && [...key].length === 1) startEdit(source, doc, column, key)
    else return

    event.preventDefault()
  }

  function onClick(event: MouseEvent): void {
    const isOnControl = (event.target as Element).closest('a, input, .cell-editor') !== null
    if (hadFocus.current && !isOnControl && !isCheckbox) activate()
  }

  return (
    <td
      data-cell
      data-type={type}
      tabIndex={tabIndex}
      aria-busy={isSaving}
      onPointerDown={(event) => (hadFocus.current = event.currentTarget === document.activeElement)}
      onClick={onClick}
      onKeyDown={onKeyDown}
    >
      <div className="clip">
        {isCheckbox ? (
          <input
            type="checkbox"
            aria-label={column.name}
            checked={json === 'true'}
            tabIndex={-1}
            onChange={activate}
            onFocus={(event) => event.currentTarget.closest('td')!.focus()}
          />
        ) : (
          <CellValue
            column={column}
            json={json}
            file={isSaving ? edit.draft.file : doc.files.get(column.name)}
            href={fileUrl(source, doc.id, column.name)}
          />
        )}
      </div>
      {edit && !isSaving && <CellEditor source={source} edit={edit} />}
    </td>
  )
}

function isErasing(key: string): boolean {
  return key === 'Backspace' || key === 'Delete'
}
