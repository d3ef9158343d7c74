// One condition on one field, as the `where` of a list.
import type { FormEvent, ReactNode } from 'react'
import { submitted } from '../ui/forms'

const TESTS = { eq: 'is', ne: 'is not', gte: 'is at least', lte: 'is at most' }

interface Props {
  fields: string[]
  active: boolean
  onChange: (where: string | undefined) => void
}

export function Filter({ fields, active, onChange }: Props): ReactNode {
  function apply(event: FormEvent<HTMLFormElement>): void {
    const form = submitted(event)
    const [field, test, typed] = [String(form.get('field')), String(form.get('test')), String(form.get('value'))]
    // The table shows 7 and "7" alike, so either is found.
    const condition = test === 'eq' ? { in: [valueOf(typed), typed] } : { [test]: valueOf(typed) }
    onChange(JSON.stringify({ [field]: condition }))
  }

  return (
    <form className="filter row wrap" aria-label="Filter" onSubmit={apply} onReset={() => onChange(undefined)}>
      <select name="field" aria-label="Field">
        {fields.map((field) => (
          <option key={field} value={field}>
            {field}
          </option>
        ))}
      </select>
      <select name="test" aria-label="Test">
        {Object.entries(TESTS).map(([test, label]) => (
          <option key={test} value={test}>
            {label}
          </option>
        ))}
      </select>
      <input name="value" aria-label="Value" placeholder="Value" autoCapitalize="off" autoComplete="off" />
      <button className="button small">Filter</button>
      {active && (
        <button type="reset" className="button small">
          Show all
        </button>
      )}
    </form>
  )
}

/** A number, true, false, null and a text in quotes are read as JSON. Anything else is text. */
function valueOf(typed: string): unknown {
  try {
    const value: unknown = JSON.parse(typed)
    return value !== null && typeof value === 'object' ? typed : value
  } catch {
    return typed
  }
}
