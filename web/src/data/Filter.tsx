// One condition on one field, as the `where` of a list.
import type { FormEvent, ReactNode } from 'react'
import { submitted } from '../ui/forms'
import { objectOf } from './json'

const TESTS = { eq: 'is', ne: 'is not', gte: 'is at least', lte: 'is at most' }

interface Props {
  fields: string[]
  active: boolean
  onChange: (where: string | undefined) => void
}

export function Filter({ fields, active, onChange }: Props): ReactNode {
  function apply(event: FormEvent<HTMLFormElement>): void {
    const form = submitted(event)
    const [field, test, typed] = [
      String(form.get('field')),
      String(form.get('test')),
      String(form.get('value')),
    ]
    // The table shows 7 and "7" alike, so either is found.
    const condition =
      test === 'eq'
        ? `{"in":[${asJson(typed)},${JSON.stringify(typed)}]}`
        : objectOf([[test, asJson(typed)]])
    onChange(objectOf([[field, condition]]))
  }

  return (
    <form
      className="filter row wrap"
      aria-label="Filter"
      onSubmit={apply}
      onReset={() => onChange(undefined)}
    >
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
      <input
        name="value"
        aria-label="Value"
        placeholder="Value"
        autoCapitalize="off"
        autoComplete="off"
      />
      <button className="button small">Filter</button>
      {active && (
        <button type="reset" className="button small">
          Show all
        </button>
      )}
    </form>
  )
}

/** A number, true, false, null and a text in quotes are JSON already, and are sent as typed. Anything else is text. */
function asJson(typed: string): string {
  try {
    const value: unknown = JSON.parse(typed)
    const isText =
      (value !== null && typeof value === 'object') || value === Infinity || value === -Infinity
    return isText ? JSON.stringify(typed) : typed
  } catch {
    return JSON.stringify(typed)
  }
}
