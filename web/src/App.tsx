// Which screen an address shows, and to whom.
import type { ReactNode } from 'react'
import { Link, Redirect, Route, Switch, useLocation } from 'wouter'
import { IS_GUEST } from './api/guest'
import { IS_HANDOFF } from './api/handoff'
import { useSession } from './api/queries'
import { UsagePage } from './money/UsagePage'
import { ProjectPage } from './project/ProjectPage'
import { Home } from './screens/Home'
import { Models } from './screens/Models'
import { Open } from './screens/Open'
import { RunList } from './screens/RunList'
import { RunPage } from './screens/RunPage'
import { SignIn } from './screens/SignIn'
import { Account } from './team/Account'
import { Guest } from './team/Guest'
import { Join } from './team/Join'
import { Members } from './team/Members'
import { Operations } from './team/Operations'
import { Webhooks } from './team/Webhooks'
import { Page } from './ui/Frame'
import { Empty, Pending } from './ui/States'

export function App(): ReactNode {
  const session = useSession()
  const [path] = useLocation()
  if (!session.data) {
    return (
      <main className="centred">
        <Pending query={session} />
      </main>
    )
  }
  const { user, shared } = session.data
  if (IS_HANDOFF) return <Open session={session.data} />
  if (IS_GUEST) return <Guest shared={shared} />
  if (path === '/join') return <Join session={session.data} />
  if (!user) return <SignIn session={session.data} />
  return (
    <Switch>
      <Route path="/" component={Home} />
      <Route path="/projects/:id">{({ id }) => <ProjectPage key={id} id={id} />}</Route>
      <Route path="/runs" component={RunList} />
      <Route path="/runs/:id">{({ id }) => <RunPage key={id} id={id} />}</Route>
      <Route path="/models" component={Models} />
      <Route path="/usage">
        <UsagePage admin={user.admin} />
      </Route>
      <Route path="/account">
        <Account user={user} />
      </Route>
      <Route path="/members">
        <Members user={user} />
      </Route>
      <Route path="/operations">
        <Operations admin={user.admin} />
      </Route>
      <Route path="/webhooks">
        <Webhooks admin={user.admin} />
      </Route>
      <Route path="/setup">
        <Redirect to="/" replace />
      </Route>
      <Route>
        <Page title="Not found">
          <h1>There is no such page</h1>
          <Empty title="The address may be mistyped.">
            <Link href="/" className="button">
              Go to your projects
            </Link>
          </Empty>
        </Page>
      </Route>
    </Switch>
  )
}
