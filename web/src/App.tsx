// The routes: which screen each address shows, and to whom.
import type { ReactNode } from 'react'
import { Link, Redirect, Route, Switch, useLocation } from 'wouter'
import type { Schemas } from './api/client'
import { IS_HANDOFF } from './api/handoff'
import { useSession } from './api/session'
import { UsagePage } from './billing/UsagePage'
import { IS_SHARE_LINK } from './lib/shareLink'
import { ModelsPage } from './models/ModelsPage'
import { AuditPage } from './operations/audit/AuditPage'
import { MailPage } from './operations/MailPage'
import { OperationsPage } from './operations/OperationsPage'
import { WebhooksPage } from './operations/WebhooksPage'
import { UnbrandedLoading } from './people/Unbranded'
import { HomePage } from './projects/HomePage'
import { ProjectPage } from './projects/ProjectPage'
import { RunPage } from './runs/RunPage'
import { RunsPage } from './runs/RunsPage'
import { AccountPage } from './team/AccountPage'
import { GroupsPage } from './team/groups/GroupsPage'
import { HandoffPage } from './team/HandoffPage'
import { JoinPage } from './team/JoinPage'
import { MembersPage } from './team/MembersPage'
import { ShareLinkRoutes } from './team/ShareLinkRoutes'
import { SignInPage } from './team/SignInPage'
import { Page } from './ui/Layout'
import { EmptyState } from './ui/States'

/** Picks the screen for the current address and session. */
export function App(): ReactNode {
  const session = useSession()
  const [path] = useLocation()
  if (!session.data) return <UnbrandedLoading query={session} />

  const { user, shared } = session.data
  if (IS_HANDOFF) return <HandoffPage session={session.data} />
  if (IS_SHARE_LINK) return <ShareLinkRoutes shared={shared} />
  if (path === '/join') return <JoinPage session={session.data} />
  if (!user) return <SignInPage session={session.data} />
  return <MemberRoutes user={user} />
}

function MemberRoutes({ user }: { user: Schemas['Account'] }): ReactNode {
  return (
    <Switch>
      <Route path="/" component={HomePage} />
      <Route path="/projects/:id">{({ id }) => <ProjectPage key={id} id={id} />}</Route>
      <Route path="/runs" component={RunsPage} />
      <Route path="/runs/:id">{({ id }) => <RunPage key={id} id={id} />}</Route>
      <Route path="/models" component={ModelsPage} />
      <Route path="/usage">
        <UsagePage admin={user.admin} />
      </Route>
      <Route path="/account">
        <AccountPage user={user} />
      </Route>
      <Route path="/members">
        <MembersPage user={user} />
      </Route>
      <Route path="/groups">
        <GroupsPage admin={user.admin} />
      </Route>
      <Route path="/audit">
        <AuditPage admin={user.admin} />
      </Route>
      <Route path="/mail">
        <MailPage admin={user.admin} />
      </Route>
      <Route path="/operations">
        <OperationsPage admin={user.admin} />
      </Route>
      <Route path="/webhooks">
        <WebhooksPage admin={user.admin} />
      </Route>
      <Route path="/setup">
        <Redirect to="/" replace />
      </Route>
      <Route>
        <Page title="Not found">
          <h1>There is no such page</h1>
          <EmptyState title="The address may be mistyped.">
            <Link href="/" className="button">
              Go to your projects
            </Link>
          </EmptyState>
        </Page>
      </Route>
    </Switch>
  )
}
