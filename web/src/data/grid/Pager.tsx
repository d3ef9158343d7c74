// The line under the table: which rows are shown, and the buttons that turn the page.
import { ChevronLeft, ChevronRight, ChevronsLeft } from 'lucide-react'
import type { ReactNode } from 'react'
import { type DocumentPage, PAGE_SIZE } from '../../api/data'
import { pluralize } from '../../lib/format'
import { IconButton } from '../../ui/controls'

interface Props {
  page: DocumentPage
  /** The cursors of the pages from the second up to this one. */
  cursors: string[]
  /** How many rows there are on all pages, if that is known yet. */
  count: number | undefined
  /** How many rows the collection has, if a search or a filter hides some. */
  unfilteredCount: number | undefined
  /** Whether `page` is still the previous one. */
  isStale: boolean
  onTurn: (cursors: string[]) => void
}

/** Counts the rows, and turns pages. Only one page is ever loaded, however large the collection. */
export function Pager({
  page,
  cursors,
  count,
  unfilteredCount,
  isStale,
  onTurn,
}: Props): ReactNode {
  const { items, next } = page
  const first = cursors.length * PAGE_SIZE + 1
  const last = first + items.length - 1
  const hasPages = cursors.length > 0 || next !== null

  return (
    <footer className="pager row small-text">
      <p className="muted" role="status" aria-label="Rows">
        {count !== undefined && describeCount(count, unfilteredCount)}
      </p>
      {hasPages && (
        <nav className="row push" aria-label="Pages">
          <span className="muted">
            {first.toLocaleString('en')}–{last.toLocaleString('en')}
          </span>
          <IconButton
            icon={ChevronsLeft}
            label="First page"
            disabled={cursors.length === 0}
            onClick={() => onTurn([])}
          />
          <IconButton
            icon={ChevronLeft}
            label="Previous page"
            disabled={cursors.length === 0}
            onClick={() => onTurn(cursors.slice(0, -1))}
          />
          <IconButton
            icon={ChevronRight}
            label="Next page"
            disabled={next === null}
            onClick={() => next !== null && !isStale && onTurn([...cursors, next])}
          />
        </nav>
      )}
    </footer>
  )
}

function describeCount(count: number, unfilteredCount: number | undefined): string {
  if (unfilteredCount === undefined) return pluralize(count, 'row')
  return `${count.toLocaleString('en')} of ${pluralize(unfilteredCount, 'row')}`
}
