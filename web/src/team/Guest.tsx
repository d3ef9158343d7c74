// What the holder of a share link sees: one project with its runs, or one run.
import type { ReactNode } from 'react'
import { Route, Router, Switch } from 'wouter'
import type { Schemas } from '../api/client'
import { GUEST_BASE, SHARE_TOKEN } from '../api/guest'
import { ProjectPage } from '../project/ProjectPage'
import { RunPage } from '../screens/RunPage'
import { Entrance } from '../ui/Frame'

/** So that a link also works in a new tab, which has no storage of this one's. */
function withToken(href: string): string {
  return `${href}#${SHARE_TOKEN}`
}

export function Guest({ shared }: { shared: Schemas['Session']['shared'] }): ReactNode {
  if (!shared) {
    return (
      <Entrance title="This link no longer works">
        <p className="muted">
          It was revoked, or is incomplete. Ask whoever sent it for a new one.
        </p>
      </Entrance>
    )
  }
  return (
    <Router base={GUEST_BASE} hrefs={withToken}>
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
