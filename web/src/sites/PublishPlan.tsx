// The part of the Publish dialog that says what a version means for the site's data.
import { TriangleAlert } from 'lucide-react'
import { type ReactNode, useId, useState } from 'react'
import { asksForData, type PublishPlan, type StartingData } from '../api/sites'
import { AccessDialog } from '../people/AccessButton'
import { AccessList } from './WhoSeesWhat'

interface Props {
  project: string
  plan: PublishPlan
  data: StartingData
  disabled: boolean
  onDataChange: (data: StartingData) => void
}

/** Asks how the site starts, and shows what needs the owner's attention and who will see what. */
export function PlanSummary({ project, plan, ...choice }: Props): ReactNode {
  // The server words an opening as a part of a sentence.
  const openings = plan.openings.map(({ message }) => ({
    message: `${message.charAt(0).toUpperCase()}${message.slice(1)}.`,
  }))

  return (
    <>
      {asksForData(plan) && <DataChoice documents={plan.previewDocuments} {...choice} />}
      <Warning title="This version opens stored documents to more people" items={openings} />
      <Warning title="Some stored documents do not fit this version" items={plan.misfits} />
      <UnheldRoles project={project} roles={plan.unheldRoles} />
      {plan.access.length > 0 && (
        <>
          <h3>Who sees what</h3>
          <div className="card">
            <AccessList collections={plan.access} marksChanges={!plan.isFirst} />
          </div>
        </>
      )}
    </>
  )
}

function DataChoice({
  documents,
  data,
  disabled,
  onDataChange,
}: { documents: number } & Omit<Props, 'project' | 'plan'>): ReactNode {
  const id = useId()
  const count = documents === 1 ? '1 document' : `${documents.toLocaleString('en')} documents`
  const options = [
    ['empty', 'No data'],
    ['preview', `A copy of the preview’s ${count}`],
  ] as const

  return (
    <fieldset className="audience stack close" disabled={disabled} aria-describedby={id}>
      <legend>The site starts with</legend>
      <div className="row wrap">
        {options.map(([value, label]) => (
          <label key={value} className="row">
            <input
              type="radio"
              name={id}
              checked={data === value}
              onChange={() => onDataChange(value)}
            />
            {label}
          </label>
        ))}
      </div>
      <p id={id} className="small-text muted">
        You choose this once. From then on, the site and the preview keep their data apart.
      </p>
    </fieldset>
  )
}

function UnheldRoles({ project, roles }: { project: string; roles: string[] }): ReactNode {
  const [isGiving, setIsGiving] = useState(false)
  const names = new Intl.ListFormat('en').format(roles)

  // The dialog stays open after its last role has been given.
  return (
    <>
      {roles.length > 0 && (
        <div className="notice warning">
          <TriangleAlert size={16} aria-hidden />
          <p>
            Nobody has the {roles.length === 1 ? 'role' : 'roles'}{' '}
            <span className="strong">{names}</span> yet.
          </p>
          <button type="button" className="button small" onClick={() => setIsGiving(true)}>
            Give roles
          </button>
        </div>
      )}
      {isGiving && (
        // React would otherwise pass the dialog's submit events on to the form around it.
        <div hidden onSubmit={(event) => event.stopPropagation()}>
          <AccessDialog project={project} onClose={() => setIsGiving(false)} />
        </div>
      )}
    </>
  )
}

function Warning({ title, items }: { title: string; items: { message: string }[] }): ReactNode {
  if (items.length === 0) return null

  return (
    <div className="notice warning plan-warning">
      <TriangleAlert size={16} aria-hidden />
      <div>
        <p className="strong">{title}</p>
        <ul className="small-text" aria-label={title}>
          {items.map(({ message }) => (
            <li key={message}>{message}</li>
          ))}
        </ul>
      </div>
    </div>
  )
}
