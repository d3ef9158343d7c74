// The table of a collection's documents.
import { ArrowDown, ArrowUp, Pencil, Trash2 } from 'lucide-react'
import type { ReactNode } from 'react'
import type { Doc } from '../api/data'
import { formatDateTime } from '../lib/format'
import { IconButton } from '../ui/controls'

const MAX_CELL_CHARS = 200

interface Props {
  documents: Doc[]
  fields: string[]
  /** A field, with `-` before it for descending. */
  order: string
  onOrder: (order: string) => void
  onAction: (action: 'edit' | 'delete', doc: Doc, button: HTMLElement) => void
}

/** Shows documents as rows, with a column for each field. Clicking a heading sorts by it. */
export function DocumentTable({ documents, fields, order, onOrder, onAction }: Props): ReactNode {
  function heading(field: string, label = field): ReactNode {
    const sort = sortDirection(order, field)
    const Arrow = sort === 'descending' ? ArrowDown : ArrowUp

    // A field whose name starts with `-` sorts only downwards: the server reads that as the order.
    const next = sort === 'ascending' || field.startsWith('-') ? `-${field}` : field

    return (
      <th key={field} aria-sort={sort}>
        <button type="button" className="row" onClick={() => onOrder(next)}>
          <span className="clip">{label}</span> <Arrow size={13} aria-hidden />
        </button>
      </th>
    )
  }

  return (
    <div className="card table" role="region" aria-label="Documents" tabIndex={0}>
      <table>
        <thead>
          <tr>
            {fields.map((field) => heading(field))}
            {heading('_createdAt', 'Created')}
            <th>By</th>
            <th aria-label="Actions" />
          </tr>
        </thead>
        <tbody>
          {documents.map((doc) => (
            <tr key={doc.id}>
              {fields.map((field) => (
                <td key={field} className="clip">
                  {renderCell(doc, field)}
                </td>
              ))}
              <td className="muted">{formatDateTime(doc._createdAt)}</td>
              <td className="muted clip">{doc._creatorEmail ?? 'A visitor'}</td>
              <td>
                <div className="row">
                  <IconButton
                    icon={Pencil}
                    label="Edit"
                    onClick={(event) => onAction('edit', doc, event.currentTarget)}
                  />
                  <IconButton
                    icon={Trash2}
                    label="Delete"
                    onClick={(event) => onAction('delete', doc, event.currentTarget)}
                  />
                </div>
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  )
}

function sortDirection(order: string, field: string): 'ascending' | 'descending' | undefined {
  if (order === `-${field}`) return 'descending'
  return order === field ? 'ascending' : undefined
}

function renderCell(doc: Doc, field: string): ReactNode {
  const json = doc.fields.get(field)
  if (json === undefined) return null
  if (json.startsWith('"')) return (JSON.parse(json) as string).slice(0, MAX_CELL_CHARS)
  return <code>{json.slice(0, MAX_CELL_CHARS)}</code>
}
