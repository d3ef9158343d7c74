// The account page's section on git servers.
import { type ReactNode, useState } from 'react'
import type { Schemas } from '../../api/client'
import { removeGitToken, useGitCredentials } from '../../api/git'
import { formatAgo } from '../../lib/format'
import { Confirm } from '../../ui/Confirm'
import { Collapsible } from '../../ui/controls'
import { Loading } from '../../ui/States'
import { GithubAccess, GitTokenForm } from './GitAccess'

type Credential = Schemas['GitCredential']

function serverName({ github, origin }: Credential): string {
  return github ? 'GitHub' : new URL(origin).host
}

/** Lists, adds and removes a member's tokens for git servers. A saved token is never shown. */
export function GitTokens(): ReactNode {
  const query = useGitCredentials()
  const [toRemove, setToRemove] = useState<Credential>()

  return (
    <>
      <h2>Git servers</h2>
      <p className="muted">
        Your imports, pushes and pulls use your token for that server. It is stored encrypted and
        sent nowhere else. A new one replaces the old.
      </p>
      {!query.data && <Loading query={query} />}
      {query.data && (
        <div className="card stack padded">
          <GithubAccess credentials={query.data} />
          <Collapsible className="aside" summary="Add another git server">
            <GitTokenForm server="other" />
          </Collapsible>
        </div>
      )}
      <ul className="list" aria-label="Git servers">
        {query.data?.items.map((credential) => (
          <li key={credential.id} className="list-row">
            <div>
              <p className="strong clip">{serverName(credential)}</p>
              <p className="muted small-text">
                {credential.username} · saved {formatAgo(credential.savedAt)}
              </p>
            </div>
            <button
              type="button"
              className="button small push"
              aria-label={`Remove the token for ${serverName(credential)}`}
              onClick={() => setToRemove(credential)}
            >
              Remove
            </button>
          </li>
        ))}
      </ul>
      {toRemove && (
        <Confirm
          title={`Remove your token for ${serverName(toRemove)}?`}
          description="This server forgets it. It stays valid until you revoke it there."
          confirmLabel="Remove token"
          onConfirm={() => removeGitToken(toRemove.id).then(() => setToRemove(undefined))}
          onClose={() => setToRemove(undefined)}
        />
      )}
    </>
  )
}
