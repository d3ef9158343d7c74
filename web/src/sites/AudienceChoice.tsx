// The controls for who may open a preview or a site.
import { useMutation } from '@tanstack/react-query'
import { type ReactNode, useId } from 'react'
import { type AppKind, type Audience, changeAudience } from '../api/sites'
import { ErrorNotice } from '../ui/States'

const AUDIENCE_LABELS = [
  ['project', 'Project only'],
  ['chosen', 'Chosen people'],
  ['members', 'Members only'],
  ['public', 'Public'],
] as const
const AUDIENCE_DESCRIPTIONS = {
  project: 'Whoever can see this project can open it, also with a share link.',
  members: 'Every member of this server can open it by its address, but no guest.',
  public: 'Anyone with its address can open it, with no account.',
}
const CHOSEN_DESCRIPTIONS = {
  preview:
    'You, the people listed under Access, and members who can see this project. A share link does not open it.',
  site: 'Only you and the people listed under Access. Collaborators need to be listed too.',
}
const SECRET_ADDRESS =
  'Its address is the secret that opens it, and changes whenever someone loses access to the project.'
const SAVE_LABELS = {
  project: 'Keep it to the project',
  chosen: 'Keep it to chosen people',
  members: 'Make it members-only',
  public: 'Make it public',
}

interface Props {
  app: AppKind
  value: Audience
  /** The audiences that this server allows. */
  allowed: Audience[]
  disabled?: boolean
  onChange: (audience: Audience) => void
}

/** Offers the audiences that the server allows. Choosing one does not save it. */
export function AudienceChoice({ app, value, allowed, disabled, onChange }: Props): ReactNode {
  const id = useId()
  const sharedOrigin = !allowed.includes('members')

  function description(): string {
    if (!allowed.includes(value)) return 'Nobody can open it until you choose another.'
    if (value === 'chosen') return CHOSEN_DESCRIPTIONS[app]
    return sharedOrigin && value === 'project' ? SECRET_ADDRESS : AUDIENCE_DESCRIPTIONS[value]
  }

  return (
    <fieldset className="audience stack close" disabled={disabled} aria-describedby={id}>
      <legend>Who may open the {app}</legend>
      <div className="row wrap">
        {AUDIENCE_LABELS.map(([audience, label]) => (
          <label key={audience} className="row">
            <input
              type="radio"
              name={id}
              checked={audience === value}
              disabled={!allowed.includes(audience)}
              onChange={() => onChange(audience)}
            />
            {label}
          </label>
        ))}
      </div>
      <p id={id} className={sharedOrigin ? 'small-text warning-text' : 'small-text muted'}>
        {description()}
        {!allowed.includes('public') && ` The administrator allows no public ${app}s.`}
        {sharedOrigin &&
          ' Apps share one origin on this server, so none can be for members only, or for chosen people.'}
      </p>
    </fieldset>
  )
}

interface SaveProps {
  project: string
  app: AppKind
  chosen: Audience
  saved: Audience
  disabled?: boolean
}

/** Saves the chosen audience. It is shown only while the choice differs from the saved one. */
export function SaveAudience({ project, app, chosen, saved, disabled }: SaveProps): ReactNode {
  const save = useMutation({ mutationFn: () => changeAudience(project, app, chosen) })
  if (chosen === saved) return null

  return (
    <>
      <div className="row wrap">
        <button
          type="button"
          className="button"
          disabled={disabled || save.isPending}
          onClick={() => save.mutate()}
        >
          {SAVE_LABELS[chosen]}
        </button>
        <span className="muted small-text">Nothing has changed yet.</span>
      </div>
      <ErrorNotice error={save.error} />
    </>
  )
}
