// Who may open a preview or a site, as far as the server leaves a choice. Choosing saves nothing.
import { useMutation } from '@tanstack/react-query'
import { type ReactNode, useId } from 'react'
import { type AppKind, type Audience, changeAudience } from '../api/audience'
import { Failure } from '../ui/States'

const CHOICES = [
  ['project', 'Project only'],
  ['members', 'Members only'],
  ['public', 'Public'],
] as const
const MEANINGS = {
  project: 'Whoever can see this project can open it, also with a share link.',
  members: 'Every member of this server can open it by its address. Others are asked to sign in.',
  public: 'Anyone with its address can open it, with no account.',
}
const SECRET_ADDRESS =
  'Its address is the secret that opens it, and changes whenever someone loses access to the project.'
const ACTIONS = {
  project: 'Keep it to the project',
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

export function AudienceChoice({ app, value, allowed, disabled, onChange }: Props): ReactNode {
  const id = useId()
  const sharedOrigin = !allowed.includes('members')

  function meaning(): string {
    if (!allowed.includes(value)) return 'Nobody can open it until you choose another.'
    return sharedOrigin && value === 'project' ? SECRET_ADDRESS : MEANINGS[value]
  }

  return (
    <fieldset className="audience stack close" disabled={disabled} aria-describedby={id}>
      <legend>Who may open the {app}</legend>
      <div className="row wrap">
        {CHOICES.map(([audience, label]) => (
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
        {meaning()}
        {!allowed.includes('public') && ` The administrator allows no public ${app}s.`}
        {sharedOrigin && ' Apps share one origin on this server, so none can be for members only.'}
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

/** The button that makes a choice hold. It is there only while the choice differs from what holds now. */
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
          {ACTIONS[chosen]}
        </button>
        <span className="muted small-text">Nothing has changed yet.</span>
      </div>
      <Failure error={save.error} />
    </>
  )
}
