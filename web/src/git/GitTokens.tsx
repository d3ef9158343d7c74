// A member's tokens for git servers. One goes in and never comes out.
import { type ReactNode, useState } from 'react'
import type { Schemas } from '../api/client'
import { removeToken, useCredentials } from '../api/git'
import { Confirm } from '../ui/Confirm'
import { Folded } from '../ui/controls'
import { ago } from '../ui/format'
import { Pending } from '../ui/States'
import { GithubAccess, TokenForm } from './Access'

type Credential = Schemas['GitCredential']

function serverOf({ github, origin }: Credential): string {
  return github ? 'GitHub' : new URL(origin).host
}

export function GitTokens(): ReactNode {
  const query = useCredentials()
  const [doomed, setDoomed] = useState<Credential>()
  return (
    <>
      <h2>Git servers</h2>
      <p className="muted">
        Your imports, pushes and pulls use your token for that server. It is stored encrypted and
        sent nowhere else. A new one replaces the old.
      </p>
      {!query.data && <Pending query={query} />}
      {query.data && (
        <div className="card stack padded">
          <GithubAccess credentials={query.data} />
          <Folded className="aside" summary="Add another git server">
            <TokenForm server="other" />
          </Folded>
        </div>
      )}
      <ul className="list" aria-label="Git servers">
        {query.data?.items.map((credential) => (
          <li key={credential.id} className="list-row">
            <div>
              <p className="strong clip">{serverOf(credential)}</p>
              <p className="muted small-text">
                {credential.username} · saved {ago(credential.savedAt)}
              </p>
            </div>
            <button
              type="button"
              className="button small push"
              aria-label={`Remove the token for ${serverOf(credential)}`}
              onClick={() => setDoomed(credential)}
            >
              Remove
            </button>
          </li>
        ))}
      </ul>
      {doomed && (
        <Confirm
          title={`Remove your token for ${serverOf(doomed)}?`}
          description="This server forgets it. It stays valid until you revoke it there."
          action="Remove token"
          act={() => removeToken(doomed.id).then(() => setDoomed(undefined))}
          onClose={() => setDoomed(undefined)}
        />
      )}
    </>
  )
}
