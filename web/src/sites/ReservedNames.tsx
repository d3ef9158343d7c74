// The site names that stay reserved for their last owners.
import { type ReactNode, useState } from 'react'
import { invalidate, usePagedQuery } from '../api/cache'
import { api, unwrap } from '../api/client'
import { Confirm } from '../ui/Confirm'
import { Loading, LoadMore } from '../ui/States'

/** Lists the names that sites have left, for an administrator to release. */
export function ReservedNames(): ReactNode {
  const names = usePagedQuery(['reserved-names'], (cursor) =>
    unwrap(api.GET('/api/v1/reserved-names', { params: { query: { cursor } } })),
  )
  const [releasing, setReleasing] = useState<string>()

  async function release(name: string): Promise<void> {
    await unwrap(api.DELETE('/api/v1/reserved-names/{name}', { params: { path: { name } } }))
    await invalidate('reserved-names')
    setReleasing(undefined)
  }

  if (!names.data) return <Loading query={names} />
  if (names.data.length === 0) return null

  return (
    <>
      <h2>Reserved site names</h2>
      <ul className="list" aria-label="Reserved site names">
        {names.data.map(({ name, owner }) => (
          <li key={name} className="list-row">
            <div>
              <p className="strong clip">{name}</p>
              <p className="muted small-text">No site has it. Only {owner} can take it.</p>
            </div>
            <button
              type="button"
              className="button small push"
              aria-label={`Release ${name}`}
              onClick={() => setReleasing(name)}
            >
              Release
            </button>
          </li>
        ))}
      </ul>
      <LoadMore query={names} label="Show more names" />
      {releasing && (
        <Confirm
          title={`Release ${releasing}?`}
          description="Any member can then take it. Their site gets the old one’s visitors, and whatever those browsers stored for it."
          confirmLabel="Release the name"
          onConfirm={() => release(releasing)}
          onClose={() => setReleasing(undefined)}
        />
      )}
    </>
  )
}
