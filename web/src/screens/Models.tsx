// The models that this server has and, for an administrator, adding and changing them.
import type { ReactNode } from 'react'
import { Link } from 'wouter'
import { useModels, useSession } from '../api/queries'
import { Page } from '../ui/Frame'
import { Empty, Pending } from '../ui/States'
import { ModelForm } from './ModelForm'
import { ModelRow } from './ModelRow'

export function Models(): ReactNode {
  const models = useModels()
  const admin = useSession().data?.user?.admin ?? false
  return (
    <Page title="Models">
      <div className="stack slim">
        <h1>Models</h1>
        {!models.data && <Pending query={models} />}
        {models.data?.length === 0 && <Empty title="There is no model yet." />}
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
        {admin && <ModelForm />}
      </div>
    </Page>
  )
}
