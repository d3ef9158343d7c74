// The models page.
import type { ReactNode } from 'react'
import { Link } from 'wouter'
import { useModels } from '../api/models'
import { useSession } from '../api/session'
import { Page } from '../ui/Layout'
import { EmptyState, Loading } from '../ui/States'
import { AddModelForm } from './AddModelForm'
import { ModelRow } from './ModelRow'
import { PriceList } from './PriceList'

/** Lists the server's models. An administrator can also add and change them. */
export function ModelsPage(): ReactNode {
  const models = useModels()
  const admin = useSession().data?.user?.admin ?? false

  return (
    <Page title="Models">
      <div className="stack slim">
        <h1>Models</h1>
        {!models.data && <Loading query={models} />}
        {models.data?.length === 0 && <EmptyState title="There is no model yet." />}
        <ul className="list">
          {models.data?.map((model) => (
            <ModelRow key={model.id} model={model} admin={admin} />
          ))}
        </ul>
        <h2>Add a model</h2>
        <p className="muted">
          {admin ? 'Every member can use it.' : 'Only an administrator can add one for everyone.'}{' '}
          Keys of your own go under{' '}
          <Link href="/account" className="link">
            Account
          </Link>
          .
        </p>
        {admin && <AddModelForm />}
        {admin && <PriceList />}
      </div>
    </Page>
  )
}
