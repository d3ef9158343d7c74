// Tables, and the token columns that several of them share.
import type { ReactNode } from 'react'

/** The kinds of token that a model call is billed for, in the order of their columns. */
export const TOKEN_KINDS = ['input', 'cacheRead', 'cacheWrite', 'output'] as const
/** The column headings for TOKEN_KINDS. */
export const TOKEN_HEADINGS = ['Input', 'Cache read', 'Cache write', 'Output']

/** Formats token counts as the cells under TOKEN_HEADINGS. */
export function tokenCells(tokens: Record<(typeof TOKEN_KINDS)[number], number>): string[] {
  return TOKEN_KINDS.map((kind) => tokens[kind].toLocaleString('en'))
}

interface Props {
  label: string
  head: string[]
  rows: ReactNode[][]
  /** How many columns hold text. Figures follow them. */
  textColumns: number
}

/** Shows text and figures in a table, which scrolls sideways on a narrow screen. */
export function Table({ label, head, rows, textColumns }: Props): ReactNode {
  const columnClass = (column: number): string | undefined =>
    column < textColumns ? 'text' : undefined
  return (
    <div className="card table" role="region" aria-label={label} tabIndex={0}>
      <table>
        <thead>
          <tr>
            {head.map((name, column) => (
              <th key={name} className={columnClass(column)}>
                {name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((cells, row) => (
            <tr key={row}>
              {cells.map((cell, column) => (
                <td key={column} className={columnClass(column)}>
                  {cell}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  )
}
