// The menu that downloads a collection.
import * as Menu from '@radix-ui/react-dropdown-menu'
import { Download } from 'lucide-react'
import type { ReactNode } from 'react'
import { type CollectionRef, dataExportUrl, type DocumentQuery } from '../api/data'
import { pluralize } from '../lib/format'
import { NEWEST_FIRST } from './view'

const FORMATS = [
  ['xlsx', 'Spreadsheet'],
  ['csv', 'CSV'],
  ['json', 'JSON'],
] as const

interface Props {
  source: CollectionRef
  query: DocumentQuery
  total: number
  /** How many rows the search and the filter leave, if that is known yet. */
  matches: number | undefined
}

/** Offers each format. While rows are hidden, it offers those that match first, and then all. */
export function ExportMenu({ source, query, total, matches }: Props): ReactNode {
  // A file that was not sorted on purpose has its oldest row first, as an imported one had.
  const order = query.order === NEWEST_FIRST ? undefined : query.order
  const isFiltered = query.where !== undefined || query.search !== undefined
  const matching = matches === undefined ? 'Matching rows' : pluralize(matches, 'matching row')

  function formats(label: string, exported: DocumentQuery): ReactNode {
    return (
      <Menu.Group aria-label={label}>
        <Menu.Label className="menu-label muted small-text">{label}</Menu.Label>
        {FORMATS.map(([format, name]) => (
          <Menu.Item key={format} asChild>
            <a href={dataExportUrl(source, format, exported)} download>
              {name} <span className="muted small-text">.{format}</span>
            </a>
          </Menu.Item>
        ))}
      </Menu.Group>
    )
  }

  return (
    <Menu.Root modal={false}>
      <Menu.Trigger className="button small" aria-label="Export" disabled={total === 0}>
        <Download size={14} aria-hidden /> <span className="wide-only">Export</span>
      </Menu.Trigger>
      <Menu.Content className="menu" align="end" sideOffset={6}>
        {isFiltered && matches !== 0 && (
          <>
            {formats(matching, { ...query, order })}
            <Menu.Separator />
          </>
        )}
        {formats(total === 1 ? 'The only row' : `All ${pluralize(total, 'row')}`, { order })}
      </Menu.Content>
    </Menu.Root>
  )
}
