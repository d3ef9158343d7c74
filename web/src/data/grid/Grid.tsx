// The table of a page of documents.
import { Braces, Trash2 } from 'lucide-react'
import {
  type FocusEvent,
  type KeyboardEvent,
  memo,
  type ReactNode,
  type RefObject,
  useLayoutEffect,
  useRef,
  useState,
} from 'react'
import type { CollectionRef, Doc } from '../../api/data'
import { formatDateTime } from '../../lib/format'
import { IconButton } from '../../ui/controls'
import type { Column } from '../columns'
import type { CellEdit } from '../editing/cellEdits'
import { Cell } from './Cell'
import { Heading } from './Heading'
import { findNeighbour } from './navigation'

export interface RowAction {
  action: 'edit' | 'delete'
  doc: Doc
}

interface Props {
  source: CollectionRef
  documents: Doc[]
  columns: Column[]
  edits: CellEdit[]
  /** A field, with `-` before it for descending. */
  order: string
  /** Whether the rows are still those of the previous search, order or page. */
  isStale: boolean
  /** Is set to the cell that Tab leads to, for a dialog that removes the row that opened it. */
  tabStopRef: RefObject<HTMLElement | null>
  onOrder: (order: string) => void
  onAction: (action: RowAction) => void
}

/** Shows documents as rows. It is one stop for Tab, and the arrow keys move within it. */
export function Grid(props: Props): ReactNode {
  const { source, documents, columns, edits, order, isStale, tabStopRef, onOrder, onAction } = props

  // The cell that Tab leads to. Row 0 has the headings, which end two cells before other rows do.
  const [position, setPosition] = useState({ row: 1, column: 0 })
  const row = Math.min(position.row, documents.length)
  const column = Math.min(position.column, columns.length + (row === 0 ? 1 : 3))
  const headingTabIndex = (index: number): number => (row === 0 && index === column ? 0 : -1)

  // When the row that has the focus leaves the table, the one in its place takes it.
  const table = useRef<HTMLTableElement>(null)
  const hasFocus = useRef(false)
  useLayoutEffect(() => {
    tabStopRef.current = table.current!.querySelector<HTMLElement>('[data-cell][tabindex="0"]')
    if (hasFocus.current && document.activeElement === document.body) tabStopRef.current?.focus()
  })

  function onFocus({ target }: FocusEvent): void {
    hasFocus.current = true
    const cell = target.closest('[data-cell]')
    const tableRow = target.closest('tr')
    if (!cell || !tableRow) return

    const cells = [...tableRow.querySelectorAll('[data-cell]')]
    setPosition({ row: tableRow.rowIndex, column: cells.indexOf(cell) })
  }

  function onKeyDown(event: KeyboardEvent): void {
    const cell = (event.target as Element).closest<HTMLElement>('[data-cell]')
    const next = cell && !event.altKey && findNeighbour(cell, event)
    if (!next) return

    event.preventDefault()
    next.focus({ preventScroll: true })
    next.scrollIntoView({ block: 'nearest', inline: 'nearest' })
  }

  return (
    <table
      ref={table}
      role="grid"
      aria-label={source.collection}
      aria-busy={isStale}
      onFocus={onFocus}
      onBlur={() => (hasFocus.current = false)}
      onKeyDown={onKeyDown}
    >
      <thead>
        <tr>
          {columns.map(({ name, type }, index) => (
            <Heading
              key={name}
              field={name}
              type={type}
              order={order}
              tabIndex={headingTabIndex(index)}
              onOrder={onOrder}
            />
          ))}
          <Heading
            field="_createdAt"
            label="Created"
            order={order}
            tabIndex={headingTabIndex(columns.length)}
            onOrder={onOrder}
          />
          <th data-cell tabIndex={headingTabIndex(columns.length + 1)}>
            By
          </th>
          <th aria-label="Actions" />
        </tr>
      </thead>
      <tbody>
        {documents.map((doc, index) => {
          const own = edits.filter((edit) => edit.doc.id === doc.id)
          return (
            <Row
              key={doc.id}
              source={source}
              doc={doc}
              columns={columns}
              edits={own.length > 0 ? own : undefined}
              tabStop={index + 1 === row ? column : undefined}
              onAction={onAction}
            />
          )
        })}
      </tbody>
    </table>
  )
}

interface RowProps extends Pick<Props, 'source' | 'columns' | 'onAction'> {
  doc: Doc
  edits: CellEdit[] | undefined
  /** The index of the cell that Tab leads to, if it is in this row. */
  tabStop: number | undefined
}

/** One document. It is memoized, so that a key press renders one row and not the whole page. */
const Row = memo(function Row({ source, doc, columns, edits, tabStop, onAction }: RowProps) {
  const tabIndex = (index: number): number => (index === tabStop ? 0 : -1)

  return (
    <tr>
      {columns.map((column, index) => (
        <Cell
          key={column.name}
          source={source}
          doc={doc}
          column={column}
          edit={edits?.find((edit) => edit.column.name === column.name)}
          tabIndex={tabIndex(index)}
        />
      ))}
      <td data-cell className="muted" tabIndex={tabIndex(columns.length)} aria-readonly>
        {formatDateTime(doc._createdAt)}
      </td>
      <td data-cell className="muted" tabIndex={tabIndex(columns.length + 1)} aria-readonly>
        <div className="clip">{doc._creatorEmail ?? 'A visitor'}</div>
      </td>
      <td>
        <div className="row">
          <IconButton
            data-cell
            icon={Braces}
            label="Edit as JSON"
            tabIndex={tabIndex(columns.length + 2)}
            onClick={() => onAction({ action: 'edit', doc })}
          />
          <IconButton
            data-cell
            icon={Trash2}
            label="Delete"
            tabIndex={tabIndex(columns.length + 3)}
            onClick={() => onAction({ action: 'delete', doc })}
          />
        </div>
      </td>
    </tr>
  )
})
