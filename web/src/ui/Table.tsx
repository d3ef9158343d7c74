// A table of names and figures, which scrolls sideways on a narrow screen.
import type { ReactNode } from 'react'

export const BUCKETS = ['input', 'cacheRead', 'cacheWrite', 'output'] as const
export const BUCKET_NAMES = ['Input', 'Cache read', 'Cache write', 'Output']

export function tokenCells(tokens: Record<(typeof BUCKETS)[number], number>): string[] {
  return BUCKETS.map((bucket) => tokens[bucket].toLocaleString('en'))
}

interface Props {
  label: string
  head: string[]
  rows: ReactNode[][]
  /** How many columns hold text. Figures follow them. */
  texts: number
}

export function Table({ label, head, rows, texts }: Props): ReactNode {
  const kind = (column: number): string | undefined => (column < texts ? 'text' : undefined)
  return (
    <div className="card table" role="region" aria-label={label} tabIndex={0}>
      <table>
        <thead>
          <tr>
            {head.map((name, column) => (
              <th key={name} className={kind(column)}>
                {name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((cells, row) => (
            <tr key={row}>
              {cells.map((cell, column) => (
                <td key={column} className={kind(column)}>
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
