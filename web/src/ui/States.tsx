// Loading, empty and error states, and the button that loads more.
import { CircleAlert, LoaderCircle } from 'lucide-react'
import type { ReactNode } from 'react'
import { Link } from 'wouter'
import { queryClient } from '../api/cache'
import { ApiError, hasErrorCode, type Schemas } from '../api/client'
import { errorHint, helpLink } from '../lib/advice'

/** Shows an error, with a link or a retry button where one helps. Renders nothing for null. */
export function ErrorNotice({
  error,
  retry,
}: {
  error: Error | null
  retry?: () => void
}): ReactNode {
  if (!error) return null

  const admin = queryClient.getQueryData<Schemas['Session']>(['session'])?.user?.admin ?? false
  const remedy = error instanceof ApiError ? helpLink(error.code, admin) : undefined

  // The server's message names a setting, which only its operator can change.
  const message = hasErrorCode(error, 'rate_limited')
    ? 'That was too many tries in a short time.'
    : error.message

  return (
    <div className="notice bad" role="alert">
      <CircleAlert size={16} aria-hidden />
      <p>
        {message} {error instanceof ApiError && errorHint(error, admin)}
      </p>
      {remedy && (
        <Link href={remedy.href} className="button small">
          {remedy.label}
        </Link>
      )}
      {retry && !hasErrorCode(error, 'not_found') && (
        <button type="button" className="button small" onClick={retry}>
          Try again
        </button>
      )}
    </div>
  )
}

/** Stands in for a query that has no data yet: a spinner, or its error with a retry button. */
export function Loading({
  query,
}: {
  query?: { error: Error | null; refetch: () => unknown }
}): ReactNode {
  if (query?.error) return <ErrorNotice error={query.error} retry={() => void query.refetch()} />
  return (
    <div className="loading" role="status" aria-label="Loading">
      <LoaderCircle size={20} className="mark running" aria-hidden />
    </div>
  )
}

/** Explains why there is nothing to show. */
export function EmptyState({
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

/** Fetches a list's next page. Renders nothing on the last page. */
export function LoadMore({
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
