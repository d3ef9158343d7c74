// Documents as rows, with a column for each field. A heading sorts by it.
import { ArrowDown, ArrowUp, Pencil, Trash2 } from 'lucide-react'
import type { ReactNode } from 'react'
import type { Doc } from '../api/data'
import { IconButton } from '../ui/controls'
import { moment } from '../ui/format'

const CELL_CHARS = 200

interface Props {
  documents: Doc[]
  fields: string[]
  /** A field, with `-` before it for descending. */
  order: string
  onOrder: (order: string) => void
  onAsk: (to: 'edit' | 'delete', doc: Doc, button: HTMLElement) => void
}

export function DocumentTable({ documents, fields, order, onOrder, onAsk }: Props): ReactNode {
  function heading(field: string, label = field): ReactNode {
    const sort = order === `-${field}` ? 'descending' : order === field ? 'ascending' : undefined
    const Arrow = sort === 'descending' ? ArrowDown : ArrowUp
    // The server would take a name's own minus for the direction.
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
                  {cell(doc, field)}
                </td>
              ))}
              <td className="muted">{moment(doc._createdAt)}</td>
              <td className="muted clip">{doc._creatorEmail ?? 'A visitor'}</td>
              <td>
                <div className="row">
                  <IconButton
                    icon={Pencil}
                    label="Edit"
                    onClick={(event) => onAsk('edit', doc, event.currentTarget)}
                  />
                  <IconButton
                    icon={Trash2}
                    label="Delete"
                    onClick={(event) => onAsk('delete', doc, event.currentTarget)}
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

function cell(doc: Doc, field: string): ReactNode {
  const json = doc.fields.get(field)
  if (json === undefined) return null
  if (json.startsWith('"')) return (JSON.parse(json) as string).slice(0, CELL_CHARS)
  return <code>{json.slice(0, CELL_CHARS)}</code>
}
