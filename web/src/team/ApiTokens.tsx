// The account page's section on API tokens.
import { useMutation } from '@tanstack/react-query'
import { type ReactNode, useState } from 'react'
import { invalidate, usePagedQuery } from '../api/cache'
import { api, byId, type Schemas, unwrap } from '../api/client'
import { formatAgo, formatDateTime } from '../lib/format'
import { submitAndReset } from '../lib/forms'
import { Confirm } from '../ui/Confirm'
import { Field } from '../ui/controls'
import { SecretField } from '../ui/CopyField'
import { ErrorNotice, Loading, LoadMore } from '../ui/States'

const DAY_MS = 24 * 60 * 60 * 1000
const LIFETIMES_IN_DAYS = [7, 30, 90, 365]

function readNewToken(form: FormData): Schemas['NewToken'] {
  const days = Number(form.get('days'))

  return {
    name: String(form.get('name')),
    scope: form.has('mirror') ? 'mirror' : 'all',
    expiresAt: days > 0 ? Date.now() + days * DAY_MS : undefined,
  }
}

function describeToken({ createdAt, expiresAt }: Schemas['ApiToken']): string {
  const expiry = expiresAt == null ? 'never expires' : `expires ${formatDateTime(expiresAt)}`
  return `Created ${formatAgo(createdAt)} · ${expiry}`
}

/** Lists, creates and revokes a member's API tokens. */
export function ApiTokens(): ReactNode {
  const tokens = usePagedQuery(['tokens'], (cursor) =>
    unwrap(api.GET('/api/v1/tokens', { params: { query: { cursor } } })),
  )
  const [toRemove, setToRemove] = useState<Schemas['ApiToken']>()
  const create = useMutation({
    mutationFn: (form: FormData) =>
      unwrap(api.POST('/api/v1/tokens', { body: readNewToken(form) })),
    onSuccess: () => invalidate('tokens'),
  })

  async function revoke(id: string): Promise<void> {
    await unwrap(api.DELETE('/api/v1/tokens/{id}', byId(id)))
    if (create.data?.id === id) create.reset()
    await invalidate('tokens')
    setToRemove(undefined)
  }

  return (
    <>
      <h2>API tokens</h2>
      <p className="muted">
        A token acts as you, in scripts and in <code>appkiln login</code>.
      </p>
      <form className="card stack padded" onSubmit={submitAndReset(create)}>
        <div className="inline-form token-form">
          <Field
            label="Token name"
            name="name"
            placeholder="My laptop"
            maxLength={100}
            autoComplete="off"
            required
          />
          <label className="field">
            Expires
            <select name="days">
              <option value="">Never</option>
              {LIFETIMES_IN_DAYS.map((days) => (
                <option key={days} value={days}>
                  In {days} days
                </option>
              ))}
            </select>
          </label>
          <button className="button" disabled={create.isPending}>
            Create token
          </button>
        </div>
        <label className="row">
          <input type="checkbox" name="mirror" /> Mirroring only, with no access to your projects
        </label>
        <ErrorNotice error={create.error} />
        {create.data?.token && <SecretField label="Your new token" value={create.data.token} />}
      </form>
      {!tokens.data && <Loading query={tokens} />}
      <ul className="list" aria-label="API tokens">
        {tokens.data?.map((token) => (
          <li key={token.id} className="list-row">
            <div>
              <p className="row">
                <span className="strong clip">{token.name}</span>
                {token.scope === 'mirror' && <span className="badge">mirroring only</span>}
              </p>
              <p className="muted small-text">{describeToken(token)}</p>
            </div>
            <button
              type="button"
              className="button small push"
              aria-label={`Revoke ${token.name}`}
              onClick={() => setToRemove(token)}
            >
              Revoke
            </button>
          </li>
        ))}
      </ul>
      <LoadMore query={tokens} label="Show older tokens" />
      {toRemove && (
        <Confirm
          title={`Revoke “${toRemove.name}”?`}
          description="Whatever uses this token stops working at once. So do its active runs, and the tokens and links that were made with it."
          confirmLabel="Revoke token"
          onConfirm={() => revoke(toRemove.id)}
          onClose={() => setToRemove(undefined)}
        />
      )}
    </>
  )
}
