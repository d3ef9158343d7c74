// The models that this server has and, for an administrator, adding one.
import type { ReactNode } from 'react'
import { Link } from 'wouter'
import { useModels, useSession } from '../api/queries'
import { Page } from '../ui/Frame'
import { Empty, Pending } from '../ui/States'
import { ModelForm } from './ModelForm'

export function Models(): ReactNode {
  const models = useModels()
  const admin = useSession().data?.user?.admin
  return (
    <Page title="Models">
      <div className="stack slim">
        <h1>Models</h1>
        {!models.data && <Pending query={models} />}
        {models.data?.length === 0 && <Empty title="There is no model yet." />}
        <ul className="list">
          {models.data?.map((model) => (
            <li key={model.id} className="list-row">
              <span className="strong clip">{model.id}</span>
              {model.default && <span className="badge">default</span>}
              {model.ownKey && <span className="badge">your key</span>}
              {model.needsKey && <span className="badge">needs your key</span>}
              <span className="muted small-text push wide-only">
                {model.api} · {model.edits}
              </span>
            </li>
          ))}
        </ul>
        <h2>Add a model</h2>
        <p className="muted">
          {admin ? 'To change a model’s key, add the model again.' : 'Only an administrator can add one for everyone.'}{' '}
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
