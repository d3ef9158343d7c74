// A member's API tokens: making one, and revoking it.
import { useMutation } from '@tanstack/react-query'
import { type ReactNode, useState } from 'react'
import { api, byId, must, type Schemas } from '../api/client'
import { refresh, usePages } from '../api/queries'
import { Confirm } from '../ui/Confirm'
import { Field } from '../ui/controls'
import { ago } from '../ui/format'
import { sendAndClear } from '../ui/forms'
import { Secret } from '../ui/Secret'
import { Failure, More, Pending } from '../ui/States'

export function Tokens(): ReactNode {
  const tokens = usePages(['tokens'], (cursor) =>
    must(api.GET('/api/v1/tokens', { params: { query: { cursor } } })),
  )
  const [doomed, setDoomed] = useState<Schemas['ApiToken']>()
  const make = useMutation({
    mutationFn: (form: FormData) =>
      must(
        api.POST('/api/v1/tokens', {
          body: { name: String(form.get('name')), scope: form.has('mirror') ? 'mirror' : 'all' },
        }),
      ),
    onSuccess: () => refresh('tokens'),
  })

  async function revoke(id: string): Promise<void> {
    await must(api.DELETE('/api/v1/tokens/{id}', byId(id)))
    if (make.data?.id === id) make.reset()
    await refresh('tokens')
    setDoomed(undefined)
  }

  return (
    <>
      <h2>API tokens</h2>
      <p className="muted">
        A token acts as you, in scripts and in <code>appkiln login</code>.
      </p>
      <form className="card stack padded" onSubmit={sendAndClear(make)}>
        <div className="inline-form">
          <Field
            label="Token name"
            name="name"
            placeholder="My laptop"
            maxLength={100}
            autoComplete="off"
            required
          />
          <button className="button" disabled={make.isPending}>
            Make a token
          </button>
        </div>
        <label className="row">
          <input type="checkbox" name="mirror" /> Mirroring only, with no access to your projects
        </label>
        <Failure error={make.error} />
        {make.data?.token && <Secret label="Your new token" value={make.data.token} />}
      </form>
      {!tokens.data && <Pending query={tokens} />}
      <ul className="list" aria-label="API tokens">
        {tokens.data?.map((token) => (
          <li key={token.id} className="list-row">
            <span className="strong clip">{token.name}</span>
            {token.scope === 'mirror' && <span className="badge">mirroring only</span>}
            <span className="muted small-text wide-only">made {ago(token.createdAt)}</span>
            <button
              type="button"
              className="button small push"
              aria-label={`Revoke ${token.name}`}
              onClick={() => setDoomed(token)}
            >
              Revoke
            </button>
          </li>
        ))}
      </ul>
      <More query={tokens} label="Show older tokens" />
      {doomed && (
        <Confirm
          title={`Revoke “${doomed.name}”?`}
          description="Whatever uses this token stops working at once. So do its active runs, and the tokens and links that were made with it."
          action="Revoke token"
          act={() => revoke(doomed.id)}
          onClose={() => setDoomed(undefined)}
        />
      )}
    </>
  )
}
