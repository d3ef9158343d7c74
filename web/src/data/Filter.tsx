// The filter above a collection's documents.
import type { FormEvent, ReactNode } from 'react'
import { takeFormData } from '../lib/forms'
import { stringifyMembers } from './json'

const OPERATORS = { eq: 'is', ne: 'is not', gte: 'is at least', lte: 'is at most' }

interface Props {
  fields: string[]
  active: boolean
  onChange: (where: string | undefined) => void
}

/** Builds the `where` of a document query from one condition on one field. */
export function Filter({ fields, active, onChange }: Props): ReactNode {
  function apply(event: FormEvent<HTMLFormElement>): void {
    const form = takeFormData(event)
    const field = String(form.get('field'))
    const operator = String(form.get('operator'))
    const typed = String(form.get('value'))

    // The table shows 7 and "7" alike, so either is found.
    const condition =
      operator === 'eq'
        ? `{"in":[${toJsonValue(typed)},${JSON.stringify(typed)}]}`
        : stringifyMembers([[operator, toJsonValue(typed)]])
    onChange(stringifyMembers([[field, condition]]))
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
      <select name="operator" aria-label="Operator">
        {Object.entries(OPERATORS).map(([operator, label]) => (
          <option key={operator} value={operator}>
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

/**
 * Converts typed text to JSON. A number, true, false, null or a quoted string is sent as typed, and
 * anything else as a string.
 */
function toJsonValue(typed: string): string {
  try {
    const value: unknown = JSON.parse(typed)
    const isText =
      (value !== null && typeof value === 'object') || value === Infinity || value === -Infinity
    return isText ? JSON.stringify(typed) : typed
  } catch {
    return JSON.stringify(typed)
  }
}
