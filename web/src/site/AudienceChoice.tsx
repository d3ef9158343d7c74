// Who may open a preview or a site: members or anyone, as far as the server leaves a choice.
import { type ReactNode, useId } from 'react'
import type { AppKind, Audience } from '../api/audience'

const CHOICES = [
  ['members', 'Members only'],
  ['public', 'Public'],
] as const
const MEANINGS = {
  members: 'Every member of this server can open it by its address. Others are asked to sign in.',
  public: 'Anyone with its address can open it, with no account.',
}

interface Props {
  app: AppKind
  value: Audience
  /** The one audience that this server allows, if it leaves no choice. */
  only: Audience | null | undefined
  disabled?: boolean
  onChange: (audience: Audience) => void
}

export function AudienceChoice({ app, value, only, disabled, onChange }: Props): ReactNode {
  const id = useId()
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
              disabled={only != null && audience !== only}
              onChange={() => onChange(audience)}
            />
            {label}
          </label>
        ))}
      </div>
      <p id={id} className={only === 'public' ? 'small-text warning-text' : 'small-text muted'}>
        {only === 'public' && value === 'members' ? 'Nobody can open it until it is public.' : MEANINGS[value]}
        {only === 'members' && ` The administrator allows no public ${app}s.`}
        {only === 'public' && ' Apps share one origin on this server, so none can be for members only.'}
      </p>
    </fieldset>
  )
}
