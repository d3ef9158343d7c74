// Shows one value as its type is best read.
import { Paperclip, TriangleAlert } from 'lucide-react'
import type { ReactNode } from 'react'
import type { StoredFile } from '../../api/data'
import { type Column, columnForValue } from '../columns'
import { fitsColumn, formatDateValue, unquote } from '../values'

const MAX_CELL_CHARS = 200

interface Props {
  column: Column
  json: string | undefined
  file?: StoredFile
  /** The file's address, if its name is to be a link. */
  href?: string
}

/** Shows a value, and marks it if it does not have its field's declared type. */
export function CellValue({ column, json, file, href }: Props): ReactNode {
  if (json === undefined || json === 'null') return null

  const typed = columnForValue(column, json)
  if (!fitsColumn(typed, json)) {
    return (
      <span className="misfit" title="This value does not have the field’s type">
        <TriangleAlert size={13} role="img" aria-label="Wrong type" />
        <code>{json.slice(0, MAX_CELL_CHARS)}</code>
      </span>
    )
  }

  switch (typed.type) {
    case 'text':
      return unquote(json).slice(0, MAX_CELL_CHARS)
    case 'number':
      return json
    case 'boolean':
      return json === 'true' ? 'Yes' : 'No'
    case 'date':
      return <span title={unquote(json)}>{formatDateValue(unquote(json))}</span>
    case 'choice':
      return <span className="choice-value">{unquote(json)}</span>
    case 'json':
      return <code>{json.slice(0, MAX_CELL_CHARS)}</code>
    case 'file':
      if (!file) return <code>{unquote(json)}</code>
      return (
        <a className="file-value link" href={href} target="_blank" rel="noreferrer" tabIndex={-1}>
          <Paperclip size={13} aria-hidden />
          {file.name}
        </a>
      )
  }
}
