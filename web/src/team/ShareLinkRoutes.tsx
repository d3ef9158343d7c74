// The routes for the holder of a share link.
import type { ReactNode } from 'react'
import { Route, Router, Switch } from 'wouter'
import type { Schemas } from '../api/client'
import { SHARE_BASE, SHARE_TOKEN } from '../lib/shareLink'
import { ProjectPage } from '../projects/ProjectPage'
import { RunPage } from '../runs/RunPage'
import { CardPage } from '../ui/Layout'

/**
 * Adds the share token to a link, so that it also works in a new tab, which has its own storage.
 */
function withToken(href: string): string {
  return `${href}#${SHARE_TOKEN}`
}

/** Shows what a link shares: one project with its runs, or one run. */
export function ShareLinkRoutes({ shared }: { shared: Schemas['Session']['shared'] }): ReactNode {
  if (!shared) {
    return (
      <CardPage title="This link no longer works">
        <p className="muted">
          It was revoked, or is incomplete. Ask whoever sent it for a new one.
        </p>
      </CardPage>
    )
  }
  return (
    <Router base={SHARE_BASE} hrefs={withToken}>
      {shared.kind === 'run' ? (
        <RunPage id={shared.id} />
      ) : (
        <Switch>
          <Route path="/runs/:id">{({ id }) => <RunPage key={id} id={id} />}</Route>
          <Route>
            <ProjectPage id={shared.id} />
          </Route>
        </Switch>
      )}
    </Router>
  )
}
