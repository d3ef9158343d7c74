// The home screen's directory of published apps.
import type { UseInfiniteQueryResult } from '@tanstack/react-query'
import { AppWindow } from 'lucide-react'
import { type ReactNode, useId, useState } from 'react'
import { usePagedQuery } from '../api/cache'
import { api, type Schemas, unwrap } from '../api/client'
import { formatAgo } from '../lib/format'
import { useDebounced } from '../lib/hooks'
import { SearchBox } from '../ui/controls'
import { APP_LINK_PROPS } from '../ui/links'
import { EmptyState, Loading, LoadMore } from '../ui/States'

type App = Schemas['DirectoryApp']

const APPS_PER_PAGE = 12

/** Queries the published apps that the user may open, filtered by the search text `q`. */
export function useApps(q: string): UseInfiniteQueryResult<App[]> {
  // The key is under `projects`, because renaming or deleting a project changes its app.
  return usePagedQuery(['projects', { directory: q }], (cursor) =>
    unwrap(api.GET('/api/v1/apps', { params: { query: { q, cursor, limit: APPS_PER_PAGE } } })),
  )
}

/** Lists and searches the published apps that the user may open. */
export function AppDirectory(): ReactNode {
  const [search, setSearch] = useState('')
  const query = useDebounced(search.trim())
  const apps = useApps(query)
  const heading = useId()

  const isEmpty = apps.data?.length === 0 && !apps.isPlaceholderData
  const hasNoApps = isEmpty && !search && !query

  return (
    <section className="stack" aria-labelledby={heading}>
      <div className="section-head">
        <h2 id={heading}>Apps</h2>
        {!hasNoApps && <SearchBox label="Search apps" value={search} onChange={setSearch} />}
      </div>
      {!apps.data && <Loading query={apps} />}
      {hasNoApps && (
        <p className="muted">No apps yet. The published ones that you may open appear here.</p>
      )}
      {isEmpty && query && <EmptyState title={`No app matches “${query}”.`} />}
      <ul className="projects">
        {apps.data?.map((app) => (
          <AppCard key={app.id} app={app} />
        ))}
      </ul>
      <LoadMore query={apps} label="Show more apps" />
    </section>
  )
}

function AppCard({ app }: { app: App }): ReactNode {
  return (
    <li className="project-card">
      <a href={app.url} {...APP_LINK_PROPS}>
        <span className="thumbnail">
          {app.thumbnailUrl ? (
            <img src={app.thumbnailUrl} alt="" loading="lazy" />
          ) : (
            <AppWindow size={28} aria-hidden />
          )}
        </span>
        <span className="strong clip">{app.name}</span>
        <span className="muted small-text">
          {app.owner} · {formatAgo(app.publishedAt)}
        </span>
      </a>
    </li>
  )
}
