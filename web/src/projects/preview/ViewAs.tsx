// "View as": the controls that show the preview as a made-up person.
import { Eye } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import type { Project } from '../../api/client'
import { useViewAsChoices, type ViewAsChoice } from '../../api/sites'

/** Whom the preview is shown as, and whom it can be shown as. */
interface ViewAs {
  choices: ViewAsChoice[]
  /** Undefined while the user views it as themselves. */
  chosen: ViewAsChoice | undefined
  /** Takes a choice's `as`, or an empty text to go back. */
  choose(word: string): void
}

/** Keeps the choice. It lapses while its role, or the right to edit, is gone. */
export function useViewAs(project: Project): ViewAs {
  const mayEdit = project.access !== 'view'
  const query = useViewAsChoices(project.id, mayEdit)
  const choices = (mayEdit && query.data) || []
  const [word, choose] = useState('')

  return { choices, chosen: choices.find(({ as }) => as === word), choose }
}

function roleOf({ as }: ViewAsChoice): string | undefined {
  return as.startsWith('role:') ? as.slice('role:'.length) : undefined
}

/** The toolbar's menu of people. */
export function ViewAsSelect({ choices, chosen, choose }: ViewAs): ReactNode {
  if (choices.length === 0) return null

  const roles = choices.filter(roleOf)
  return (
    <span className={chosen ? 'view-as on' : 'view-as'}>
      <Eye size={16} aria-hidden />
      <select
        className="quiet"
        aria-label="View as"
        title="View the preview as somebody else"
        value={chosen?.as ?? ''}
        onChange={(event) => choose(event.target.value)}
      >
        <option value="">As yourself</option>
        <option value="stranger">As a stranger</option>
        <option value="member">As a member</option>
        {roles.length > 0 && (
          <optgroup label="Roles">
            {roles.map((choice) => (
              <option key={choice.as} value={choice.as}>
                As {roleOf(choice)}
              </option>
            ))}
          </optgroup>
        )}
      </select>
    </span>
  )
}

function describe(choice: ViewAsChoice): string {
  if (choice.as === 'stranger') return 'a stranger, who has not signed in'

  const role = roleOf(choice)
  return role ? `a made-up member with the role ${role}` : 'a made-up member with no role'
}

/** Says whom the preview is shown as, unless that is the user. */
export function ViewAsBar({ chosen, choose }: ViewAs): ReactNode {
  if (!chosen) return null

  return (
    <div className="row view-as-bar">
      <p role="status">
        <span className="strong">Viewing as {describe(chosen)}.</span>{' '}
        <span className="wide-only">Changes are saved in the preview’s data.</span>
      </p>
      <button type="button" className="button small push" onClick={() => choose('')}>
        Back to yourself
      </button>
    </div>
  )
}
