// For administrators: the names that sites have left, which stay with their last owners until they are released.
import { type ReactNode, useState } from 'react'
import { api, must } from '../api/client'
import { refresh, usePages } from '../api/queries'
import { Confirm } from '../ui/Confirm'
import { More, Pending } from '../ui/States'

export function ReservedNames(): ReactNode {
  const names = usePages(['reserved-names'], (cursor) =>
    must(api.GET('/api/v1/reserved-names', { params: { query: { cursor } } })),
  )
  const [releasing, setReleasing] = useState<string>()

  async function release(name: string): Promise<void> {
    await must(api.DELETE('/api/v1/reserved-names/{name}', { params: { path: { name } } }))
    await refresh('reserved-names')
    setReleasing(undefined)
  }

  if (!names.data) return <Pending query={names} />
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
      <More query={names} label="Show more names" />
      {releasing && (
        <Confirm
          title={`Release ${releasing}?`}
          description="Any member can then take it. Their site gets the old one’s visitors, and whatever those browsers stored for it."
          action="Release the name"
          act={() => release(releasing)}
          onClose={() => setReleasing(undefined)}
        />
      )}
    </>
  )
}
