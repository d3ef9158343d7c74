// An app's data rules in plain words.
import { ShieldCheck, TriangleAlert } from 'lucide-react'
import type { ReactNode } from 'react'
import type { Schemas } from '../api/client'

type CollectionAccess = Schemas['CollectionAccess']

/** Lists what each collection's rules let people do, and marks those that let more people in. */
export function AccessList({
  collections,
  marksChanges = false,
}: {
  collections: CollectionAccess[]
  /** Also marks the other changes, for a list that has unchanged collections too. */
  marksChanges?: boolean
}): ReactNode {
  return (
    <ul className="access-list" aria-label="Who sees what">
      {collections.map(({ collection, sentences, changed, widened }) => (
        <li key={collection}>
          <p className="row wrap">
            <span className="strong">{collection}</span>{' '}
            {widened && (
              <span className="badge warning-text">
                <TriangleAlert size={12} aria-hidden /> Open to more people
              </span>
            )}
            {marksChanges && changed && !widened && <span className="badge">Changed</span>}
          </p>{' '}
          <p className="muted">{sentences.join(' ')}</p>
        </li>
      ))}
    </ul>
  )
}

/** The conversation's card for a run that changed the preview's rules. */
export function AccessCard({ collections }: { collections: CollectionAccess[] }): ReactNode {
  return (
    <div className="card access-card">
      <p className="row muted">
        <ShieldCheck size={15} aria-hidden /> Who sees what in the preview
      </p>
      <AccessList collections={collections} />
    </div>
  )
}
