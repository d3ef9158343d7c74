// The audit page.
import { Download } from 'lucide-react'
import { type ChangeEvent, type ReactNode, useState } from 'react'
import { usePagedQuery } from '../../api/cache'
import { api, type Schemas, unwrap } from '../../api/client'
import { useDebounced } from '../../lib/hooks'
import { Field } from '../../ui/controls'
import { Page } from '../../ui/Layout'
import { EmptyState, Loading, LoadMore } from '../../ui/States'
import { Table } from '../../ui/Table'
import { ACTION_LABELS, FAMILY_LABELS } from './actions'
import { describeDetails } from './details'

/** The filters as they are typed. `from` and `to` are days, and both are included. */
type Filters = typeof NO_FILTERS

const NO_FILTERS = { actor: '', action: '', subject: '', from: '', to: '' }
const TIME = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium' })

/** Shows an administrator who did what, with filters and a CSV download. */
export function AuditPage({ admin }: { admin: boolean }): ReactNode {
  return (
    <Page title="Audit trail">
      <div className="stack audit">
        {admin ? (
          <AuditTrail />
        ) : (
          <>
            <h1>Audit trail</h1>
            <EmptyState title="Only an administrator can read the audit trail." />
          </>
        )}
      </div>
    </Page>
  )
}

function AuditTrail(): ReactNode {
  const [filters, setFilters] = useState(NO_FILTERS)
  const query = toQuery(useDebounced(filters))
  const entries = usePagedQuery(['audit', query], (cursor) =>
    unwrap(api.GET('/api/v1/audit', { params: { query: { ...query, cursor } } })),
  )
  const isFiltered = Object.values(filters).some(Boolean)

  return (
    <>
      <div className="section-head">
        <h1>Audit trail</h1>
        {isFiltered && (
          <button type="button" className="button" onClick={() => setFilters(NO_FILTERS)}>
            Clear filters
          </button>
        )}
        <a href={exportUrl(filters)} download className="button">
          <Download size={15} aria-hidden /> Download CSV
        </a>
      </div>
      <FilterFields filters={filters} onChange={setFilters} />
      {!entries.data && <Loading query={entries} />}
      {entries.data?.length === 0 && <EmptyState title="No entry matches." />}
      {entries.data && entries.data.length > 0 && (
        <Table
          label="Audit entries"
          head={['When', 'Who', 'Action', 'Subject', 'Details']}
          textColumns={5}
          rows={entries.data.map(entryCells)}
        />
      )}
      <LoadMore query={entries} label="Show older entries" />
    </>
  )
}

function FilterFields({
  filters,
  onChange,
}: {
  filters: Filters
  onChange: (filters: Filters) => void
}): ReactNode {
  const bind = (name: keyof Filters) => ({
    value: filters[name],
    onChange: (event: ChangeEvent<HTMLInputElement | HTMLSelectElement>) =>
      onChange({ ...filters, [name]: event.target.value }),
  })

  return (
    <div className="audit-filters" role="search">
      <Field label="Who" type="search" placeholder="Anyone" {...bind('actor')} />
      <label className="field">
        Action
        <select {...bind('action')}>
          <option value="">Any action</option>
          {Object.entries(FAMILY_LABELS).map(([family, label]) => (
            <FamilyOptions key={family} family={family} label={label} />
          ))}
        </select>
      </label>
      <Field label="Subject or details" type="search" placeholder="Any text" {...bind('subject')} />
      <Field label="From" type="date" max={filters.to} {...bind('from')} />
      <Field label="To" type="date" min={filters.from} {...bind('to')} />
    </div>
  )
}

function FamilyOptions({ family, label }: { family: string; label: string }): ReactNode {
  const actions = Object.entries(ACTION_LABELS).filter(([name]) => name.startsWith(`${family}.`))

  return (
    <optgroup label={label}>
      {actions.length > 1 && <option value={family}>{label}: all</option>}
      {actions.map(([name, actionLabel]) => (
        <option key={name} value={name}>
          {actionLabel}
        </option>
      ))}
    </optgroup>
  )
}

function entryCells(entry: Schemas['AuditEntry']): ReactNode[] {
  const { at, actor, tokenId, action, subject, subjectName, details } = entry

  return [
    TIME.format(at),
    <>
      {actor ?? <span className="muted">Not signed in</span>}
      {tokenId && <p className="muted small-text">with API token {tokenId}</p>}
    </>,
    <span key="action" title={action}>
      {ACTION_LABELS[action]}
    </span>,
    <>
      {subjectName ?? subject}
      {subjectName && <p className="muted small-text">{subject}</p>}
    </>,
    describeDetails(details).map((line, index) => (
      <p key={index} className="muted small-text">
        {line}
      </p>
    )),
  ]
}

/** Returns the API's parameters for the filters that are set. Days are in the browser's zone. */
function toQuery({ actor, action, subject, from, to }: Filters): {
  actor?: string
  action?: string
  subject?: string
  since?: number
  until?: number
} {
  return {
    actor: actor.trim() || undefined,
    action: action || undefined,
    subject: subject.trim() || undefined,
    since: new Date(`${from}T00:00`).getTime() || undefined,
    until: new Date(`${to}T24:00`).getTime() || undefined,
  }
}

function exportUrl(filters: Filters): string {
  const params = new URLSearchParams()
  for (const [name, value] of Object.entries(toQuery(filters))) {
    if (value !== undefined) params.set(name, String(value))
  }

  return `/api/v1/audit/export?${params}`
}
