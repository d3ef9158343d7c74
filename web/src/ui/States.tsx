// Loading, empty and failed, and the button that loads more.
import { CircleAlert, LoaderCircle } from 'lucide-react'
import type { ReactNode } from 'react'
import { Link } from 'wouter'
import { ApiError, hasCode, type Schemas } from '../api/client'
import { IS_GUEST } from '../api/guest'
import { queries } from '../api/queries'

/** Where the API's own hint speaks of commands, the screens have a button for it. */
const REMEDIES: Record<string, [label: string, to: string]> = {
  no_model: ['Set up a model', '/models'],
  unknown_model: ['See the models', '/models'],
  active_runs_per_user: ['See your runs', '/runs'],
  project_busy: ['See your runs', '/runs'],
  no_credential: ['Connect GitHub', '/account'],
  not_found: ['Go to your projects', '/'],
}

/** What a member cannot do alone. */
const ASK: Record<string, string> = {
  out_of_credit: 'Ask an administrator for more, or use a key of your own.',
  monthly_budget: 'Ask an administrator to raise it, or use a key of your own.',
  unpriced_model: 'Ask an administrator to do so, or choose another model.',
}

function hintFor({ code, hint }: ApiError, admin: boolean): string | undefined {
  if (code === 'unknown_builder') return 'Choose who builds in the prompt box.'
  if (code === 'storage_quota') return 'Its owner can delete a project, or ask an administrator for more room.'
  if (code === 'not_built') return 'Someone who can edit the project has to build it first.'
  if (code === 'git_refused' && hint)
    return 'Check the address, and that you have a token under Account that may use it.'
  if (!remedyFor(code, admin)) return hint
  return admin ? undefined : ASK[code]
}

/** For a refusal's code, and for a run's reason. */
export function moneyRemedy(code: string, admin: boolean): [label: string, to: string] | undefined {
  if (IS_GUEST) return undefined
  if (code === 'out_of_credit') return admin ? ['Grant credit', '/members'] : ['See your usage', '/usage']
  if (code === 'monthly_budget') return admin ? ['Raise the budget', '/members'] : ['See your usage', '/usage']
  return code === 'unpriced_model' ? ['See the models', '/models'] : undefined
}

function remedyFor(code: string, admin: boolean): [label: string, to: string] | undefined {
  if (IS_GUEST) return undefined
  return code === 'no_model' && !admin
    ? ['Add a key of your own', '/account']
    : (REMEDIES[code] ?? moneyRemedy(code, admin))
}

export function Failure({ error, retry }: { error: Error | null; retry?: () => void }): ReactNode {
  if (!error) return null
  const admin = queries.getQueryData<Schemas['Session']>(['session'])?.user?.admin ?? false
  const remedy = error instanceof ApiError ? remedyFor(error.code, admin) : undefined
  // The server's own words name a setting, which only its operator can change.
  const message = hasCode(error, 'rate_limited') ? 'That was too many tries in a short time.' : error.message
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
export function Pending({ query }: { query?: { error: Error | null; refetch: () => unknown } }): ReactNode {
  if (query?.error) return <Failure error={query.error} retry={() => void query.refetch()} />
  return (
    <div className="loading" role="status" aria-label="Loading">
      <LoaderCircle size={20} className="mark running" aria-hidden />
    </div>
  )
}

export function Empty({ icon, title, children }: { icon?: ReactNode; title: string; children?: ReactNode }): ReactNode {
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
