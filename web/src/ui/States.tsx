// Loading, empty and failed, and the button that loads more.
import { CircleAlert, LoaderCircle } from 'lucide-react'
import type { ReactNode } from 'react'
import { Link } from 'wouter'
import { ApiError, hasCode, type Schemas } from '../api/client'
import { queries } from '../api/queries'
import { hintFor, remedyFor } from './advice'

export function Failure({ error, retry }: { error: Error | null; retry?: () => void }): ReactNode {
  if (!error) return null
  const admin = queries.getQueryData<Schemas['Session']>(['session'])?.user?.admin ?? false
  const remedy = error instanceof ApiError ? remedyFor(error.code, admin) : undefined
  // The server's own words name a setting, which only its operator can change.
  const message = hasCode(error, 'rate_limited')
    ? 'That was too many tries in a short time.'
    : error.message
  return (
    <div className="notice bad" role="alert">
      <CircleAlert size={16} aria-hidden />
      <p>
        {message} {error instanceof ApiError && hintFor(error, admin)}
      </p>
      {remedy && (
        <Link href={remedy[1]} className="button small">
          {remedy[0]}
        </Link>
      )}
      {retry && !hasCode(error, 'not_found') && (
        <button type="button" className="button small" onClick={retry}>
          Try again
        </button>
      )}
    </div>
  )
}

/** For a query that has no data yet. */
export function Pending({
  query,
}: {
  query?: { error: Error | null; refetch: () => unknown }
}): ReactNode {
  if (query?.error) return <Failure error={query.error} retry={() => void query.refetch()} />
  return (
    <div className="loading" role="status" aria-label="Loading">
      <LoaderCircle size={20} className="mark running" aria-hidden />
    </div>
  )
}

export function Empty({
  icon,
  title,
  children,
}: {
  icon?: ReactNode
  title: string
  children?: ReactNode
}): ReactNode {
  return (
    <div className="empty">
      {icon}
      <p className="strong">{title}</p>
      {children}
    </div>
  )
}

export function More({
  query,
  label,
}: {
  query: { hasNextPage: boolean; isFetchingNextPage: boolean; fetchNextPage: () => unknown }
  label: string
}): ReactNode {
  if (!query.hasNextPage) return null
  return (
    <button
      type="button"
      className="button more"
      disabled={query.isFetchingNextPage}
      onClick={() => void query.fetchNextPage()}
    >
      {label}
    </button>
  )
}
