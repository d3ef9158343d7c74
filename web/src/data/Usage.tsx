// How much of its limits a data set uses.
import type { ReactNode } from 'react'
import type { DataOverview } from '../api/data'
import { formatBytes } from '../lib/format'

/** The share of a limit from which its bar warns. */
const NEARLY_FULL = 0.9

/** Shows the documents, their bytes and the files' bytes, each against its limit. */
export function Usage({ overview }: { overview: DataOverview }): ReactNode {
  const { collections, maxDocuments, maxBytes, fileBytes, maxFileBytes } = overview
  const documents = collections.reduce((total, collection) => total + collection.documents, 0)
  const bytes = collections.reduce((total, collection) => total + collection.bytes, 0)

  return (
    <ul className="data-usage" aria-label="Storage used">
      <Share label="Rows" used={documents} limit={maxDocuments} format={formatCount} />
      <Share label="Data" used={bytes} limit={maxBytes} format={formatBytes} />
      <Share label="Files" used={fileBytes} limit={maxFileBytes} format={formatBytes} />
    </ul>
  )
}

function Share({
  label,
  used,
  limit,
  format,
}: {
  label: string
  used: number
  limit: number | null | undefined
  format: (amount: number) => string
}): ReactNode {
  const share = limit ? Math.min(used / limit, 1) : undefined

  return (
    <li className={share !== undefined && share >= NEARLY_FULL ? 'warning-text' : 'muted'}>
      <span className="strong">{label}</span>{' '}
      <span>
        {format(used)}
        {limit != null && ` of ${format(limit)}`}
      </span>
      {share !== undefined && (
        <span className="usage-bar" aria-hidden>
          <span style={{ width: `${100 * share}%` }} />
        </span>
      )}
    </li>
  )
}

function formatCount(count: number): string {
  return count.toLocaleString('en')
}
